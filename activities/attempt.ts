import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import type { CodeSite } from '../src/assets/runner.ts';
import { discreetly } from '../src/deploy/failures.ts';
import type { Store, Workplace } from '../src/deploy/store.ts';
import { messageOf, TidemarkError } from '../src/errors.ts';
import { hashOf } from '../src/model/hash.ts';
import type { Chore } from '../src/notify/chores.ts';
import { NoSuchJob } from '../src/state/job-arrival.ts';
import { setNotice } from '../src/state/jobs.ts';
import { tagOf, terminateBackends } from '../src/warehouse/backends.ts';
import type { Database } from '../src/warehouse/database.ts';
import { isTransient, RetryLater, SqlError } from '../src/warehouse/errors.ts';
import { announcingFailure } from './chores.ts';
import type { Slots } from './slots.ts';

export interface Resources {
  readonly database: Database;
  readonly store: Store;
  readonly slots: Slots;
  readonly site: CodeSite;
  readonly connections?: Workplace['connections'];
}

const HEARTBEAT_MILLIS = 500;
const ATTEMPTS_WITHOUT_JOB = 5;

/** Runs one attempt at a job's task. */
export function attempt<T>(
  { database, store, slots, site, connections }: Resources,
  jobId: string,
  task: string,
  work: (workplace: Workplace) => Promise<T>,
): Promise<T> {
  return supervise(database, jobId, task, (tagged, signal) =>
    slots.use(signal, async () =>
      work({
        database: tagged,
        store,
        job: await store.jobs.get(jobId).catch((error: unknown) => {
          // Every job begins with this task.
          if (
            task === 'prepare' &&
            error instanceof NoSuchJob &&
            Context.current().info.attempt >= ATTEMPTS_WITHOUT_JOB
          )
            throw new TidemarkError(`${jobId} was never stored, since its command ended first. Nothing was done.`);
          throw error;
        }),
        signal,
        site,
        connections: connections && ((name, read) => connections(name, read, signal)),
        borrowSlot: (more) => slots.borrow(signal, more),
      }),
    ),
  );
}

/** The janitor has no job to keep an error with. Its SQL quotes no rows, so PostgreSQL's own words are passed on. */
export function janitorAttempt<T>(
  database: Database,
  task: string,
  work: (database: Database) => Promise<T>,
  chore: Chore = { name: 'The janitor', environment: null },
): Promise<T> {
  const id = `janitor_${hashOf(Context.current().info.workflowExecution?.runId).slice(0, 10)}`;
  const supervised = supervise(database, id, task, (tagged) =>
    work(tagged).catch((error: unknown) => {
      throw error instanceof SqlError && !isTransient(error) ? new TidemarkError(error.message) : error;
    }),
  );
  return announcingFailure(database, chore, supervised);
}

/**
 * Temporal does not stop a query, so this heartbeats while SQL runs, ends its own
 * backends when cancelled, and first ends those of earlier attempts, whose worker may be frozen with locks held.
 */
export async function supervise<T>(
  database: Database,
  jobId: string,
  task: string,
  work: (database: Database, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const context = Context.current();
  const { cancellationSignal: signal } = context;
  const number = context.info.attempt;
  const terminateUpTo = (last: number) =>
    database.transaction((tx) => terminateBackends(tx, jobId, { task, number: last }));
  const note = (notice: string | null) =>
    database.brief.transaction((tx) => setNotice(tx, jobId, notice)).catch(() => undefined);

  const terminateIfCancelled = () => {
    if (signal.aborted) terminateUpTo(number).catch(() => undefined);
  };
  signal.addEventListener('abort', terminateIfCancelled);
  const timer = setInterval(() => {
    context.heartbeat();
    terminateIfCancelled();
  }, HEARTBEAT_MILLIS);

  try {
    if (number > 1) await terminateUpTo(number - 1);
    const result = await work(database.tagged(tagOf({ jobId, task, number })), signal);
    if (number > 1) await note(null);
    return result;
  } catch (error) {
    if (signal.aborted) throw new CancelledFailure('Cancelled');
    if (isTransient(error))
      await note(error instanceof SqlError ? `Trying again after: ${messageOf(error)}` : messageOf(error));
    throw toFailure(error, jobId);
  } finally {
    clearInterval(timer);
  }
}

/** Temporal does the retrying: for ever when the fault may pass, never when it cannot. */
export function toFailure(error: unknown, jobId = ''): ApplicationFailure {
  const type = error instanceof Error ? error.name : 'Error';
  const nextRetryDelay = error instanceof RetryLater ? error.delay : undefined;
  return ApplicationFailure.create({
    type,
    message: discreetly(error, jobId),
    nonRetryable: !isTransient(error),
    nextRetryDelay,
  });
}
