import { PROD } from '../model/environment.ts';
import { NOW_MILLIS } from '../warehouse/catalog.ts';
import { DATA_SCHEMA } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { ENVIRONMENT_RECORDS, type EnvironmentRecord } from './environments.ts';
import { millis } from './jobs.ts';

export interface DeploymentRecord {
  readonly id: string;
  readonly relations: readonly string[];
  /** When it was superseded, its environment expired, or its plan ended unpromoted. Null until then. */
  readonly releasedAt: number | null;
  /** A job that is still open made it, or may have begun its work on it. */
  readonly hasOpenJob: boolean;
  readonly wasProd: boolean;
}

export interface RelationRecord {
  readonly id: string;
  readonly model: string;
  readonly isView: boolean;
  readonly createdAt: number;
  readonly isServed: boolean;
  /** The tables that its ledger says its rows came from. */
  readonly inputs: readonly string[];
}

/** All that we have made, and all that uses it. */
export interface Inventory {
  readonly now: number;
  readonly environments: readonly EnvironmentRecord[];
  /** The latest promotion first. */
  readonly deployments: readonly DeploymentRecord[];
  /** In an order in which they can be dropped: views first, and the newest of them first. */
  readonly relations: readonly RelationRecord[];
  /** The old tables that open plans compare their new ones with. */
  readonly compared: readonly string[];
}

const DEPLOYMENTS = `
  SELECT id, relations, deployments.environment = '${PROD}' AND promoted_at IS NOT NULL AS "wasProd",
         ${millis('CASE WHEN promoted_at IS NULL THEN finished_at ELSE released_at END')} AS "releasedAt",
         finished_at IS NULL OR EXISTS (
           SELECT FROM tidemark.jobs open
           WHERE open.finished_at IS NULL AND open.environment = deployments.environment AND open.created_at <= released_at
         ) AS "hasOpenJob"
  FROM tidemark.deployments JOIN tidemark.jobs USING (id) ORDER BY promoted_at DESC NULLS LAST`;

const RELATIONS = `
  SELECT id, model, is_view AS "isView", ${millis('created_at')} AS "createdAt", guardian IS NOT NULL AS "isServed",
         ARRAY(SELECT DISTINCT jsonb_path_query(entries, '$[*].inputs.*[*]') #>> '{}') AS inputs
  FROM tidemark.relations ORDER BY is_view DESC, to_regclass('${DATA_SCHEMA}.' || quote_ident(id))::oid DESC`;

/** One statement, and so one snapshot even under READ COMMITTED, which a caller that first takes a lock needs. */
export function readInventory(tx: Transaction): Promise<Inventory> {
  const listOf = (query: string) => `(SELECT coalesce(json_agg(listed), '[]') FROM (${query}) AS listed)`;
  return tx.row(
    `SELECT ${NOW_MILLIS} AS now, ${listOf(`${ENVIRONMENT_RECORDS} ORDER BY name`)} AS environments,
            ${listOf(DEPLOYMENTS)} AS deployments, ${listOf(RELATIONS)} AS relations,
            ARRAY(SELECT value FROM tidemark.jobs, json_each_text(request -> 'histories') WHERE finished_at IS NULL) AS compared`,
  );
}
