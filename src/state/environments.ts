import { PROD } from '../model/environment.ts';
import { expiryOf, type Lease, type Retention } from '../model/retention.ts';
import type { Change } from '../plan/plan.ts';
import { toIso } from '../time/instant.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { isoText, millis, readRequest } from './jobs.ts';

export async function readDeploymentId(tx: Transaction, environment: string): Promise<string | null> {
  const [row] = await tx.rows<{ deployment: string }>('SELECT deployment FROM tidemark.environments WHERE name = $1', [
    environment,
  ]);
  return row?.deployment ?? null;
}

export async function moveEnvironment(tx: Transaction, environment: string, planId: string): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.deployments SET released_at = clock_timestamp()
     WHERE id = (SELECT deployment FROM tidemark.environments WHERE name = $1)`,
    [environment],
  );
  // A promotion that changes no model, such as a restatement, leaves the target of a revert as it is.
  await tx.rows(
    `INSERT INTO tidemark.environments VALUES ($1, $2)
     ON CONFLICT (name) DO UPDATE SET deployment = excluded.deployment, invalidated_at = NULL,
       previous = CASE WHEN (SELECT count(DISTINCT versions) FROM tidemark.deployments WHERE id IN (excluded.deployment, environments.deployment)) = 1
                       THEN environments.previous ELSE environments.deployment END`,
    [environment, planId],
  );
  await tx.rows('UPDATE tidemark.jobs SET promoted_at = clock_timestamp(), notice = NULL WHERE id = $1', [planId]);
  const retention = environment === PROD && (await readRequest(tx, planId))?.retention;
  if (retention) await saveRetention(tx, retention);
}

/** For the scheduled janitor, since a worker reads no project. */
export async function saveRetention(tx: Transaction, retention: Retention): Promise<void> {
  await tx.rows('UPDATE tidemark.warehouse SET retention = $1', [JSON.stringify(retention)]);
}

export async function readRetention(tx: Transaction): Promise<Retention | null> {
  return (await tx.row<{ retention: Retention | null }>('SELECT retention FROM tidemark.warehouse')).retention;
}

export interface EnvironmentRecord extends Lease {
  readonly deployment: string;
  /** The latest deployment whose models differ from this one's. */
  readonly previous: string | null;
  readonly isScheduled: boolean;
  readonly openJobs: readonly string[];
}

export const ENVIRONMENT_RECORDS = `
  SELECT name, deployment, previous, is_scheduled AS "isScheduled", request -> 'retention' AS "plannedWith",
         ${millis('promoted_at')} AS "promotedAt", ${millis('invalidated_at')} AS "invalidatedAt",
         ARRAY(SELECT id FROM tidemark.jobs WHERE environment = name AND finished_at IS NULL ORDER BY created_at) AS "openJobs"
  FROM tidemark.environments JOIN tidemark.jobs ON id = deployment`;

export async function readEnvironment(tx: Transaction, name: string): Promise<EnvironmentRecord | undefined> {
  return (await tx.rows<EnvironmentRecord>(`${ENVIRONMENT_RECORDS} WHERE name = $1`, [name]))[0];
}

export function readEnvironments(tx: Transaction): Promise<EnvironmentRecord[]> {
  return tx.rows(`${ENVIRONMENT_RECORDS} ORDER BY name`);
}

export async function setScheduled(tx: Transaction, name: string, isScheduled: boolean): Promise<void> {
  await tx.rows('UPDATE tidemark.environments SET is_scheduled = $2 WHERE name = $1', [name, isScheduled]);
}

export async function markInvalid(tx: Transaction, name: string): Promise<void> {
  await tx.rows('UPDATE tidemark.environments SET invalidated_at = coalesce(invalidated_at, now()) WHERE name = $1', [
    name,
  ]);
}

/** Its promotions stay in the history. The time to live of its tables counts from `expiredAt`. */
export async function deleteEnvironment(tx: Transaction, name: string, expiredAt: number): Promise<void> {
  await tx.rows(
    `WITH deleted AS (DELETE FROM tidemark.environments WHERE name = $1 RETURNING deployment)
     UPDATE tidemark.deployments SET released_at = $2 FROM deleted WHERE id = deployment`,
    [name, new Date(expiredAt).toISOString()],
  );
}

export interface EnvironmentSummary {
  readonly name: string;
  readonly planId: string;
  readonly promotedAt: string;
  readonly models: number;
  readonly views: number;
  /** From then on the janitor deletes it. Null for prod and for one that is pinned. */
  readonly expiresAt: string | null;
}

export async function listEnvironments(tx: Transaction, retention: Retention): Promise<EnvironmentSummary[]> {
  const expiries = new Map((await readEnvironments(tx)).map((record) => [record.name, expiryOf(record, retention)]));
  const rows = await tx.rows<Omit<EnvironmentSummary, 'expiresAt'>>(
    `SELECT name, deployment AS "planId", ${isoText('promoted_at')} AS "promotedAt",
            (SELECT count(DISTINCT model)::int FROM unnest(deployments.relations) AS id JOIN tidemark.relations USING (id)) AS models,
            cardinality(published) AS views
     FROM tidemark.environments
     JOIN tidemark.deployments ON deployments.id = deployment
     JOIN tidemark.jobs ON jobs.id = deployment
     ORDER BY name <> 'prod', name`,
  );
  return rows.map((row) => {
    const expiry = expiries.get(row.name);
    return { ...row, expiresAt: expiry === undefined ? null : toIso(expiry - (expiry % 1000)) };
  });
}

export interface Promotion {
  readonly planId: string;
  readonly promotedAt: string;
  readonly requestedBy: string;
  /** Null when the plan needed no approval. */
  readonly approvedBy: string | null;
  readonly comment: string | null;
  readonly changes: readonly Change[];
}

/** Newest first. */
export function listPromotions(tx: Transaction, environment: string, limit: number): Promise<Promotion[]> {
  return tx.rows(
    `SELECT id AS "planId", ${isoText('promoted_at')} AS "promotedAt", requested_by AS "requestedBy",
            decided_by AS "approvedBy", comment, summary -> 'changes' AS changes
     FROM tidemark.jobs WHERE environment = $1 AND promoted_at IS NOT NULL ORDER BY promoted_at DESC LIMIT $2`,
    [environment, limit],
  );
}

/** By relation, the first plan whose promotion had the environment serve it. */
export async function readFirstServed(
  tx: Transaction,
  environment: string,
  relations: readonly string[],
): Promise<Map<string, string>> {
  const rows = await tx.rows<{ relation: string; id: string }>(
    `SELECT DISTINCT ON (relation) relation, id
     FROM unnest($2::text[]) AS relation, tidemark.deployments JOIN tidemark.jobs USING (id, environment)
     WHERE environment = $1 AND promoted_at IS NOT NULL AND relation = ANY(relations) ORDER BY relation, promoted_at`,
    [environment, relations],
  );
  return new Map(rows.map(({ relation, id }) => [relation, id]));
}

export async function isInAnyEnvironment(tx: Transaction, relation: string): Promise<boolean> {
  const found = await tx.rows(
    'SELECT FROM tidemark.environments JOIN tidemark.deployments ON id = deployment WHERE $1 = ANY(relations)',
    [relation],
  );
  return found.length > 0;
}
