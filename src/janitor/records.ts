import { sql } from '../sql/text.ts';
import { ABANDONED_LETTERS, KEEP_PROD_LETTERS } from '../state/dead-letters.ts';
import { readInventory } from '../state/inventory.ts';
import { CONTENT_LOCK, lockTopic } from '../state/schema.ts';
import type { Database } from '../warehouse/database.ts';
import { hasCode, LOCK_NOT_AVAILABLE } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { RecordCounts } from './report.ts';
import { unusedDeployments } from './usage.ts';

const LOG_AGE = `interval '30 days'`;
/** As many as the estimates go by. */
const BATCHES_KEPT = 30;

const RECENT_JOBS = `SELECT id FROM tidemark.jobs WHERE finished_at IS NULL OR finished_at > now() - ${LOG_AGE}`;

/** By table, the rows that go. In this order, since each may free rows of the next. */
const UNREFERENCED = {
  versions: 'id IN (SELECT id FROM tidemark.versions EXCEPT SELECT unnest(versions) FROM tidemark.deployments)',
  definitions: `id IN (SELECT id FROM tidemark.definitions EXCEPT SELECT body ->> 'definitionId' FROM tidemark.versions)`,
  seeds: `id IN (SELECT id FROM tidemark.seeds EXCEPT SELECT body ->> 'seedRows' FROM tidemark.versions)`,
  dead_letters: ABANDONED_LETTERS,
};

const OUTDATED = {
  batches: `NOT EXISTS (SELECT FROM (${RECENT_JOBS}) AS recent WHERE id = job) AND ctid IN (
    SELECT ctid FROM (
      SELECT ctid, span, rank() OVER (PARTITION BY model, span IS NULL ORDER BY finished_at DESC) FROM tidemark.batches
    ) AS ranked WHERE span IS NULL OR rank > ${BATCHES_KEPT})`,
  materializations: `finished_at <= now() - ${LOG_AGE} AND id < (
    SELECT id FROM tidemark.materializations later WHERE later.model = materializations.model
    ORDER BY id DESC OFFSET ${BATCHES_KEPT - 1} LIMIT 1)`,
  job_steps: `NOT EXISTS (SELECT FROM (${RECENT_JOBS}) AS recent WHERE id = job)`,
  jobs: `finished_at <= now() - ${LOG_AGE} AND promoted_at IS NULL AND NOT EXISTS (SELECT FROM tidemark.deployments WHERE id = jobs.id)`,
};

/** Deletes from our own schema what nothing refers to, and the logs of old jobs. Promoted plans stay for ever. */
export async function trimRecords(database: Database, ttl: number): Promise<RecordCounts> {
  const content = await database
    .transaction((tx) => deleteContent(tx, ttl))
    .catch((error: unknown) => {
      // A plan is being stored, perhaps with a large seed. The next pass does this.
      if (hasCode(error, LOCK_NOT_AVAILABLE)) return {};
      throw error;
    });
  return { ...content, ...(await database.transaction((tx) => deleteEach(tx, OUTDATED))) };
}

async function deleteContent(tx: Transaction, ttl: number): Promise<RecordCounts> {
  await tx.run(sql`SET LOCAL lock_timeout = '1s'`);
  await lockTopic(tx, CONTENT_LOCK);
  await tx.run(KEEP_PROD_LETTERS);
  const unused = unusedDeployments(await readInventory(tx), ttl);
  await tx.rows('DELETE FROM tidemark.deployments WHERE id = ANY($1)', [unused]);
  return { deployments: unused.length, ...(await deleteEach(tx, UNREFERENCED)) };
}

async function deleteEach(tx: Transaction, conditions: Readonly<Record<string, string>>): Promise<RecordCounts> {
  const counts: Record<string, number> = {};
  for (const [table, condition] of Object.entries(conditions)) {
    const { count } = await tx.row<{ count: number }>(
      `WITH deleted AS (DELETE FROM tidemark.${table} WHERE ${condition} RETURNING 1) SELECT count(*)::int FROM deleted`,
    );
    counts[table] = count;
  }
  return counts;
}
