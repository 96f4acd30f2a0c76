import { setTimeout as sleep } from 'node:timers/promises';
import { finishJob } from '../deploy/finish.ts';
import { messageOf } from '../errors.ts';
import { readJob } from '../state/jobs.ts';
import type { Database } from '../warehouse/database.ts';
import { isTransient } from '../warehouse/errors.ts';

/** How long a command that has failed waits for PostgreSQL, to close its job. */
const PATIENCE_MILLIS = 20_000;

/**
 * Runs `start`, which stores a job and then starts its workflow. If an outage comes between the two, the job is closed:
 * with no workflow to end it, it would stay open for ever, and keep the janitor from its tables and its environment.
 */
export async function launch(database: Database, jobId: string, start: () => Promise<void>): Promise<string> {
  try {
    await start();
  } catch (error) {
    // Only the answer may have been lost, and the work done meanwhile.
    if (!(await hasSucceededOrClose(database, jobId, `It could not be started. ${messageOf(error)}`))) throw error;
  }
  return jobId;
}

async function hasSucceededOrClose(database: Database, jobId: string, error: string): Promise<boolean> {
  for (const deadline = Date.now() + PATIENCE_MILLIS; Date.now() < deadline; await sleep(250)) {
    try {
      if (!(await database.read((tx) => readJob(tx, jobId)))) return false;
      return ['promoted', 'completed'].includes(await finishJob(database, { jobId, phase: 'failed', error }));
    } catch (failure) {
      if (!isTransient(failure)) return false;
    }
  }
  return false;
}
