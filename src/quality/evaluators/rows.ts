import type { TestOf } from '../../model/check.ts';
import { timeMacrosIn } from '../../sql/template.ts';
import { sql } from '../../sql/text.ts';
import { isRangeMacro } from '../../sql/time-macros.ts';
import { fromBatch, renderIn, type CheckScope } from '../scope.ts';
import { badRows, type Evaluator } from './evaluator.ts';

function fromBadRows({ failsWhen }: TestOf<'rows'>, scope: CheckScope) {
  return sql`${fromBatch(scope)} AND ${renderIn(failsWhen, scope)}`;
}

/** A table that is checked whole, under a condition that follows the batch. Only in WHERE can an index serve that. */
function narrowsItself({ failsWhen }: TestOf<'rows'>, { filter }: CheckScope): boolean {
  return !filter && timeMacrosIn(failsWhen).some(isRangeMacro);
}

export const rows: Evaluator<TestOf<'rows'>> = {
  findings: (test, scope) => sql`SELECT * ${fromBadRows(test, scope)}`,
  probe: (test, scope) =>
    test.isJoin || narrowsItself(test, scope)
      ? { statements: [sql`SELECT count(*) ${fromBadRows(test, scope)}`] }
      : { aggregates: [sql`count(*) FILTER (WHERE ${renderIn(test.failsWhen, scope)})`] },
  measure: (_, reading) => badRows(reading),
  culprits: (test, scope) => sql`SELECT ctid ${fromBadRows(test, scope)}`,
};
