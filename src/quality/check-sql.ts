import type { Place } from '../errors.ts';
import type { Check, Test } from '../model/check.ts';
import type { Column } from '../model/definition.ts';
import { render, type Bindings } from '../sql/template.ts';
import { identifier, join, sql, type Sql } from '../sql/text.ts';

/** The rows that checks look at. */
export interface CheckScope {
  readonly table: Sql;
  /** The model's own name, by which a check may qualify its columns. */
  readonly alias: string;
  /** Selects the batch. Without it, the whole table. */
  readonly filter?: Sql;
  readonly bindings: Bindings;
  /** The table's columns, if the batch is so small a part of it that looking up its keys beats a scan. */
  readonly sliverOf?: readonly Column[];
}

export type ScanTest = Extract<Test, { type: 'rows' | 'count' }>;

export function isScanTest(test: Test): test is ScanTest {
  return test.type === 'rows' || test.type === 'count';
}

function fromBatch({ table, alias, filter = sql`TRUE` }: CheckScope): Sql {
  return sql`FROM ${table} AS ${identifier(alias)} WHERE ${filter}`;
}

function conditionOf(test: ScanTest, { bindings }: CheckScope): Sql {
  return render(test.type === 'rows' ? test.failsWhen : test.where, bindings);
}

/** Counts, in one scan, the rows that each test picks out. */
export function sharedScan(tests: readonly ScanTest[], scope: CheckScope): Sql {
  return sql`SELECT ${join(tests.map((test) => sql`count(*) FILTER (WHERE ${conditionOf(test, scope)})`))} ${fromBatch(scope)}`;
}

/** The rows that a test picks out; for uniqueness, the repeated keys. */
export function findings(test: Test, scope: CheckScope): Sql {
  switch (test.type) {
    case 'rows':
    case 'count':
      return sql`SELECT * ${fromBatch(scope)} AND ${conditionOf(test, scope)}`;
    case 'unique':
      return repeatedKeys(test, scope);
    case 'query': {
      const { filter, bindings } = scope;
      const relation: Bindings['relation'] = (hole) =>
        hole.isThis && filter ? sql`(SELECT * ${fromBatch(scope)})` : (bindings.relation?.(hole) ?? scope.table);
      return render(test.query, { ...bindings, relation });
    }
  }
}

/** Gives a number that is above 0 if the test finds anything. For a single key, that is quicker than grouping. */
export function screen(test: Test, scope: CheckScope): Sql {
  const [only, another] = test.type === 'unique' && !scope.sliverOf ? test.keys : [];
  if (test.type !== 'unique' || !only || another) return countFindings(test, scope);
  const key = render(only, scope.bindings);
  const from = sql`FROM ${scope.table} AS ${identifier(scope.alias)} WHERE ${render(test.where, scope.bindings)}`;
  return sql`SELECT count(*) - count(DISTINCT ${key}) - (count(*) > count(${key}))::int ${from}`;
}

export function countFindings(test: Test, scope: CheckScope): Sql {
  return sql`SELECT count(*) FROM (${findings(test, scope)}) AS found`;
}

/** A b-tree refuses long values, so a text key is indexed by its hash. */
export function indexedKey(value: Sql, name: string, columns: readonly Column[]): Sql {
  const type = columns.find((column) => column.name === name)?.type ?? '';
  return /^(text|character varying(\(\d{4,}\))?)$/.test(type) ? sql`hashtextextended(${value}, 0)` : value;
}

/** Uniqueness holds for the whole table, and two NULLs count as a repeat. */
function repeatedKeys(test: Extract<Test, { type: 'unique' }>, scope: CheckScope): Sql {
  const { table, alias, filter, bindings, sliverOf } = scope;
  const keys = test.keys.map((key) => render(key, bindings));
  const from = sql`FROM ${table} AS ${identifier(alias)} WHERE ${render(test.where, bindings)}`;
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

/** Where errors in a check's SQL belong: in the audit's own file, or at the line that attaches a built-in one. */
export function originOf(check: Check): Place {
  return check.test.type === 'query' ? check.test.query : check;
}

export function compilableCheck(check: Check, scope: CheckScope): { sql: Sql; origin: Place } {
  return { sql: findings(check.test, scope), origin: originOf(check) };
}
