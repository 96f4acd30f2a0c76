import { setTimeout as sleep } from 'node:timers/promises';
import { TidemarkError } from '../errors.ts';
import { waitUntil } from '../local/processes.ts';
import { announceJob, awaitRequest } from '../state/job-arrival.ts';
import type { JobStart, Workflows } from '../temporal/client.ts';
import type { Database } from '../warehouse/database.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Session } from './session.ts';

export interface StartOptions {
  /** Queue the work even if no worker is running, where otherwise that is an error. */
  readonly allowNoWorker?: boolean;
}

const WORKER_WAIT_MILLIS = 3000;
/** How long a command whose commit got no answer waits for PostgreSQL, to learn how it ended. */
const PATIENCE_MILLIS = 20_000;

export function noWorker({ taskQueue, server }: Workflows): string {
  return `No worker is running for this warehouse (task queue ${taskQueue} at ${server.address}); start one with \`tidemark worker\`.`;
}

export async function readyWorkflows(session: Session, { allowNoWorker }: StartOptions): Promise<Workflows> {
  const workflows = await session.workflows();
  if (
    workflows.server.isLocal ||
    (await waitUntil(() => workflows.hasPoller(), allowNoWorker ? 0 : WORKER_WAIT_MILLIS))
  )
    return workflows;
  if (!allowNoWorker) throw new TidemarkError(noWorker(workflows));
  session.services.report(noWorker(workflows));
  return workflows;
}

/**
 * Stores a job and starts its workflow. The commit comes last, so that whenever this process dies, no job is left open
 * with nothing to end it. A workflow whose job was rolled back ends by itself.
 */
export async function launch(
  session: Session,
  { id, start, store }: { id: string; start: JobStart; store: (tx: Transaction) => Promise<void> },
  options: StartOptions,
): Promise<string> {
  const [workflows, database] = [await readyWorkflows(session, options), await session.database()];
  const workflow = { hasStarted: false };
  try {
    await database.transaction(async (tx) => {
      await store(tx);
      await announceJob(tx, id);
      await workflows.start(id, start);
      workflow.hasStarted = true;
    });
  } catch (error) {
    // Only the answer to the commit may have been lost.
    if (!workflow.hasStarted || !(await isStored(database, id))) throw error;
  }
  return id;
}

async function isStored(database: Database, id: string): Promise<boolean> {
  for (const deadline = Date.now() + PATIENCE_MILLIS; Date.now() < deadline; await sleep(250)) {
    const request = await awaitRequest(database, id).catch(() => null);
    if (request !== null) return request !== undefined;
  }
  throw new TidemarkError(
    `The connection to PostgreSQL was lost while ${id} was being stored. If \`tidemark status\` lists it, it goes on.`,
  );
}
