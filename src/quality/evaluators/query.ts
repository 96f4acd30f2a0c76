import type { TestOf } from '../../model/check.ts';
import { identifier, sql } from '../../sql/text.ts';
import { fromBatch, renderIn } from '../scope.ts';
import { badRows, countOf, type Evaluator } from './evaluator.ts';

export const query: Evaluator<TestOf<'query'>> = {
  findings: (test, scope) => renderIn(test.query, scope),
  probe: (test, scope) => ({ statements: [countOf(renderIn(test.query, scope))] }),
  measure: (_, reading) => badRows(reading),
  // As text, since not every type can be compared.
  culprits: (test, scope) =>
    sql`SELECT ctid ${fromBatch(scope)} AND CAST(ROW(${identifier(scope.alias)}.*) AS text) IN (SELECT CAST(ROW(found.*) AS text) FROM (${renderIn(test.query, scope)}) AS found)`,
};
