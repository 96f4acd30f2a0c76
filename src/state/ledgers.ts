import type { Graph } from '../model/graph.ts';
import { isView, type Model } from '../model/model.ts';
import type { Entry, Ledger, Ledgers } from '../plan/ledger.ts';
import { outlineOf, type TableOutline } from '../plan/staleness.ts';
import { join, literal, sql, verbatim, type Sql } from '../sql/text.ts';
import { NOW_MILLIS } from '../warehouse/catalog.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export const relationsOf = (models: readonly Model[]) => models.map(({ version }) => version.relation);

/** With the tables that theirs continue. */
const withSources = (models: readonly Model[]) => [
  ...relationsOf(models),
  ...models.flatMap(({ version }) => version.continues?.relation ?? []),
];

const LEDGER = sql`json_build_object('guardian', guardian, 'entries', entries, 'revision', revision, 'failedAs', failed_as, 'closedAt', closed_at, 'copiedRevision', copied_revision, 'wasServed', was_served)`;

/** The ledger of a table that has vanished reads as empty. */
export function readLedgers(tx: Transaction, models: readonly Model[], existing?: ReadonlySet<string>) {
  return readLedgersOf(tx, withSources(models), existing);
}

export async function readLedgersOf(
  tx: Transaction,
  relations: readonly string[],
  existing?: ReadonlySet<string>,
): Promise<Map<string, Ledger>> {
  const rows = await tx.rows<{ id: string; ledger: Ledger }>(
    `SELECT id, ${LEDGER} AS ledger FROM tidemark.relations WHERE id = ANY($1)`,
    [relations],
  );
  return new Map(rows.map(({ id, ledger }) => [id, existing?.has(id) === false ? { ...ledger, entries: [] } : ledger]));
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
  /** The plan that is making its last copy of one of the tables, or closing its era. */
  readonly heldBy: string | null;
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
    sql`SELECT id, ${LEDGER}, held_by FROM tidemark.relations WHERE ${among([...withSources(locked), ...relationsOf(read)])}`,
    sql`SELECT ${verbatim(NOW_MILLIS)}, CASE WHEN finished_at IS NOT NULL THEN 'finished' WHEN is_paused THEN 'paused' ELSE 'open' END, deployment FROM tidemark.jobs LEFT JOIN tidemark.environments ON name = environment WHERE id = ${literal(jobId)}`,
  );
  const [now, jobState, deploymentId = null] = results[4]?.rows[0] ?? [];
  const rows = results[3]?.rows ?? [];
  const ledgers = new Map(rows.map(([id, ledger]) => [id ?? '', JSON.parse(ledger ?? '') as Ledger]));
  const holders = rows.flatMap(([id, , holder]) =>
    holder && holder !== jobId && relationsOf(locked).includes(id ?? '') ? [holder] : [],
  );
  const [holder] =
    holders.length === 0
      ? []
      : await tx.rows<{ id: string }>(
          'SELECT id FROM tidemark.jobs WHERE id = ANY($1) AND finished_at IS NULL AND NOT is_paused',
          [holders],
        );
  return {
    ledgers,
    now: Number(now),
    jobState: jobState as BatchStart['jobState'],
    deploymentId,
    heldBy: holder?.id ?? null,
  };
}

/** Other jobs' batches wait until the job has switched, ended or paused. */
export async function holdLedgers(tx: Transaction, relations: readonly string[], jobId: string): Promise<void> {
  await lockLedgers(tx, relations);
  await tx.rows('UPDATE tidemark.relations SET held_by = $2 WHERE id = ANY($1)', [relations, jobId]);
}

export function saveEntries(relation: string, entries: readonly Entry[]): Sql {
  return sql`UPDATE tidemark.relations SET entries = ${literal(JSON.stringify(entries))} WHERE ${among([relation])}`;
}

/** After a batch that succeeded. */
export function saveLedger(relation: string, { entries, revision, copiedRevision }: Ledger): Sql {
  return sql`UPDATE tidemark.relations SET entries = ${literal(JSON.stringify(entries))}, revision = ${revision}, copied_revision = ${copiedRevision ?? sql`NULL`}, failed_as = NULL WHERE ${among([relation])}`;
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

/** How prod serves a relation. */
export interface Custody {
  /** Null once it does not. */
  readonly guardian: string | null;
  readonly closedAt?: number;
}

export async function setGuardians(tx: Transaction, custodies: ReadonlyMap<string, Custody>): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.relations SET guardian = next.guardian, closed_at = next."closedAt", was_served = true, held_by = NULL
     FROM json_to_recordset($1) AS next (id text, guardian text, "closedAt" bigint) WHERE next.id = relations.id`,
    [JSON.stringify(Array.from(custodies, ([id, custody]) => ({ id, ...custody })))],
  );
}

/** By relation, when auto-restatement last ran, or else when prod took the model up. */
export async function readRestatedAt(tx: Transaction, models: readonly Model[]): Promise<Map<string, number>> {
  if (models.length === 0) return new Map();
  const rows = await tx.rows<{ id: string; time: number }>(
    'SELECT id, restated_at::float8 AS time FROM tidemark.relations WHERE id = ANY($1) AND restated_at IS NOT NULL',
    [relationsOf(models)],
  );
  return new Map(rows.map(({ id, time }) => [id, time]));
}

export async function setRestatedAt(
  tx: Transaction,
  models: readonly Model[],
  time: number,
  { onlyFirst = false } = {},
): Promise<void> {
  if (models.length === 0) return;
  await tx.rows(
    'UPDATE tidemark.relations SET restated_at = $2 WHERE id = ANY($1) AND (restated_at IS NULL OR NOT $3)',
    [relationsOf(models), time, onlyFirst],
  );
}
