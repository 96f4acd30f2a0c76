import type { TestOf } from '../../model/check.ts';
import { join, sql, type Sql } from '../../sql/text.ts';
import { fromBatch, renderIn, type CheckScope } from '../scope.ts';
import { boundedColumns, boundedMeasurement } from './bounds.ts';
import { cellsOf, type Evaluator } from './evaluator.ts';

function aggregates({ value, bounds }: TestOf<'statistic'>, scope: CheckScope): Sql[] {
  return boundedColumns(renderIn(value, scope), bounds, scope);
}

function findings(test: TestOf<'statistic'>, scope: CheckScope): Sql {
  return test.isQuery
    ? sql`SELECT ${join(boundedColumns(sql`value`, test.bounds, scope))} FROM (${renderIn(test.value, scope)}) AS measured (value)`
    : sql`SELECT ${join(aggregates(test, scope))} ${fromBatch(scope)}`;
}

export const statistic: Evaluator<TestOf<'statistic'>> = {
  findings,
  probe: (test, scope) =>
    test.isQuery ? { statements: [findings(test, scope)] } : { aggregates: aggregates(test, scope) },
  measure: (test, reading) => [boundedMeasurement(test.measure, cellsOf(reading), test.bounds)],
};
