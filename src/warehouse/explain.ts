import type { Place } from '../errors.ts';
import { sql, type Sql } from '../sql/text.ts';
import type { Transaction } from './transaction.ts';

export interface Guess {
  readonly rows: number;
  readonly seconds: number;
}

// Rough, from scans and inserts on a small server: enough to tell seconds from hours.
const SECONDS_PER_COST = 4e-6;
export const SECONDS_PER_ROW = 1.2e-6;

/** What the planner expects of storing a query's rows. */
export async function explain(tx: Transaction, query: Sql, origin?: Place): Promise<Guess & { cost: number }> {
  const [result] = await tx.run({ sql: sql`EXPLAIN (FORMAT JSON) ${query}`, origin });
  const [{ Plan: plan }] = JSON.parse(result?.rows[0]?.[0] ?? '') as [
    { Plan: { 'Total Cost': number; 'Plan Rows': number } },
  ];
  const [rows, cost] = [plan['Plan Rows'], plan['Total Cost']];
  return { rows, cost, seconds: cost * SECONDS_PER_COST + rows * SECONDS_PER_ROW };
}
