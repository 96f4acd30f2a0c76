import type { Place } from '../errors.ts';
import { sql, type Sql } from '../sql/text.ts';
import { SUMMARY_SUFFIX } from './indexes.ts';
import type { Transaction } from './transaction.ts';

export interface Guess {
  readonly rows: number;
  readonly seconds: number;
}

interface PlanNode {
  readonly 'Total Cost': number;
  readonly 'Plan Rows': number;
  readonly 'Index Name'?: string;
  readonly Plans?: readonly PlanNode[];
}

// Rough, from scans and inserts on a small server: enough to tell seconds from hours.
const SECONDS_PER_COST = 4e-6;
export const SECONDS_PER_ROW = 1.2e-6;

/** What the planner expects of storing a query's rows. */
export async function explain(tx: Transaction, query: Sql, origin?: Place): Promise<Guess & { cost: number }> {
  const [result] = await tx.run({ sql: sql`EXPLAIN (FORMAT JSON) ${query}`, origin });
  const [{ Plan: plan }] = JSON.parse(result?.rows[0]?.[0] ?? '') as [{ Plan: PlanNode }];
  const [rows, cost] = [plan['Plan Rows'], Math.max(0, plan['Total Cost'] - overcharge(plan))];
  return { rows, cost, seconds: cost * SECONDS_PER_COST + rows * SECONDS_PER_ROW };
}

const COST_PER_ORDERED_ROW = 0.03;

/** The planner prices the rows of a BRIN range as if scattered over the table. A load has put them side by side. */
function overcharge({ Plans: inputs = [], 'Total Cost': cost }: PlanNode): number {
  const summary = inputs.find((input) => input['Index Name']?.endsWith(SUMMARY_SUFFIX));
  return summary
    ? cost - summary['Plan Rows'] * COST_PER_ORDERED_ROW
    : inputs.reduce((sum, input) => sum + overcharge(input), 0);
}
