import type { TestOf } from '../../model/check.ts';
import { literal, sql, type Sql } from '../../sql/text.ts';
import { toIso } from '../../time/instant.ts';
import { fromTable, renderIn, type CheckScope } from '../scope.ts';
import { cellsOf, type Evaluator } from './evaluator.ts';

/** Of the whole table, since a batch without rows is no fault while earlier ones are recent enough. */
function findings({ column, where, maxAge }: TestOf<'recency'>, scope: CheckScope): Sql {
  const asOf = literal(toIso(scope.asOf ?? scope.bindings.times.execution));
  const oldest = sql`CAST(${asOf} AS timestamptz) - CAST(${literal(maxAge)} AS interval)`;
  const newest = sql`CAST(max(${renderIn(column, scope)}) AS timestamptz)`;
  const times = sql`SELECT ${newest} AS newest, ${oldest} AS oldest_allowed ${fromTable(scope)} WHERE ${renderIn(where, scope)}`;
  return sql`SELECT *, trim_scale(extract(epoch FROM newest) - extract(epoch FROM oldest_allowed)) AS seconds_to_spare, (newest >= oldest_allowed) IS NOT TRUE AS fails FROM (${times}) AS times`;
}

export const recency: Evaluator<TestOf<'recency'>> = {
  findings,
  probe: (test, scope) => ({ statements: [findings(test, scope)] }),
  measure(_, reading) {
    const [actual = null, expected = null, variance = null, fails] = cellsOf(reading);
    const found = actual === null ? 'there is no value' : `the newest value is ${actual}`;
    const outcome = `${found}, expected ${expected ?? ''} or later`;
    return [{ measure: 'newest value', expected, actual, variance, outcome, isBreach: fails === 't' }];
  },
};
