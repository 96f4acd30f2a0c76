// A command starts a job's workflow before it commits the job, so a worker may ask for one that is still on its way.
import type { Database } from '../warehouse/database.ts';
import { NotYet } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { readRequest, type JobRequest } from './jobs.ts';
import { lockTopic, shareTopic } from './schema.ts';

/** A restored copy of the warehouse shares its task queue, so another worker may have the job. */
export class NoSuchJob extends NotYet {}

/** Makes `awaitRequest` wait for the end of this transaction. */
export function announceJob(tx: Transaction, id: string): Promise<void> {
  return lockTopic(tx, `job ${id}`);
}

/** Gives nothing only if the job was rolled back, or was never announced to this database. */
export function awaitRequest(database: Database, id: string): Promise<JobRequest | undefined> {
  return database.transaction(async (tx) => {
    await shareTopic(tx, `job ${id}`);
    return readRequest(tx, id);
  });
}
