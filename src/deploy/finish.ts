import { notifyEnding } from '../notify/jobs.ts';
import { literal, sql } from '../sql/text.ts';
import { closeJob, updateJob, type Phase } from '../state/jobs.ts';
import { lockTopic } from '../state/schema.ts';
import { terminateBackends } from '../warehouse/backends.ts';
import type { Database } from '../warehouse/database.ts';
import { DEPENDENT_OBJECTS_EXIST, hasCode, LOCK_NOT_AVAILABLE } from '../warehouse/errors.ts';
import { physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Ending } from './contract.ts';
import { RELATIONS_LOCK } from './create-relations.ts';

const VIEWS_PER_TRANSACTION = 200;

/** Ends what a job left running, drops the views that nothing uses any more, and records how it ended. */
export async function finishJob(database: Database, { jobId, phase, error, decision }: Ending): Promise<Phase> {
  if (phase !== 'promoted' && phase !== 'completed') await database.transaction((tx) => terminateBackends(tx, jobId));
  const tried: string[] = [];
  for (let isDone = phase === 'completed'; !isDone;)
    isDone = await database.transaction((tx) => dropUnusedViews(tx, jobId, tried));
  return database.transaction(async (tx) => {
    if (decision) await updateJob(tx, jobId, { decision });
    const outcome = await closeJob(tx, jobId, phase, error);
    await notifyEnding(tx, { jobId, phase, error });
    return outcome;
  });
}

/** They would block DDL on the sources. One that is busy, or that the user built on, stays until a later job ends. */
async function dropUnusedViews(tx: Transaction, endingJob: string, tried: string[]): Promise<boolean> {
  await lockTopic(tx, RELATIONS_LOCK);
  const views = await tx.rows<{ id: string }>(
    `SELECT id FROM (
       SELECT id FROM tidemark.relations WHERE is_view
       EXCEPT SELECT unnest($2::text[])
       EXCEPT SELECT unnest(relations) FROM tidemark.deployments
       WHERE id IN (SELECT deployment FROM tidemark.environments UNION SELECT id FROM tidemark.jobs WHERE finished_at IS NULL AND id <> $1)
     ) AS unused
     ORDER BY to_regclass('tidemark_data.' || quote_ident(id))::oid DESC LIMIT ${VIEWS_PER_TRANSACTION}`,
    [endingJob, tried],
  );
  // Newest first, so that a view goes before those that it reads.
  for (const { id } of views) {
    tried.push(id);
    try {
      await tx.run(
        sql`SAVEPOINT dropping`,
        sql`SET LOCAL lock_timeout = '50ms'`,
        sql`DROP VIEW IF EXISTS ${physical(id)}`,
        // The next plan must know that it failed.
        sql`DELETE FROM tidemark.relations WHERE id = ${literal(id)} AND failed_as IS NULL`,
      );
    } catch (failure) {
      if (!hasCode(failure, LOCK_NOT_AVAILABLE, DEPENDENT_OBJECTS_EXIST)) throw failure;
      await tx.run(sql`ROLLBACK TO dropping`);
    }
  }
  return views.length < VIEWS_PER_TRANSACTION;
}
