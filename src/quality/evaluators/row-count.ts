import type { TestOf } from '../../model/check.ts';
import { join, sql, type Sql } from '../../sql/text.ts';
import { describeSpan } from '../../time/instant.ts';
import { fromBatch, intervalsOf, renderIn, type CheckScope } from '../scope.ts';
import { boundedColumns, boundedMeasurement } from './bounds.ts';
import type { Evaluator } from './evaluator.ts';

/** A row for each interval, empty ones too, so that the verdict does not depend on how they were batched. */
function counts({ where, bounds }: TestOf<'row_count'>, scope: CheckScope): Sql {
  const { spans, position = sql`1` } = intervalsOf(scope) ?? {};
  const found = sql`SELECT ${position} AS nth_interval, count(*) AS n ${fromBatch(scope)} AND ${renderIn(where, scope)} GROUP BY 1`;
  const columns = join(boundedColumns(sql`coalesce(n, 0)`, bounds, scope));
  return sql`SELECT ${columns}, nth_interval FROM generate_series(1, ${spans?.length ?? 1}) AS nth_interval LEFT JOIN (${found}) AS found USING (nth_interval) ORDER BY nth_interval`;
}

export const rowCount: Evaluator<TestOf<'row_count'>> = {
  findings: (test, scope) => sql`SELECT * FROM (${counts(test, scope)}) AS counts WHERE fails`,
  probe: (test, scope) => ({ statements: [counts(test, scope)] }),
  measure({ bounds }, { results }, scope) {
    const [spans, zone] = [intervalsOf(scope)?.spans, scope.model?.definition.schedule.zone];
    return (results[0]?.rows ?? []).map((cells, i) => {
      const [measurement, span] = [boundedMeasurement('row count', cells, bounds), spans?.[i]];
      if (!span || !zone) return measurement;
      // An interval that has not ended may still get its rows.
      const isOpen = span.end > (scope.spans?.at(-1)?.end ?? Infinity) && measurement.variance?.startsWith('-');
      return {
        ...measurement,
        span,
        isBreach: measurement.isBreach && !isOpen,
        outcome: `in ${describeSpan(span, zone)}, ${measurement.outcome}`,
      };
    });
  },
};
