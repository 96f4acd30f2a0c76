import type { DiffReport } from '../diff/result.ts';
import { readDifferences, type Difference } from '../state/comparisons.ts';
import type { JobRecord } from '../state/jobs.ts';
import { readSteps, type StepRecord } from '../state/progress.ts';
import { readReviewDiff } from '../state/review-diffs.ts';
import { readActiveTasks, taskCode } from '../warehouse/backends.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export interface ModelProgress extends StepRecord {
  /** `skipped`: the job ended first, as when a parent failed. */
  readonly state: 'waiting' | 'building' | 'done' | 'failed' | 'skipped';
}

export interface JobStatus extends JobRecord {
  readonly workflowId: string;
  /** Null unless someone approved it. */
  readonly approvedBy: string | null;
  /** It has ended, and did all that it was asked to. */
  readonly succeeded: boolean;
  readonly models: readonly ModelProgress[];
  /** Known once the plan is built. */
  readonly differences: readonly Difference[];
  /** The plan's data against its target's, once that has been computed while it awaits approval. */
  readonly diff: DiffReport | null;
}

export async function statusOf(tx: Transaction, job: JobRecord, workflowId: string): Promise<JobStatus> {
  const isOver = job.finishedAt !== null;
  const succeeded = (job.phase === 'promoted' || job.phase === 'completed') && job.error === null;
  const active = isOver ? new Set() : await readActiveTasks(tx, job.id);
  const stateOf = ({ model, done, total, failure }: StepRecord): ModelProgress['state'] => {
    if (failure) return 'failed';
    // Another job may have filled the same gaps.
    if (done >= total || succeeded || job.phase === 'awaiting_approval') return 'done';
    if (isOver) return 'skipped';
    return done > 0 || active.has(taskCode(model)) ? 'building' : 'waiting';
  };
  return {
    ...job,
    workflowId,
    approvedBy: job.phase === 'rejected' ? null : job.decidedBy,
    succeeded,
    differences: await readDifferences(tx, job.id),
    diff: await readReviewDiff(tx, job.id),
    models: (await readSteps(tx, job.id)).map((step) => ({ ...step, state: stateOf(step) })),
  };
}
