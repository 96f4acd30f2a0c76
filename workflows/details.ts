import { setCurrentDetails } from '@temporalio/workflow';
import { listSome, markdownCode } from '../src/words.ts';
import type { StageRunner } from './stage.ts';

/** What the Temporal UI shows under Current Details. */
export function showProgress(headline: string, { building, done, total, failed }: StageRunner, advice = ''): void {
  const names = (models: Iterable<string>) => listSome(Array.from(models, markdownCode), 12);
  const paragraphs = [
    `**${headline}**${total > 0 ? ` (${done} of ${total} models done)` : ''}`,
    building.size > 0 && `Building now: ${names(building)}`,
    failed.length > 0 && `Failed: ${names(failed)}`,
    advice,
  ];
  setCurrentDetails(paragraphs.filter(Boolean).join('\n\n'));
}
