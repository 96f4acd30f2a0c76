import type { Command } from 'commander';
import type { CodeAssetSummary, Materialization } from '../../index.ts';
import { ENVIRONMENT, positiveInteger, withClient } from '../context.ts';
import { table } from '../text.ts';

interface Flags {
  readonly environment?: string;
  readonly group?: string;
  readonly limit?: number;
  readonly logs?: boolean;
}

export function addAssetsCommand(program: Command): void {
  program
    .command('assets')
    .description("list an environment's TypeScript assets, or one asset's materialisations")
    .argument('[asset]', 'list its materialisations, newest first')
    .option(...ENVIRONMENT)
    .option('--group <name>', 'only the assets of this group')
    .option('--limit <count>', 'how many materialisations (default: 50)', positiveInteger)
    .option('--logs', 'with what each one logged')
    .action((asset: string | undefined, flags: Flags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        if (asset === undefined) {
          const assets = (await tidemark.codeAssets(flags.environment)).filter(
            ({ group }) => group === (flags.group ?? group),
          );
          output.result({ assets }, () => describeAssets(assets));
          return;
        }
        const materializations = await tidemark.materializations(asset, flags);
        output.result({ materializations }, () => describeMaterializations(materializations, flags));
      }),
    );
}

function describeAssets(assets: readonly CodeAssetSummary[]): string {
  if (assets.length === 0) return 'There are no assets.';
  const rows = assets.map(({ name, kind, group, owners, tags, lastMaterialization: last }) => [
    ...[name, kind, group ?? '', owners.join(', '), tags.join(', ')],
    last ? `${last.finishedAt}${last.error === null ? '' : ' (failed)'}` : '',
  ]);
  return table(['asset', 'kind', 'group', 'owners', 'tags', 'last materialised'], rows);
}

function describeMaterializations(materializations: readonly Materialization[], flags: Flags): string {
  if (materializations.length === 0) return 'It has not been materialised yet.';
  const rows = materializations.flatMap(
    ({ finishedAt, job, intervalStart, rows: count, seconds, metadata, error, logs }) => [
      [
        finishedAt,
        job,
        intervalStart ?? '',
        String(count ?? 'failed'),
        seconds.toFixed(1),
        error ?? JSON.stringify(metadata),
      ],
      ...(flags.logs ? logs.map(({ level, message }) => ['', '', '', '', '', `${level}: ${message}`]) : []),
    ],
  );
  return table(['finished', 'job', 'interval', 'rows', 'seconds', 'metadata or error'], rows);
}
