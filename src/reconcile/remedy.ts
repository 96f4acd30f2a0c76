import { PROD } from '../model/environment.ts';
import { incrementsOf } from '../model/kind.ts';
import { isPartitioned, type Model } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import type { Span } from '../time/span.ts';
import { DAY, wallSpan } from '../time/zone.ts';
import type { Layer } from './layers.ts';
import type { BreakExplanation } from './report.ts';
import type { Fault } from './trace.ts';

interface Diagnosis {
  /** Where the variance first appears. */
  readonly layer: Layer;
  readonly model: Model;
  readonly span: Span | undefined;
  readonly environment: string;
  readonly fault: Fault | undefined;
}

const shellWord = (word: string) => (/^[\w.:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** A date is read in each model's own zone, so across zones only instants will do. */
function datesOf(span: Span, { model, layer }: Diagnosis): string[] {
  const { zone } = model.definition.schedule;
  const { start, end } = wallSpan(span, zone);
  const isSameZone = (layer.model?.definition.schedule.zone ?? zone) === zone;
  const [first, last] =
    isSameZone && start % DAY === 0 && end % DAY === 0
      ? [toIso(start).slice(0, 10), toIso(end - DAY).slice(0, 10)]
      : [toIso(span.start), toIso(span.end)];
  return ['--start', first, '--end', last];
}

function prerequisiteOf({ layer, model, fault }: Diagnosis): string | null {
  if (!layer.model) return `Load ${layer.name} again: it already differs from the system of record.`;
  const fixed = [layer.model, model].find(({ definition }) => incrementsOf(definition.kind).disablesRestatement);
  if (fault === 'quarantine') return `Correct the rows that ${layer.name} holds in quarantine, at their source.`;
  if (fault === 'query')
    return `Correct the query of ${layer.name}, or what it reads: computed again now, it still does not agree.`;
  if (fixed) return `Give ${fixed.name} disable_restatement false.`;
  return fault === 'stale'
    ? null
    : `Check the query of ${layer.name} and what it reads, and correct whichever is wrong.`;
}

export function remedyFor(diagnosis: Diagnosis): Pick<BreakExplanation, 'prerequisite' | 'command'> {
  const { layer, model, span, environment } = diagnosis;
  const words = [
    ...['tidemark', 'plan', ...(environment === PROD ? [] : [environment])],
    ...['--restate-model', layer.name],
    ...(span && [model, layer.model ?? model].some(isPartitioned) ? datesOf(span, diagnosis) : []),
  ];
  return { prerequisite: prerequisiteOf(diagnosis), command: words.map(shellWord).join(' ') };
}
