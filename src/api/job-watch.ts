// What Temporal knows of a job that the warehouse has as open.
import { setTimeout as sleep } from 'node:timers/promises';
import { finishJob } from '../deploy/finish.ts';
import { required, TidemarkError } from '../errors.ts';
import { readJob, type JobRecord } from '../state/jobs.ts';
import { noWorker } from './launch.ts';
import type { Session } from './session.ts';

export const WATCH_MILLIS = 2500;
/** A workflow that stores a job starts it a moment later. */
const START_GRACE_MILLIS = 60_000;

export async function readRecord(session: Session, id: string): Promise<JobRecord> {
  return required(await (await session.database()).read((tx) => readJob(tx, id)), `job ${id}`);
}

/** So that polling can be slow, and the end still be seen at once. */
export async function untilEnded(session: Session, id: string, signal: AbortSignal): Promise<void> {
  if ((await readRecord(session, id)).finishedAt) return;
  // After a restart of the machine, this is what starts the local services.
  await (await session.workflows()).untilEnded(id, signal);
}

/** Asks now and then whether anything is working on the job. */
export async function watchJob(
  session: Session,
  id: string,
  signal: AbortSignal,
  report: (trouble: string | undefined) => void,
): Promise<void> {
  for (;;) {
    await sleep(WATCH_MILLIS, undefined, { signal });
    const record = await readRecord(session, id).catch(() => undefined);
    signal.throwIfAborted();
    report(record && (await findTrouble(session, record)));
  }
}

/** Closes a job whose workflow was terminated, which cannot do so itself. Gives what else keeps it from going on. */
export async function findTrouble(session: Session, { id, createdAt }: JobRecord): Promise<string | undefined> {
  try {
    const workflows = await session.workflows();
    const state = await workflows.stateOf(id);
    if (state === 'RUNNING' || state === 'CONTINUED_AS_NEW')
      return (await workflows.isAnswering(id, WATCH_MILLIS)) ? undefined : noWorker(workflows);
    // This client may be pointed at another Temporal than the job's, so a job that is unknown is left as it is.
    if (state === null) {
      return Date.now() - Date.parse(createdAt) < START_GRACE_MILLIS
        ? undefined
        : `Temporal at ${workflows.server.address} has no workflow for this job. If it was lost, \`tidemark cancel ${id}\` closes the job.`;
    }
    const error = `Its workflow ended as ${state.toLowerCase()} in Temporal.`;
    await finishJob(await session.database(), { jobId: id, phase: 'failed', error });
    return undefined;
  } catch (error) {
    if (error instanceof TidemarkError) return error.message;
    throw error;
  }
}
