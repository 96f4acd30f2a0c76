import type { Ending } from '../deploy/contract.ts';
import { auditName, type CheckResult } from '../quality/result.ts';
import { readDifferences } from '../state/comparisons.ts';
import { readJob, readSummary, type JobRecord } from '../state/jobs.ts';
import { readSteps, type StepRecord } from '../state/progress.ts';
import { readReviewSummary } from '../state/review-diffs.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { listSome, plural } from '../words.ts';
import { notifyBreaks } from './breaks.ts';
import { notify } from './outbox.ts';

const nameOf = ({ type, id, environment }: JobRecord) => `${type === 'plan' ? 'Plan' : 'Run'} ${id} for ${environment}`;

const about = ({ id, environment }: JobRecord, event: 'approval' | 'failure' | 'warning') => ({
  event,
  environment,
  jobId: id,
  key: `${event} ${id}`,
});

/** Amounts stay in the warehouse: the total or the mean of one row is that row's value. */
function describeCheck({ model, audit, measure, outcome }: CheckResult): string {
  const hasAmounts = auditName(audit) === 'reconcile' || measure === 'mean';
  return `${model}: audit ${audit}: ${hasAmounts ? `${measure} is not as expected` : outcome}`;
}

const warningsIn = (steps: readonly StepRecord[]) =>
  steps.flatMap(({ warnings, batchesWithWarnings: count }) =>
    warnings.map(
      (check) => describeCheck(check) + (count > 1 ? ` (in the first of ${count} batches with warnings)` : ''),
    ),
  );

/** A failure's message may quote rows, so only its audits are described. */
const failuresIn = (steps: readonly StepRecord[]) =>
  steps.flatMap(({ model, failure }) => (failure ? (failure.checks?.map(describeCheck) ?? `${model}: failed`) : []));

/** Tells reviewers that a plan is built: once without its data diff at most, and once with it. */
export async function notifyApproval(tx: Transaction, planId: string): Promise<void> {
  const [job, summary] = [await readJob(tx, planId), await readSummary(tx, planId)];
  if (job?.phase !== 'awaiting_approval' || !summary) return;
  const changes = summary.changes.map(({ model, change, category }) => `${model} (${category ?? change})`);
  const differing = (await readDifferences(tx, planId)).map(({ model }) => model);
  const diff = await readReviewSummary(tx, planId);
  await notify(tx, {
    ...about(job, 'approval'),
    ...(diff && { key: `approval with diff ${planId}` }),
    title: `${nameOf(job)} is built, and waits for approval`,
    lines: [
      `Requested by ${job.requestedBy}. To decide: tidemark approve ${planId}, or tidemark reject ${planId}`,
      changes.length > 0 ? `${plural(changes.length, 'change')}: ${listSome(changes)}` : 'No model changes',
      ...(differing.length > 0 ? [`Rebuilt with other rows: ${listSome(differing)}`] : []),
      `Data diff: ${diff?.headline ?? 'not ready'}`,
      ...(diff?.models ?? []).map(({ model, text }) => `${model}: ${text}`),
      ...summary.hazards.map(({ model, name }) => `${model}: hazard ${name}`),
      ...warningsIn(await readSteps(tx, planId)),
    ],
  });
}

/** One message for all of a job's failures, and one for its warnings. The ending's error is already free of data. */
export async function notifyEnding(tx: Transaction, { jobId, phase, error }: Ending): Promise<void> {
  const [job, steps] = [await readJob(tx, jobId), await readSteps(tx, jobId)];
  if (!job) return;
  const details = `For details: tidemark status ${jobId}`;
  const [failures, warnings] = [failuresIn(steps), warningsIn(steps)];
  const checked = steps
    .flatMap((step) => [...step.warnings, ...(step.failure?.checks ?? [])])
    .map(({ model }) => model);
  await notifyBreaks(tx, { run: jobId, jobId, environment: job.environment }, checked);
  if (phase === 'failed' || phase === 'expired') {
    const failed = job.phase === 'promoted' ? 'was promoted, but its gaps could not be filled' : 'failed';
    await notify(tx, {
      ...about(job, 'failure'),
      title: `${nameOf(job)} ${phase === 'expired' ? 'expired without a decision' : failed}`,
      lines: [details, ...(failures.length > 0 ? failures : [error?.replace(details, '').trim() ?? []].flat())],
    });
  }
  if (warnings.length > 0)
    await notify(tx, {
      ...about(job, 'warning'),
      title: `${nameOf(job)} had ${plural(warnings.length, 'warning')}`,
      lines: [details, ...warnings],
    });
}
