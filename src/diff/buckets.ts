import { checksum, HASH_BITS, rowHash, type Hashed } from '../foreign/checksum.ts';
import type { Reader } from '../foreign/dialect.ts';
import { sql, verbatim, type Sql } from '../sql/text.ts';
import { bothSides, readSides, SIDES, type Sides } from './result.ts';

export interface HashedTable {
  readonly reader: Reader;
  /** What follows FROM, ending in a WHERE clause. */
  readonly from: Sql;
  /** Rows that may pair off agree in these. */
  readonly keys: readonly Hashed[];
  readonly values: readonly Hashed[];
}

/** Sets of rows, each named by the leading bits of its keys' hash. */
export interface Buckets {
  readonly bits: number;
  /** In order, with the number of rows on each side. */
  readonly buckets: readonly ({ readonly id: number } & Sides<number>)[];
}

const FIRST_BITS = 16;
/** A number holds this many, and they tell one key from another. */
const ALL_BITS = 52;
/** The most checksums that are held for a side. */
const MAX_BUCKETS = 2 ** 18;

export function bucketOf({ reader, keys }: HashedTable, bits: number): Sql {
  return sql`(${rowHash(reader.dialect, keys)} >> ${HASH_BITS - bits})`;
}

export function isIn(table: HashedTable, { bits, buckets }: Buckets): Sql {
  if (buckets.length === 0) return sql`FALSE`;
  return sql`${bucketOf(table, bits)} IN (${verbatim(buckets.map(({ id }) => id).join())})`;
}

export function rowsIn(buckets: Buckets['buckets']): Sides<number> {
  return bothSides((side) => buckets.reduce((sum, bucket) => sum + bucket[side], 0));
}

async function compareBuckets(tables: Sides<HashedTable>, bits: number, within?: Buckets) {
  const sums = await readSides(tables, async (side) => {
    const table = tables[side];
    const rows = await table.reader.rows(
      sql`SELECT ${bucketOf(table, bits)}, count(*), ${checksum(table.reader.dialect, table.values)}
          FROM ${table.from} AND ${within ? isIn(table, within) : sql`TRUE`} GROUP BY 1`,
    );
    return new Map(rows.map(([id, count, sum]) => [Number(id), { count: Number(count), sum }]));
  });
  return Array.from(new Set(SIDES.flatMap((side) => [...sums[side].keys()])), (id) => {
    const [source, target] = [sums.source.get(id), sums.target.get(id)];
    const isEqual = source?.count === target?.count && source?.sum === target?.sum;
    return { id, source: source?.count ?? 0, target: target?.count ?? 0, isEqual };
  }).sort((a, b) => a.id - b.id);
}

/** Splits the buckets whose checksums differ, down to single keys unless there are too many to hold. */
export async function narrow(tables: Sides<HashedTable>): Promise<{ totals: Sides<number>; differing: Buckets }> {
  const first = await compareBuckets(tables, FIRST_BITS);
  let differing: Buckets = { bits: FIRST_BITS, buckets: first.filter(({ isEqual }) => !isEqual) };
  while (differing.bits < ALL_BITS && differing.buckets.length > 0) {
    const { source, target } = rowsIn(differing.buckets);
    const room = Math.floor(Math.log2(MAX_BUCKETS / differing.buckets.length));
    const bits = Math.max(source, target) <= MAX_BUCKETS ? ALL_BITS : Math.min(ALL_BITS, differing.bits + room);
    // A smaller step would not pay for its scan.
    if (bits < differing.bits + 2) break;
    differing = { bits, buckets: (await compareBuckets(tables, bits, differing)).filter(({ isEqual }) => !isEqual) };
  }
  return { totals: rowsIn(first), differing };
}
