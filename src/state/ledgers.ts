import type { Graph } from '../model/graph.ts';
import { isView, type Model } from '../model/model.ts';
import type { Entry, Ledger, Ledgers } from '../plan/ledger.ts';
import { outlineOf, type TableOutline } from '../plan/staleness.ts';
import { join, literal, sql, verbatim, type Sql } from '../sql/text.ts';
import { NOW_MILLIS } from '../warehouse/catalog.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export const relationsOf = (models: readonly Model[]) => models.map(({ version }) => version.relation);

/** The ledger of a table that has vanished reads as empty. */
export function readLedgers(tx: Transaction, models: readonly Model[], existing?: ReadonlySet<string>) {
  return readLedgersOf(tx, relationsOf(models), existing);
}

export async function readLedgersOf(
  tx: Transaction,
  relations: readonly string[],
  existing?: ReadonlySet<string>,
): Promise<Map<string, Ledger>> {
  const rows = await tx.rows<Ledger & { id: string }>(
    `SELECT id, guardian, entries, revision, failed_as AS "failedAs" FROM tidemark.relations WHERE id = ANY($1)`,
    [relations],
  );
  return new Map(
    rows.map(({ id, ...ledger }) => [id, existing?.has(id) === false ? { ...ledger, entries: [] } : ledger]),
  );
}

const among = (relations: readonly string[]) => sql`id IN (${join([sql`NULL`, ...relations.map(literal)])})`;

/** Always in one order, so that two lockers cannot deadlock. */
function lockStatement(relations: readonly string[]): Sql {
  return sql`SELECT FROM tidemark.relations WHERE ${among(relations)} ORDER BY id FOR NO KEY UPDATE`;
}

export async function lockLedgers(tx: Transaction, relations: readonly string[]): Promise<void> {
  await tx.run(lockStatement(relations));
}

export interface BatchStart {
  readonly ledgers: Ledgers;
  readonly now: number;
  readonly jobState: 'open' | 'paused' | 'finished';
  /** What the job's environment serves now. */
  readonly deploymentId: string | null;
}

/**
 * The first statements of a batch, in one round trip. Under REPEATABLE READ the lock fails if another batch has
 * committed since the snapshot, so the ledger that is read is the latest.
 */
export async function beginBatch(
  tx: Transaction,
  jobId: string,
  locked: readonly Model[],
  read: readonly Model[],
): Promise<BatchStart> {
  const results = await tx.run(
    // Another job's batch may be long. Waiting in Temporal's queue leaves this worker's slot free.
    sql`SET LOCAL lock_timeout = '3s'`,
    lockStatement(relationsOf(locked)),
    sql`SET LOCAL lock_timeout = 0`,
    sql`SELECT id, guardian, entries, revision, failed_as FROM tidemark.relations WHERE ${among(relationsOf([...locked, ...read]))}`,
    sql`SELECT ${verbatim(NOW_MILLIS)}, CASE WHEN finished_at IS NOT NULL THEN 'finished' WHEN is_paused THEN 'paused' ELSE 'open' END, deployment FROM tidemark.jobs LEFT JOIN tidemark.environments ON name = environment WHERE id = ${literal(jobId)}`,
  );
  const [now, jobState, deploymentId = null] = results[4]?.rows[0] ?? [];
  const ledgers = results[3]?.rows.map(
    ([id, guardian = null, entries, revision, failedAs = null]) =>
      [
        id ?? '',
        { guardian, entries: JSON.parse(entries ?? '[]') as Entry[], revision: Number(revision), failedAs },
      ] as const,
  );
  return { ledgers: new Map(ledgers), now: Number(now), jobState: jobState as BatchStart['jobState'], deploymentId };
}

export function saveEntries(relation: string, entries: readonly Entry[]): Sql {
  return sql`UPDATE tidemark.relations SET entries = ${literal(JSON.stringify(entries))} WHERE ${among([relation])}`;
}

/** After a batch that succeeded. */
export function saveLedger(relation: string, { entries, revision }: Ledger): Sql {
  return sql`UPDATE tidemark.relations SET entries = ${literal(JSON.stringify(entries))}, revision = ${revision}, failed_as = NULL WHERE ${among([relation])}`;
}

/** Notes which writer failed on a relation that prod does not serve, or with null, forgets it. */
export async function noteFailure(tx: Transaction, models: readonly Model[], writerId: string | null): Promise<void> {
  if (models.length === 0) return;
  await tx.rows('UPDATE tidemark.relations SET failed_as = $2 WHERE id = ANY($1) AND guardian IS NULL', [
    relationsOf(models),
    writerId,
  ]);
}

/** Makes a batch that began before this one's commit fail its lock, and so start again on a newer snapshot. */
export function touchLedgers(models: readonly Model[]): Sql[] {
  return models.length === 0
    ? []
    : [sql`UPDATE tidemark.relations SET entries = entries WHERE ${among(relationsOf(models))}`];
}

/** Registers new relations with empty ledgers. One that is made again keeps its guardian. */
export async function registerRelations(tx: Transaction, models: readonly Model[], graph: Graph): Promise<void> {
  const rows = models.map((model) => ({ is_view: isView(model), ...outlineOf(model, graph) }));
  await tx.rows(
    `INSERT INTO tidemark.relations (id, model, is_view, axis, feeders)
     SELECT * FROM json_to_recordset($1) AS outline (relation text, model text, is_view boolean, axis json, feeders json)
     ON CONFLICT (id) DO UPDATE SET entries = '[]', created_at = now()`,
    [JSON.stringify(rows)],
  );
}

export function readTableOutlines(tx: Transaction): Promise<TableOutline[]> {
  return tx.rows('SELECT id AS relation, model, axis, feeders FROM tidemark.relations WHERE NOT is_view');
}

export async function setGuardians(tx: Transaction, guardians: ReadonlyMap<string, string | null>): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.relations SET guardian = next.guardian FROM unnest($1::text[], $2::text[]) AS next (id, guardian) WHERE next.id = relations.id`,
    [[...guardians.keys()], [...guardians.values()]],
  );
}
