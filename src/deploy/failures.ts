import { DataError, messageOf, TidemarkError } from '../errors.ts';
import { auditName, ChecksFailed, isNoteworthy } from '../quality/result.ts';
import { recordEvidence } from '../state/evidence.ts';
import { setError } from '../state/jobs.ts';
import { saveFailure } from '../state/progress.ts';
import { toIso } from '../time/instant.ts';
import type { Span } from '../time/span.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';
import type { Workplace } from './store.ts';

/** Stores why a model failed, after its transaction has rolled back. */
export async function recordFailure(workplace: Workplace, model: string, error: unknown, span?: Span): Promise<void> {
  const { database, job } = workplace;
  const checks = error instanceof ChecksFailed ? error.results.filter(isNoteworthy) : undefined;
  const interval = span && ([toIso(span.start), toIso(span.end)] as const);
  await recordRollback(workplace, error);
  await database.transaction((tx) => saveFailure(tx, job.id, model, { message: messageOf(error), checks, interval }));
}

/** The transaction took its evidence with it. */
export async function recordRollback({ database, job }: Workplace, error: unknown): Promise<void> {
  if (error instanceof ChecksFailed)
    await database.transaction((tx) => tx.run(...recordEvidence(job, error.results, true)));
}

/** For work that belongs to no model: a lasting error becomes the job's own, in full. */
export function reportingFailure<T>(work: (workplace: Workplace) => Promise<T>): (workplace: Workplace) => Promise<T> {
  return async (workplace) => {
    try {
      return await work(workplace);
    } catch (error) {
      const { database, job, signal } = workplace;
      if (!isTransient(error) && !signal.aborted)
        await database.transaction((tx) => setError(tx, job.id, messageOf(error)));
      throw error;
    }
  };
}

/** Says what went wrong without any SQL or data, which PostgreSQL's messages may quote. The full text is in our tables. */
export function discreetly(error: unknown, jobId: string): string {
  const more = `For details: tidemark status ${jobId}`;
  if (error instanceof ChecksFailed) {
    const audits = new Set(error.failures.map(({ audit }) => auditName(audit)));
    return `failed audit ${[...audits].join(', ')}, so the batch was rolled back. ${more}`;
  }
  if (error instanceof DataError) return `${error.summary}. ${more}`;
  if (error instanceof SqlError)
    return `SQL error ${error.code}${error.place ? ` at ${error.place.file}:${error.place.line}` : ''}. ${more}`;
  return error instanceof TidemarkError ? error.message : `unexpected error: ${messageOf(error)}`;
}
