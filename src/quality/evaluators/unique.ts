import type { TestOf } from '../../model/check.ts';
import type { Column } from '../../model/definition.ts';
import { identifier, join, sql, type Sql } from '../../sql/text.ts';
import { fromTable, renderIn, type CheckScope } from '../scope.ts';
import { cellsOf, counted, countOf, type Evaluator } from './evaluator.ts';

export const unique: Evaluator<TestOf<'unique'>> = {
  findings: repeatedKeys,
  probe: (test, scope) => ({ statements: [screen(test, scope)] }),
  async measure(test, reading, scope) {
    const [found] = cellsOf(reading)[0] === '0' ? [] : await reading.tx.run(countOf(repeatedKeys(test, scope)));
    return [counted('repeated keys', Number(found?.rows[0]?.[0] ?? 0), 'key repeats', 'keys repeat')];
  },
  // Nothing says which copy is right, so all of the batch's go. One that is published stays.
  culprits(test, scope) {
    const copies = sql`count(*) OVER (PARTITION BY ${join(test.keys.map((key) => renderIn(key, scope)))})`;
    const keyed = sql`SELECT ctid AS place, ${scope.filter ?? sql`TRUE`} AS is_in_batch, ${copies} AS copies ${fromKeyed(test, scope)}`;
    return sql`SELECT place FROM (${keyed}) AS keyed WHERE copies > 1 AND is_in_batch`;
  },
};

function fromKeyed({ where }: TestOf<'unique'>, scope: CheckScope): Sql {
  return sql`${fromTable(scope)} WHERE ${renderIn(where, scope)}`;
}

/** Gives a number that is above 0 if a key repeats. For a single key, that is quicker than grouping. */
function screen(test: TestOf<'unique'>, scope: CheckScope): Sql {
  const [only, another] = test.keys;
  if (scope.sliverOf || !only || another) return countOf(repeatedKeys(test, scope));
  const key = renderIn(only, scope);
  return sql`SELECT count(*) - count(DISTINCT ${key}) - (count(*) > count(${key}))::int ${fromKeyed(test, scope)}`;
}

/** A b-tree refuses long values, so a text key is indexed by its hash. */
export function indexedKey(value: Sql, name: string, columns: readonly Column[]): Sql {
  const type = columns.find((column) => column.name === name)?.type ?? '';
  return /^(text|character varying(\(\d{4,}\))?)$/.test(type) ? sql`hashtextextended(${value}, 0)` : value;
}

/** Uniqueness holds for the whole table, and two NULLs count as a repeat. */
function repeatedKeys(test: TestOf<'unique'>, scope: CheckScope): Sql {
  const { alias, filter, sliverOf } = scope;
  const keys = test.keys.map((key) => renderIn(key, scope));
  const from = fromKeyed(test, scope);
  const repeated = (among: Sql) =>
    sql`SELECT ${join(keys)}, count(*) AS copies ${from} AND ${among} GROUP BY ${join(keys.map((_, i) => sql`${i + 1}`))} HAVING count(*) > 1`;
  if (!sliverOf || !filter || !test.columns) return repeated(sql`TRUE`);

  // Each key of the batch is looked up in the index, which the planner cannot turn into a scan of the table.
  const columns = test.columns.map((column) => identifier(column));
  const isSameKey = join(
    test.columns.flatMap((name) => {
      const [ours, theirs] = [identifier(alias, name), identifier('tidemark_batch', name)];
      return [
        ...new Set([
          sql`${ours} = ${theirs}`,
          sql`${indexedKey(ours, name, sliverOf)} = ${indexedKey(theirs, name, sliverOf)}`,
        ]),
      ];
    }),
    ' AND ',
  );
  const hasNull = sql`(${join(
    columns.map((column) => sql`${column} IS NULL`),
    ' OR ',
  )})`;
  const lookedUp = sql`SELECT tidemark_batch.*, tidemark_twins.copies FROM (SELECT DISTINCT ${join(columns)} ${from} AND ${filter}) AS tidemark_batch, LATERAL (SELECT count(*) AS copies ${from} AND ${isSameKey}) AS tidemark_twins WHERE tidemark_twins.copies > 1`;
  return sql`${lookedUp} UNION ALL ${repeated(sql`${hasNull} AND EXISTS (SELECT ${from} AND ${filter} AND ${hasNull})`)}`;
}
