import { TidemarkError } from '../errors.ts';
import type { Reader, TableColumn } from '../foreign/dialect.ts';
import { identifier, sql, verbatim, type Sql } from '../sql/text.ts';
import { compareAcross } from './across.ts';
import { bothSides, SIDES, unread, type Sides, type TableDiff } from './result.ts';
import { compareRows } from './rows.ts';
import { isSameSchema, pairColumns, type ColumnPair } from './schema.ts';
import { compareStats } from './stats.ts';
import { comparableKey, comparableValue } from './values.ts';

export interface CompareOptions {
  /** The columns that identify a row. Default: the model's grain. Without any, rows are compared as multisets. */
  readonly on?: readonly string[];
  readonly skipColumns?: readonly string[];
  /** A SQL condition that the rows of both sides must meet. */
  readonly where?: string;
  /** Give rows that differ, with their values. */
  readonly showSample?: boolean;
  /** The most samples of each status. Default: 20. */
  readonly limit?: number;
  /** Round floats and decimals to this many places first. */
  readonly decimals?: number;
  readonly stats?: boolean;
  /** Match columns whose names differ only in case. With MySQL on a side, that is always done. */
  readonly ignoreCase?: boolean;
}

export interface Table {
  readonly reader: Reader;
  readonly path: readonly string[];
  readonly columns: readonly TableColumn[];
  /** Leaves out the intervals that are not compared. */
  readonly filter?: Sql;
  readonly grains?: readonly (readonly string[])[];
}

const DEFAULT_LIMIT = 20;

/** As typed on a command line, where a name's quotes and case are easily lost. */
export function findNamed<T extends { readonly name: string }>(columns: readonly T[], written: string): T | undefined {
  const name = written.replace(/^"(.*)"$/s, (_, inner: string) => inner.replaceAll('""', '"'));
  return (
    columns.find((column) => column.name === name) ??
    columns.find((column) => column.name.toLowerCase() === name.toLowerCase())
  );
}

/** The first grain that both sides can serve, or why there is none. */
function chooseGrain(grains: readonly (readonly string[])[], pairs: readonly ColumnPair[]): ColumnPair[] | string {
  const outcomes = grains.map((grain) => {
    const keys = new Set<ColumnPair>();
    for (const name of grain) {
      const pair = findNamed(pairs, name);
      if (!pair) return `The grain's column ${name} is not on both sides; name another with --on.`;
      if (!pair.family)
        return `The grain's column ${name} is ${pair.source.type} in the source and ${pair.target.type} in the target; name another with --on.`;
      keys.add(pair);
    }
    return [...keys];
  });
  return outcomes.find((outcome) => typeof outcome !== 'string') ?? outcomes[0] ?? [];
}

async function rowsOf({ reader, path, filter = sql`TRUE` }: Table, where: string | undefined): Promise<Sql> {
  const from = sql`${reader.dialect.identifier(...path)} WHERE (${filter})`;
  if (where === undefined) return from;
  // The line break ends any comment.
  const filtered = sql`${from} AND (${verbatim(where)}\n)`;
  await reader.verify(sql`SELECT 1 AS one FROM ${filtered}`).catch((error: unknown) => {
    throw error instanceof TidemarkError ? new TidemarkError(`--where cannot be used: ${error.message}`) : error;
  });
  return filtered;
}

/** `warehouse` also compares the rows that are fetched from elsewhere. With `obstacle`, only the schemas are compared. */
export async function diffTables(
  warehouse: Reader,
  model: string,
  tables: Sides<Table>,
  options: CompareOptions,
  obstacle?: string,
): Promise<TableDiff> {
  const { source, target } = tables;
  const { on = [], skipColumns = [], decimals, limit = DEFAULT_LIMIT } = options;
  const hasMysql = SIDES.some((side) => tables[side].reader.dialect.name === 'mysql');
  const matching = {
    ignoresCase: hasMysql || options.ignoreCase === true,
    isAcrossEngines: source.reader.dialect !== target.reader.dialect,
  };
  const kept = bothSides((side) => {
    const skipped = skipColumns.map((name) => findNamed(tables[side].columns, name));
    return tables[side].columns.filter((column) => !skipped.includes(column));
  });
  const { pairs: compared, schema } = pairColumns(kept, matching);
  // A skipped column may still be part of the grain.
  const { pairs: common } = pairColumns({ source: source.columns, target: target.columns }, matching);
  const grain = chooseGrain(on.length > 0 ? [on] : [...(target.grains ?? []), ...(source.grains ?? [])], common);
  if (typeof grain === 'string') return { ...unread(model, grain), schema };
  const pairs = [...grain, ...compared.filter(({ name }) => !grain.some((key) => key.name === name))];
  if (obstacle !== undefined || pairs.length === 0)
    return { ...unread(model, obstacle ?? 'The sides have no columns in common.'), schema };

  const from = { source: await rowsOf(source, options.where), target: await rowsOf(target, options.where) };
  const sides = bothSides((side) => ({ reader: tables[side].reader, from: from[side], columns: kept[side] }));
  const [keyCount, sampleSize] = [grain.length, options.showSample ? limit : 0];
  const columns = pairs.map((pair, i) =>
    (i < keyCount ? comparableKey : comparableValue)(pair.name, pair, pair.family, decimals),
  );
  const names = bothSides((side) => identifier(...tables[side].path));
  const { rows, mismatches, samples, ...traffic } =
    source.reader === target.reader && !hasMysql
      ? await compareRows(source.reader, { from, tables: names, columns, keyCount }, sampleSize)
      : await compareAcross(warehouse, { tables: sides, pairs, keyCount, decimals }, sampleSize);
  return {
    model,
    equal: isSameSchema(schema) && rows.different + rows.onlyInSource + rows.onlyInTarget === 0,
    schema,
    grain: grain.map(({ name }) => name),
    rows,
    reason: null,
    columns: pairs.map(({ name }, i) => ({ name, mismatches: mismatches[i] ?? 0 })),
    ...(options.showSample && { samples }),
    ...(options.stats && { stats: await compareStats(sides, compared) }),
    ...traffic,
  };
}
