// The SQL that profiles rows.
import type { AnomalyTest, Measure } from '../../model/anomaly.ts';
import { join, sql, type Sql } from '../../sql/text.ts';
import { describeColumns } from '../../warehouse/describe.ts';
import type { Transaction } from '../../warehouse/transaction.ts';
import { fromTable, renderIn, type CheckScope } from '../scope.ts';
import type { Profile } from './measures.ts';

/** Some rows of a table, numbered by interval. */
export interface Slice {
  readonly table: Sql;
  readonly filter: Sql;
  readonly position: Sql;
}

const MAX_CATEGORIES = 50;

export async function measuresOf(tx: Transaction, test: AnomalyTest, scope: CheckScope): Promise<readonly Measure[]> {
  if (test.measures) return test.measures;
  const [{ type } = { type: '' }] = await describeColumns(tx, sql`SELECT ${valueOf(test, scope)} ${fromTable(scope)}`);
  if (/^(smallint|integer|bigint|real|double precision|numeric(\(.*\))?)$/.test(type))
    return ['mean', 'null_rate', 'cardinality'];
  // Times are new in each interval.
  return /^(date$|timestamp)/.test(type) ? ['null_rate', 'cardinality'] : ['null_rate', 'cardinality', 'category_mix'];
}

const valueOf = ({ column }: AnomalyTest, scope: CheckScope) => (column ? renderIn(column, scope) : sql`NULL`);

function fromSlice(test: AnomalyTest, scope: CheckScope, { table, filter }: Slice): Sql {
  return sql`${fromTable({ ...scope, table })} WHERE (${filter}) AND ${renderIn(test.where, scope)}`;
}

/** A row for each interval that has rows. `extra` are more columns. */
export function statistics(
  test: AnomalyTest,
  measures: readonly Measure[],
  scope: CheckScope,
  slice: Slice,
  extra: readonly Sql[] = [],
): Sql {
  const value = valueOf(test, scope);
  // Exact, so that the order of the rows makes no difference. Multiplying by 1 or adding 0 has a plan refuse text.
  const exact = sql`CAST(${value} * 1 AS numeric)`;
  const columns = [
    sql`${slice.position} AS nth_interval`,
    ...extra,
    sql`count(*) AS rows`,
    ...(test.column ? [sql`count(*) - count(${value}) AS nulls`] : []),
    ...(measures.includes('mean')
      ? [sql`CAST(avg(${exact}) AS text) AS mean`, sql`CAST(stddev_pop(${exact}) AS text) AS stddev`]
      : []),
    ...(measures.includes('freshness')
      ? [sql`CAST(extract(epoch FROM CAST(max(${value}) + interval '0' AS timestamptz)) AS text) AS newest`]
      : []),
  ];
  return sql`SELECT ${join(columns)} ${fromSlice(test, scope, slice)} GROUP BY 1`;
}

/** Values are compared as text, which every type has, and leave PostgreSQL only as hashes. */
function categories(test: AnomalyTest, scope: CheckScope, slice: Slice): Sql {
  const counts = sql`SELECT ${slice.position} AS nth_interval, CAST(${valueOf(test, scope)} AS text) COLLATE "C" AS value, count(*) AS n ${fromSlice(test, scope, slice)} GROUP BY 1, 2`;
  const sized = sql`SELECT *, count(*) OVER (PARTITION BY nth_interval) AS size FROM (${counts}) AS counts WHERE value IS NOT NULL`;
  const mix = sql`json_object_agg(hashtextextended(value, 0), n ORDER BY value) FILTER (WHERE size <= ${MAX_CATEGORIES})`;
  return sql`SELECT nth_interval, count(*) AS "distinct", ${mix} AS mix FROM (${sized}) AS sized GROUP BY 1`;
}

/** By position, for those that have rows. */
export async function readProfiles(
  tx: Transaction,
  test: AnomalyTest,
  measures: readonly Measure[],
  scope: CheckScope,
  slices: readonly Slice[],
): Promise<Map<number, Profile>> {
  const countsValues = measures.includes('cardinality') || measures.includes('category_mix');
  const queries = slices.flatMap((slice) => [
    statistics(test, measures, scope, slice),
    ...(countsValues ? [categories(test, scope, slice)] : []),
  ]);
  const results = await tx.run(...queries.map((query) => sql`SELECT to_json(found) FROM (${query}) AS found`));
  const profiles = new Map<number, Profile>();
  for (const [json] of results.flatMap(({ rows }) => rows)) {
    const { nth_interval: position, ...part } = JSON.parse(json ?? '') as Profile & { nth_interval: number };
    profiles.set(position, { ...(countsValues && { distinct: 0, mix: {} }), ...profiles.get(position), ...part });
  }
  return profiles;
}
