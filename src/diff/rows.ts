import type { Reader, Row } from '../foreign/dialect.ts';
import { join, literal, sql, type Sql } from '../sql/text.ts';
import { columnAt, countKeys, keysOf, pairByKey, pairByRank, type Comparison, type Pairing } from './pairing.ts';
import { bothSides, SIDES, type RowCounts, type Sample, type SideName, type Sides } from './result.ts';
import { differs } from './values.ts';
import { findWindows, readBranches } from './windows.ts';

export interface RowDiff {
  readonly rows: RowCounts;
  /** For each column. */
  readonly mismatches: readonly number[];
  readonly samples: readonly Sample[];
}

const numbers = (row: Row | undefined) => (row ?? []).map(Number);

/** Exact, and all in the database: only counts come back, and up to `sampleSize` rows of each status. */
export async function compareRows(reader: Reader, comparison: Comparison, sampleSize: number): Promise<RowDiff> {
  const { columns, keyCount } = comparison;
  const windows = await findWindows(reader, comparison);
  const plain = windows?.rows ?? (await countIfKeysAreUnique(reader, comparison));
  const pairing = plain ? pairByKey(comparison) : pairByRank(comparison);
  const tests = columns.map((column, i) =>
    i < keyCount ? sql`false` : differs(column, sql`s.${columnAt(i)}`, sql`t.${columnAt(i)}`),
  );
  const counts = [sql`NOT is_paired`, sql`is_paired`, ...columns.map((_, i) => sql`is_paired AND ${columnAt(i)}`)];
  const flags = tests.map((test, i) => sql`${test} AS ${columnAt(i)}`);
  // Most rows match, and are tested only once.
  const joined = sql`SELECT ${join(counts.map((test) => sql`count(*) FILTER (WHERE ${test})`))} FROM (
    SELECT ${pairing.hasPartner} AS is_paired, ${join(flags)} FROM s LEFT JOIN t ON ${pairing.on}
    WHERE NOT ${pairing.hasPartner} OR ${join(tests, ' OR ')}) AS unmatched`;
  const queries = plain
    ? (windows?.parts ?? [comparison]).map((part) => sql`${pairByKey(part).with} ${joined}`)
    : [sql`${pairing.with} SELECT * FROM (${joined}) AS joined, ${censusOfTally(comparison)}`];
  const [unpaired = 0, unequal = 0, ...rest] = (await readBranches(reader, queries))
    .map(numbers)
    .reduce((sums, part) => part.map((count, i) => count + (sums[i] ?? 0)), []);
  const [inSource = 0, inTarget = 0, duplicateKeys = 0] = rest.slice(columns.length);
  const { source, target } = plain ?? { source: inSource, target: inTarget };

  const matching = source - unpaired - unequal;
  // Without a grain, nothing says that two unequal rows are the same one.
  const different = keyCount > 0 ? unequal : 0;
  const [onlyInSource, onlyInTarget] = [source - matching - different, target - matching - different];
  const wantsSamples = sampleSize > 0 && different + onlyInSource + onlyInTarget > 0;
  return {
    rows: { source, target, matching, different, onlyInSource, onlyInTarget, duplicateKeys },
    mismatches: columns.map((_, i) => (keyCount > 0 ? (rest[i] ?? 0) : 0)),
    samples: wantsSamples ? await readSamples(reader, comparison, pairing, tests, sampleSize) : [],
  };
}

/** Reads only the keys. */
async function countIfKeysAreUnique(reader: Reader, comparison: Comparison): Promise<Sides<number> | undefined> {
  if (comparison.keyCount === 0) return undefined;
  const counted = await readBranches(
    reader,
    SIDES.map((side) => countKeys(comparison, side, literal(side))),
  );
  if (counted.some(([rows, keys]) => rows !== keys)) return undefined;
  return bothSides((side) => Number(counted.find(([, , name]) => name === side)?.[0]));
}

function censusOfTally(comparison: Comparison): Sql {
  const repeated =
    comparison.keyCount === 0
      ? sql`SELECT WHERE false`
      : sql`SELECT FROM tally GROUP BY ${join(keysOf(comparison))} HAVING sum(in_source) > 1 OR sum(in_target) > 1`;
  return sql`(SELECT sum(in_source) AS source, sum(in_target) AS target FROM tally) AS census,
    (SELECT count(*) FROM (${repeated}) AS keys) AS repeated`;
}

async function readSamples(
  reader: Reader,
  { columns, keyCount }: Comparison,
  pairing: Pairing,
  tests: readonly Sql[],
  size: number,
): Promise<Sample[]> {
  const values = (side: Sql) =>
    sql`CASE WHEN ${side}.present THEN ARRAY[${join(columns.map((_, i) => sql`${side}.${columnAt(i)}::text`))}] END`;
  const order = columns
    .slice(0, keyCount || undefined)
    .map((_, i) => sql`coalesce(s.${columnAt(i)}, t.${columnAt(i)})`);
  const rows = await reader.rows(sql`${pairing.with}
    SELECT to_json(source), to_json(target), to_json(flags) FROM (
      SELECT ${values(sql`s`)} AS source, ${values(sql`t`)} AS target, ARRAY[${join(tests)}] AS flags, s.present AS in_s, t.present AS in_t,
             row_number() OVER (PARTITION BY s.present, t.present ORDER BY ${join(order)}) AS place
      FROM s FULL JOIN t ON ${pairing.on}
      WHERE s.present IS NULL OR t.present IS NULL OR ${join(tests, ' OR ')}
    ) AS ranked WHERE place <= ${size} ORDER BY in_s, in_t, place`);

  const alone = (side: SideName, row: Row | null): Sample[] => {
    const status = side === 'source' ? 'onlyInSource' : 'onlyInTarget';
    return row ? [{ status, source: null, target: null, [side]: row, differing: [] }] : [];
  };
  const samples = rows.flatMap((row): Sample[] => {
    const [source, target, flags] = row.map((json) => JSON.parse(json ?? 'null') as unknown) as [
      Row | null,
      Row | null,
      boolean[],
    ];
    if (!source || !target || keyCount === 0) return [...alone('source', source), ...alone('target', target)];
    return [
      { status: 'different', source, target, differing: columns.filter((_, i) => flags[i]).map(({ name }) => name) },
    ];
  });
  return firstOfEach(samples, size);
}

export function firstOfEach(samples: readonly Sample[], size: number): Sample[] {
  return (['different', 'onlyInSource', 'onlyInTarget'] as const).flatMap((wanted) =>
    samples.filter(({ status }) => status === wanted).slice(0, size),
  );
}
