import type { IsoSpan } from '../plan/plan.ts';
import type { Comparisons } from '../plan/reuse.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** A rebuilt table whose rows are not those that its kept readers were computed from. */
export interface Difference {
  readonly model: string;
  /** Empty for a table that is replaced whole. */
  readonly intervals: readonly IsoSpan[];
  /** The zone of the model's intervals. Absent for UTC. */
  readonly timeZone?: string;
  /** The kept readers that a promotion to prod fills again, with all that reads them. */
  readonly refills: readonly string[];
}

export async function readComparisons(tx: Transaction, jobId: string): Promise<Comparisons> {
  return (await tx.row<{ comparisons: Comparisons }>('SELECT comparisons FROM tidemark.jobs WHERE id = $1', [jobId]))
    .comparisons;
}

export async function readDifferences(tx: Transaction, jobId: string): Promise<Difference[]> {
  return (await tx.row<{ differences: Difference[] }>('SELECT differences FROM tidemark.jobs WHERE id = $1', [jobId]))
    .differences;
}

export async function saveComparisons(
  tx: Transaction,
  jobId: string,
  comparisons: Comparisons,
  differences: readonly Difference[],
): Promise<void> {
  await tx.rows('UPDATE tidemark.jobs SET comparisons = $2, differences = $3 WHERE id = $1', [
    jobId,
    JSON.stringify(comparisons),
    JSON.stringify(differences),
  ]);
}
