import type { z } from 'zod';
import { TidemarkError } from '../errors.ts';
import { asEnd, INSTANT_FORMS, parseInstant } from '../time/instant.ts';
import { advance, ceil, floor } from '../time/unit.ts';
import { UTC } from '../time/zone.ts';
import { logTo, queryOver, timeSpanOf } from './context-parts.ts';
import type { LogLine, TextRow, TimeSpan } from './context.ts';
import type { CodeAsset } from './define-asset.ts';
import type { Resources } from './define-resources.ts';
import { readRows } from './rows.ts';

export interface RunAssetOptions {
  /** A time in the one interval to load, or a range, in which a bare end includes that day. Partitions need it. */
  readonly interval?: string | TimeSpan;
  /** Stand-ins for those that it uses. */
  // eslint-disable-next-line @typescript-eslint/no-generated-empty-object-type -- projects add to it
  readonly resources?: Partial<Resources>;
  /** Answers its queries. */
  readonly query?: (sql: string, values: readonly unknown[]) => readonly TextRow[] | Promise<readonly TextRow[]>;
  readonly signal?: AbortSignal;
}

export interface AssetRun<Row> {
  /** As the schema gives them. */
  readonly rows: Row[];
  readonly metadata: Record<string, unknown>;
  readonly logs: LogLine[];
}

/**
 * Runs one asset in this process, for a unit test. It needs no PostgreSQL, Temporal or project. Rows are validated as
 * on a worker, and the first bad one throws.
 *
 * @example
 * const { rows } = await runAsset(rates, { interval: '2026-01-05', resources: { bank: fakeBank } });
 */
export async function runAsset<Row extends z.ZodObject>(
  asset: CodeAsset<Row>,
  options: RunAssetOptions = {},
): Promise<AssetRun<z.output<Row>>> {
  const { resources = {}, query, signal = new AbortController().signal } = options;
  const run: AssetRun<z.output<Row>> = { rows: [], metadata: {}, logs: [] };
  const context = {
    interval: intervalOf(asset, options.interval),
    resources,
    signal,
    log: logTo((line) => run.logs.push(line)),
    metadata: (values: object) => void Object.assign(run.metadata, values),
    query: queryOver(async function* (sql, values) {
      if (!query) throw new TidemarkError(`${asset.name} runs a query; pass runAsset a query function to answer it.`);
      yield* await query(sql, values);
    }),
  };
  await readRows(asset, context, (row) => void run.rows.push(row as z.output<Row>), asset.partitions?.timeZone);
  return run;
}

function intervalOf({ name, partitions }: Pick<CodeAsset, 'name' | 'partitions'>, given?: string | TimeSpan): TimeSpan {
  if (given === undefined && partitions) throw new TidemarkError(`${name} has partitions; pass runAsset an interval.`);
  if (given === undefined) return timeSpanOf({ start: 0, end: Date.now() }, UTC);
  const grid = { unit: partitions?.unit ?? 'day', zone: partitions?.timeZone ?? UTC };
  const read = (text: string) => {
    const instant = parseInstant(text, Date.now(), grid.zone);
    if (!instant) throw new TidemarkError(`${text} is not a time. ${INSTANT_FORMS}`);
    return instant;
  };
  const start = floor(read(typeof given === 'string' ? given : given.start).time, grid);
  const end = typeof given === 'string' ? advance(start, grid, 1) : ceil(asEnd(read(given.end), grid.zone), grid);
  return timeSpanOf({ start, end }, grid.zone);
}
