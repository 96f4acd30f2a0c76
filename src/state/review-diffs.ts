import type { DiffReport } from '../diff/result.ts';
import { summarise, type DiffSummary } from '../diff/summary.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export async function saveReviewDiff(tx: Transaction, planId: string, report: DiffReport): Promise<void> {
  await tx.rows(
    'INSERT INTO tidemark.review_diffs VALUES ($1, $2) ON CONFLICT (job) DO UPDATE SET report = excluded.report',
    [planId, JSON.stringify(report)],
  );
}

/** Null until it has been computed, and for a plan that was decided first or never waited. */
export async function readReviewDiff(tx: Transaction, planId: string): Promise<DiffReport | null> {
  const [row] = await tx.rows<{ report: DiffReport }>('SELECT report FROM tidemark.review_diffs WHERE job = $1', [
    planId,
  ]);
  return row?.report ?? null;
}

export async function readReviewSummary(tx: Transaction, planId: string): Promise<DiffSummary | null> {
  const report = await readReviewDiff(tx, planId);
  return report && summarise(report);
}
