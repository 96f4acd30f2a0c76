// Through the SDK's meter and logger, so that they go wherever the worker sends its own.
import { Context } from '@temporalio/activity';
import type { Tally } from '../src/deploy/batch.ts';
import { auditName, ChecksFailed, type CheckResult } from '../src/quality/result.ts';
import type { Phase } from '../src/state/jobs.ts';

const COUNTERS = {
  batches: 'Batches committed',
  rows: 'Rows that committed batches wrote',
  failed_checks: 'Checks that failed on a batch',
  jobs: 'Plans and runs that ended',
};

function add(name: keyof typeof COUNTERS, count: number, tags: Record<string, string>): void {
  Context.current().metricMeter.createCounter(`tidemark_${name}_total`, undefined, COUNTERS[name]).add(count, tags);
}

function countChecks(failures: readonly CheckResult[]): void {
  for (const { model, audit, status } of failures) {
    const blocking = status === 'failed';
    add('failed_checks', 1, { model, severity: blocking ? 'block' : 'warn' });
    Context.current().log.warn('Check failed', { model, audit: auditName(audit), blocking });
  }
}

export function countBatch({ model, rows, warnings }: Tally): void {
  add('batches', 1, { model });
  add('rows', rows, { model });
  countChecks(warnings);
  Context.current().log.debug('Batch committed', { model, rows });
}

export function countFailure(error: unknown): void {
  if (error instanceof ChecksFailed) countChecks(error.failures);
}

export function countJob(jobId: string, phase: Phase): Phase {
  add('jobs', 1, { phase });
  Context.current().log.info('Job ended', { jobId, phase });
  return phase;
}
