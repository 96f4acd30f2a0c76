import type { Change } from '../plan/plan.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { isoText } from './jobs.ts';

export async function readDeploymentId(tx: Transaction, environment: string): Promise<string | null> {
  const [row] = await tx.rows<{ deployment: string }>('SELECT deployment FROM tidemark.environments WHERE name = $1', [
    environment,
  ]);
  return row?.deployment ?? null;
}

export async function moveEnvironment(tx: Transaction, environment: string, planId: string): Promise<void> {
  await tx.rows(
    'INSERT INTO tidemark.environments VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET deployment = excluded.deployment',
    [environment, planId],
  );
  await tx.rows('UPDATE tidemark.jobs SET promoted_at = clock_timestamp(), notice = NULL WHERE id = $1', [planId]);
}

export interface EnvironmentSummary {
  readonly name: string;
  readonly planId: string;
  readonly promotedAt: string;
  readonly models: number;
  readonly views: number;
}

export function listEnvironments(tx: Transaction): Promise<EnvironmentSummary[]> {
  return tx.rows(
    `SELECT name, deployment AS "planId", ${isoText('promoted_at')} AS "promotedAt",
            cardinality(versions) AS models, cardinality(published) AS views
     FROM tidemark.environments
     JOIN tidemark.deployments ON deployments.id = deployment
     JOIN tidemark.jobs ON jobs.id = deployment
     ORDER BY name <> 'prod', name`,
  );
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
