import { TidemarkError } from '../errors.ts';
import { rowDigest } from '../foreign/checksum.ts';
import { isFloat, type Family, type Reader, type Row, type Typed } from '../foreign/dialect.ts';
import { join, literal, sql, type Sql } from '../sql/text.ts';
import { plural } from '../words.ts';
import { bucketOf, isIn, narrow, rowsIn, type Buckets, type HashedTable } from './buckets.ts';
import { bothSides, SIDES, type RowCounts, type SideName, type Sides } from './result.ts';
import { compareRows, firstOfEach, type RowDiff } from './rows.ts';
import type { ColumnPair } from './schema.ts';
import { comparableKey, comparableValue, isInexact } from './values.ts';

export interface RemoteComparison {
  readonly tables: Sides<Pick<HashedTable, 'reader' | 'from'>>;
  /** The grain comes first. */
  readonly pairs: readonly ColumnPair[];
  readonly keyCount: number;
  readonly decimals?: number;
}

const CHUNK_CHARACTERS = 2_000_000;
const MAX_ROWS_OF_A_KEY = 200_000;

/**
 * Compares tables that no one PostgreSQL can read. Checksums rule out the rows that are the same. The rest pass, a
 * chunk at a time, through the query that compares local tables, which `judge` runs.
 */
export async function compareAcross(
  judge: Reader,
  comparison: RemoteComparison,
  sampleSize: number,
): Promise<RowDiff & { fetchedRows: number }> {
  const { pairs, keyCount, decimals } = comparison;
  const isExact = (pair: ColumnPair) => pair.family !== 'json' && !isInexact(pair, pair.family ?? 'text', decimals);
  const keys = keyCount > 0 ? pairs.slice(0, keyCount) : pairs.filter(isExact);
  const tables = bothSides((side): HashedTable => {
    const hashed = (pair: ColumnPair) => ({ ...pair[side], as: pair.family ?? 'text' });
    return { ...comparison.tables[side], keys: keys.map(hashed), values: pairs.map(hashed) };
  });
  const { totals, differing } = await narrow(tables);
  if (differing.buckets.some(({ source, target }) => Math.max(source, target) > MAX_ROWS_OF_A_KEY)) {
    const most = plural(MAX_ROWS_OF_A_KEY, 'row');
    throw new TidemarkError(`More than ${most} share a key and differ. Name a finer grain with --on, or use --where.`);
  }

  const fetched = rowsIn(differing.buckets);
  const rows: Record<keyof RowCounts, number> = {
    ...totals,
    matching: totals.source - fetched.source,
    ...{ different: 0, onlyInSource: 0, onlyInTarget: 0 },
    duplicateKeys: keyCount > 0 ? await countSharedDuplicates(tables, differing) : 0,
  };
  let [mismatches, samples]: [number[], RowDiff['samples']] = [pairs.map(() => 0), []];
  const columns = pairs.map((pair, i) => {
    const family = pair.family === 'json' && i < keyCount ? 'text' : pair.family;
    const typed = bothSides((side) => fromText(sql`(fetched ->> ${i})`, family, pair[side].base));
    return (i < keyCount ? comparableKey : comparableValue)(pair.name, typed, typed.source.family, decimals);
  });
  const asJson = pairs.map(({ family }, i) => family === 'json' && i >= keyCount);
  for await (const chunk of fetchChunks(tables, differing)) {
    const from = bothSides((side) => {
      const json = JSON.stringify(chunk[side].map((row) => row.map((value, i) => storable(value, asJson[i]))));
      return sql`jsonb_array_elements(${literal(json)}) AS fetched`;
    });
    const found = await compareRows(judge, { from, columns, keyCount }, sampleSize);
    for (const count of ['matching', 'different', 'onlyInSource', 'onlyInTarget', 'duplicateKeys'] as const)
      rows[count] += found.rows[count];
    mismatches = mismatches.map((sum, i) => sum + (found.mismatches[i] ?? 0));
    samples = firstOfEach([...samples, ...found.samples], sampleSize);
  }
  return { rows, mismatches, samples, fetchedRows: fetched.source + fetched.target };
}

/** Outside the differing buckets the sides are the same, so one of them tells. */
async function countSharedDuplicates(tables: Sides<HashedTable>, differing: Buckets): Promise<number> {
  const table = tables.source.reader.dialect.name === 'postgres' ? tables.source : tables.target;
  const [row] = await table.reader.rows(
    sql`SELECT count(*) FROM (SELECT 1 AS one FROM ${table.from} AND NOT (${isIn(table, differing)})
        GROUP BY ${rowDigest(table.reader.dialect, table.keys)} HAVING count(*) > 1) AS repeated`,
  );
  return Number(row?.[0]);
}

/** Canonical text is equal when the values are, so only what has a tolerance or an order is given a type again. */
function fromText(text: Sql, family: Family = 'text', base: string): Typed {
  if (family === 'json') return { sql: sql`${text}::json`, family, base: 'json' };
  if (isFloat(family)) return { sql: sql`${text}::float8`, family, base: 'double precision' };
  if (family !== 'number') return { sql: text, family: 'text', base: 'text' };
  return { sql: sql`${text}::numeric`, family, base: /^(numeric|decimal)$/.test(base) ? 'numeric' : 'bigint' };
}

/** PostgreSQL's text cannot hold NUL, and MariaDB's JSON need not be valid. */
function storable(value: string | null, isJson = false): string | null {
  const text = value?.replaceAll('\0', '\u2400') ?? null;
  if (text === null || !isJson) return text;
  try {
    JSON.parse(text);
    return text;
  } catch {
    return JSON.stringify(text);
  }
}

/** The rows of the buckets, in one scan of each side. A chunk never ends inside a bucket. */
async function* fetchChunks(tables: Sides<HashedTable>, wanted: Buckets): AsyncGenerator<Sides<Row[]>> {
  if (wanted.buckets.length === 0) return;
  const [source, target] = SIDES.map((side) => {
    const table = tables[side];
    const values = table.values.map((value) => table.reader.dialect.canonical(value, value.as));
    return sql`SELECT ${bucketOf(table, wanted.bits)}, ${table.reader.dialect.literal(side)}, ${join(values)}
               FROM ${table.from} AND ${isIn(table, wanted)}`;
  }) as [Sql, Sql];
  const ordered = (side: SideName, query: Sql) => tables[side].reader.stream(sql`${query} ORDER BY 1`);
  // A MySQL connection gives one result at a time.
  const streams =
    tables.source.reader === tables.target.reader
      ? [ordered('source', sql`${source} UNION ALL ${target}`)]
      : [ordered('source', source), ordered('target', target)];
  const heads = await Promise.all(streams.map(async (stream) => ({ stream, next: await stream.next() })));

  let [chunk, size] = [bothSides((): Row[] => []), 0];
  for (const { id } of wanted.buckets) {
    for (const head of heads) {
      for (; !head.next.done && Number(head.next.value[0]) <= id; head.next = await head.stream.next()) {
        const [, side, ...values] = head.next.value;
        chunk[side as SideName].push(values);
        size += values.reduce((sum, value) => sum + (value?.length ?? 0) + 4, 0);
      }
    }
    if (size < CHUNK_CHARACTERS) continue;
    yield chunk;
    [chunk, size] = [bothSides((): Row[] => []), 0];
  }
  if (size > 0) yield chunk;
}
