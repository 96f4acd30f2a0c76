import type { Difference, JobStatus, ModelProgress } from '../index.ts';
import { listSome, plural } from '../words.ts';
import { describeReviewDiff } from './diff-view.ts';
import { describeChecks } from './check-view.ts';
import { describeIntervals } from './plan-words.ts';
import { align, colors, indent, printable } from './text.ts';

const BAR_WIDTH = 24;

export function bar(done: number, total: number): string {
  const filled = total === 0 ? BAR_WIDTH : Math.floor((Math.min(done, total) / total) * BAR_WIDTH);
  return colors.green('█'.repeat(filled)) + colors.dim('░'.repeat(BAR_WIDTH - filled));
}

export function describeCounts({ done, total, rows }: ModelProgress): string {
  return `${done}/${plural(total, 'interval')}, ${plural(rows, 'row')}`;
}

export function describePhase({ id, phase, paused, environment }: JobStatus): string {
  if (paused) return `Paused. \`tidemark resume ${id}\` goes on.`;
  switch (phase) {
    case 'building':
      return `Building ${environment}.`;
    case 'running':
      return `Running ${environment}.`;
    case 'awaiting_approval':
      return `Built and checked. Waiting for \`tidemark approve ${id}\` or \`tidemark reject ${id}\`.`;
    case 'promoting':
      return `Promoting to ${environment}.`;
    case 'promoted':
      return `Promoted to ${environment}.`;
    case 'completed':
      return `The run of ${environment} is complete.`;
    case 'rejected':
      return `Rejected; ${environment} is unchanged.`;
    case 'superseded':
      return `This plan is superseded: another was promoted to ${environment} after it was made. Plan again; what was built is kept.`;
    case 'expired':
      return `This plan expired, since nobody approved it in time; ${environment} is unchanged.`;
    case 'cancelled':
      return 'Cancelled. The batches that had committed are kept.';
    case 'failed':
      return id.startsWith('plan')
        ? `The plan failed; ${environment} is unchanged.`
        : 'The run failed. Readers still have the last good rows.';
  }
}

export function describeDifference({ model, intervals, timeZone, refills }: Difference): string {
  const where = intervals.length > 0 ? ` in ${describeIntervals(intervals, timeZone)}` : '';
  const effect =
    refills.length > 0
      ? `A promotion to prod computes that part of ${listSome(refills)} again.`
      : 'As after any refresh, their history stays.';
  return `the new ${model} is not what its kept readers were computed from${where}. ${effect}`;
}

/** What went wrong, and how it stands. */
export function describeOutcome(status: JobStatus): string {
  const { models, error, decidedBy, comment, phase } = status;
  const failures = models.flatMap(({ model, failure }) =>
    failure
      ? [
          `${colors.red('Failed:')} ${printable(model)}\n${indent(failure.checks ? describeChecks(failure.checks) : printable(failure.message))}`,
        ]
      : [],
  );
  const warnings = models.flatMap(({ warnings: checks, batchesWithWarnings }) => [
    describeChecks(checks),
    batchesWithWarnings > 1 && `  ${plural(batchesWithWarnings - 1, 'more batch has', 'more batches have')} warnings.`,
  ]);
  const skipped = models.filter(({ state }) => state === 'skipped').map(({ model }) => model);
  const isIdleRun = phase === 'completed' && models.length === 0;
  return [
    ...status.differences.map(
      (difference) => `${colors.yellow('Differs:')} ${printable(describeDifference(difference))}`,
    ),
    ...warnings,
    ...failures,
    failures.length > 0 &&
      skipped.length > 0 &&
      `Not built, since a parent failed: ${printable(listSome(skipped, 10))}`,
    failures.length === 0 && error && printable(error),
    status.notice && printable(status.notice),
    decidedBy &&
      printable(`${phase === 'rejected' ? 'Rejected' : 'Approved'} by ${decidedBy}${comment ? `: ${comment}` : '.'}`),
    isIdleRun ? `Nothing is due in ${status.environment}.` : describePhase(status),
    phase === 'promoted' && error && 'Some gaps could not be filled after the promotion; `tidemark run` tries again.',
  ]
    .filter(Boolean)
    .join('\n');
}

export function describeStatus(status: JobStatus, url: string | undefined): string {
  const { id, type, environment, phase, requestedBy, createdAt, models } = status;
  const progress = align(
    models.map((model) => [printable(model.model), bar(model.done, model.total), model.state, describeCounts(model)]),
  );
  const heading = `${colors.bold(id)}: ${phase} (${type} for ${environment}, by ${printable(requestedBy)} at ${createdAt})`;
  return [heading, url, indent(progress), describeReviewDiff(status), describeOutcome(status)]
    .filter(Boolean)
    .join('\n');
}
