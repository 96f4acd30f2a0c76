import type { Test, TestOf } from '../../model/check.ts';
import { anomaly } from './anomaly.ts';
import { columns } from './columns.ts';
import { code } from './code.ts';
import type { Evaluator } from './evaluator.ts';
import { query } from './query.ts';
import { recency } from './recency.ts';
import { reconcile } from './reconcile.ts';
import { rowCount } from './row-count.ts';
import { rows } from './rows.ts';
import { schemaDrift } from './schema-drift.ts';
import { statistic } from './statistic.ts';
import { unique } from './unique.ts';

const EVALUATORS: { readonly [Type in Test['type']]: Evaluator<TestOf<Type>> } = {
  anomaly,
  schema_drift: schemaDrift,
  columns,
  rows,
  unique,
  query,
  reconcile,
  statistic,
  row_count: rowCount,
  recency,
  code,
};

export function evaluatorOf(test: Test): Evaluator<Test> {
  return EVALUATORS[test.type];
}
