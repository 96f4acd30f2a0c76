import { join, sql, type Sql } from '../sql/text.ts';
import type { SideName, Sides } from './result.ts';
import { grouping, type Comparable } from './values.ts';

/** Two sets of rows in one PostgreSQL. */
export interface Comparison {
  /** What follows FROM, with any WHERE. */
  readonly from: Sides<Sql>;
  /** If `from` names them, and ends in a WHERE clause. */
  readonly tables?: Sides<Sql>;
  /** The grain comes first. The queries call them c0, c1 and so on. */
  readonly columns: readonly Comparable[];
  /** How many columns make the grain. With none, the rows are compared as multisets. */
  readonly keyCount: number;
}

/** Names two relations, s and t, in which a row has at most one partner. Their column `present` is never NULL. */
export interface Pairing {
  readonly with: Sql;
  readonly on: Sql;
  /** Of a row of s, after an outer join. */
  readonly hasPartner: Sql;
}

export const columnAt = (i: number) => sql`c${i}`;

export function selectSide({ from, columns }: Comparison, side: SideName): Sql {
  const values = columns.map((column, i) => sql`${column[side]} AS ${columnAt(i)}`);
  return sql`SELECT ${join(values)}, true AS present FROM ${from[side]}`;
}

export function keysOf({ keyCount }: Comparison): Sql[] {
  return Array.from({ length: keyCount }, (_, i) => columnAt(i));
}

/**
 * Selects the number of rows, that of distinct keys without a NULL, and `more`. Two keys that share a hash count as one,
 * which costs no more than the slower pairing.
 */
export function countKeys(comparison: Comparison, side: SideName, more: Sql): Sql {
  const keys = keysOf(comparison);
  const isWhole = join(
    keys.map((key) => sql`${key} IS NOT NULL`),
    ' AND ',
  );
  const counted =
    comparison.columns[0]?.isSmall && keys.length === 1
      ? sql`count(DISTINCT ${join(keys)})`
      : sql`count(DISTINCT hash_record_extended(ROW(${join(keys)}), 0)) FILTER (WHERE ${isWhole})`;
  return sql`SELECT count(*), ${counted}, ${more} FROM (${selectSide(comparison, side)}) AS side`;
}

/** For keys that are unique and never NULL. */
export function pairByKey(comparison: Comparison): Pairing {
  return {
    with: sql`WITH s AS (${selectSide(comparison, 'source')}), t AS (${selectSide(comparison, 'target')})`,
    on: join(
      keysOf(comparison).map((key) => sql`s.${key} = t.${key}`),
      ' AND ',
    ),
    hasPartner: sql`(t.${columnAt(0)} IS NOT NULL)`,
  };
}

/**
 * For any rows. Equal ones cancel in `tally`, which counts them on each side. What is left of a key pairs off in
 * order, so duplicates never multiply. Without a grain, the exact columns serve as the key, so that floats that
 * differ by noise still meet.
 */
export function pairByRank(comparison: Comparison): Pairing {
  const { columns, keyCount } = comparison;
  const all = columns.map((_, i) => columnAt(i));
  const keys = keyCount > 0 ? keysOf(comparison) : all.filter((_, i) => columns[i]?.digits === undefined);
  const rest = all.filter((column) => !keys.includes(column));
  const kept = columns.map(({ digits }, i) =>
    digits === undefined ? columnAt(i) : sql`min(${columnAt(i)}) AS ${columnAt(i)}`,
  );
  const orderBy = (order: readonly Sql[]) => (order.length > 0 ? sql`ORDER BY ${join(order)}` : sql``);
  return {
    with: sql`WITH tally AS (
        SELECT ${join(kept)}, count(*) FILTER (WHERE is_source) AS in_source, count(*) FILTER (WHERE NOT is_source) AS in_target
        FROM (SELECT *, true AS is_source FROM (${selectSide(comparison, 'source')}) AS s
              UNION ALL SELECT *, false FROM (${selectSide(comparison, 'target')}) AS t) AS sides
        GROUP BY ${join(columns.map((column, i) => grouping(column, columnAt(i))))}
      ), surplus AS (
        SELECT ${join(all)}, true AS present, in_source > in_target AS is_source, dense_rank() OVER (${orderBy(keys)}) AS key,
               row_number() OVER (PARTITION BY ${join([...keys, sql`in_source > in_target`])} ${orderBy(rest)}) AS rank
        FROM tally, generate_series(1, abs(in_source - in_target)) WHERE in_source <> in_target
      ), s AS (SELECT * FROM surplus WHERE is_source), t AS (SELECT * FROM surplus WHERE NOT is_source)`,
    on: sql`s.key = t.key AND s.rank = t.rank`,
    hasPartner: sql`(t.rank IS NOT NULL)`,
  };
}
