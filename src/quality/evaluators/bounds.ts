import type { Bounds } from '../../model/check.ts';
import { sql, type Sql } from '../../sql/text.ts';
import { renderIn, type CheckScope } from '../scope.ts';
import type { Cells, Measurement } from './evaluator.ts';

const exact = (value: Sql) => sql`trim_scale(CAST(${value} AS numeric))`;

/** The columns that hold a value against its bounds, so that the arithmetic is PostgreSQL's and exact. */
export function boundedColumns(value: Sql, { min, max, inclusive }: Bounds, scope: CheckScope): Sql[] {
  const bound = (template: Bounds['min']) => exact(template ? renderIn(template, scope) : sql`NULL`);
  const [actual, low, high] = [exact(value), bound(min), bound(max)];
  const orEqual = inclusive ? sql`` : sql`=`;
  const nearest = sql`CASE WHEN ${low} IS NULL OR ${actual} * 2 > ${low} + ${high} THEN ${high} ELSE ${low} END`;
  return [
    sql`${actual} AS actual`,
    sql`${low} AS minimum`,
    sql`${high} AS maximum`,
    sql`${nearest} AS nearest_bound`,
    sql`${actual} - ${nearest} AS variance`,
    sql`(${actual} <${orEqual} ${low} OR ${actual} >${orEqual} ${high} OR ${actual} = 'NaN') IS TRUE AS fails`,
  ];
}

/** Reads what `boundedColumns` gave. The expected total is the nearer bound. */
export function boundedMeasurement(measure: string, cells: Cells, { inclusive }: Bounds): Measurement {
  const [actual = null, min, max, expected = null, variance = null, fails] = cells;
  const wanted = [
    min && `${inclusive ? 'at least' : 'more than'} ${min}`,
    max && `${inclusive ? 'at most' : 'less than'} ${max}`,
  ].filter(Boolean);
  const outcome = `the ${measure} is ${actual ?? 'NULL'}, expected ${wanted.join(' and ')}`;
  return { measure, expected, actual, variance, outcome, isBreach: fails === 't' };
}
