import type { TestOf } from '../../model/check.ts';
import { sql } from '../../sql/text.ts';
import { fromBatch, renderIn, type CheckScope } from '../scope.ts';
import { badRows, type Evaluator } from './evaluator.ts';

function fromBadRows({ failsWhen }: TestOf<'rows'>, scope: CheckScope) {
  return sql`${fromBatch(scope)} AND ${renderIn(failsWhen, scope)}`;
}

export const rows: Evaluator<TestOf<'rows'>> = {
  findings: (test, scope) => sql`SELECT * ${fromBadRows(test, scope)}`,
  probe: (test, scope) =>
    test.isJoin
      ? { statements: [sql`SELECT count(*) ${fromBadRows(test, scope)}`] }
      : { aggregates: [sql`count(*) FILTER (WHERE ${renderIn(test.failsWhen, scope)})`] },
  measure: (_, reading) => badRows(reading),
  culprits: (test, scope) => sql`SELECT ctid ${fromBadRows(test, scope)}`,
};
