import type { Command } from 'commander';
import type { ModelVersion, Promotion } from '../../index.ts';
import { listSome } from '../../words.ts';
import { positiveInteger, withClient } from '../context.ts';
import { table } from '../text.ts';

export function addHistoryCommand(program: Command): void {
  program
    .command('history')
    .description("list an environment's promotions with who approved each, or a model's versions")
    .argument('[env]', 'the environment (default: prod)')
    .option('--model <name>', 'list the versions of this model, with their from and to dates')
    .option('--limit <count>', 'how many promotions, from the newest (default: 50)', positiveInteger)
    .action((environment: string | undefined, flags: { limit?: number; model?: string }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const versions = await tidemark.versions(flags.model, environment);
        if (flags.model !== undefined) {
          output.result({ versions }, () => describeVersions(versions));
          return;
        }
        const history = await tidemark.history(environment, flags);
        output.result({ history, versions }, () =>
          [describeHistory(history), ...(versions.length > 0 ? [describeVersions(versions)] : [])].join('\n\n'),
        );
      }),
    );
}

function describeVersions(versions: readonly ModelVersion[]): string {
  const day = (time: string | null) => time?.replace('T00:00:00Z', '') ?? '';
  const rows = versions.map((version) => [
    version.model,
    day(version.from),
    day(version.to),
    version.planId ?? '',
    version.table ?? '',
  ]);
  return table(['model', 'from', 'to (excluded)', 'plan', 'table'], rows);
}

function describeHistory(history: readonly Promotion[]): string {
  const rows = history.map(({ planId, promotedAt, requestedBy, approvedBy, comment, changes }) => [
    planId,
    promotedAt,
    requestedBy,
    approvedBy ?? '',
    listSome(
      changes.map(({ model }) => model),
      3,
    ),
    comment ?? '',
  ]);
  return table(['plan', 'promoted', 'requested by', 'approved by', 'changes', 'comment'], rows);
}
