import { required } from '../errors.ts';
import type { Categorization } from '../model/categorization.ts';
import type { Definition } from '../model/definition.ts';
import { PROD, type Deployment, type SuffixTarget } from '../model/environment.ts';
import { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import type { Version } from '../model/model.ts';
import { memoriesOf, type ForwardMemory } from '../plan/forward.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { CONTENT_LOCK, shareTopic } from './schema.ts';

interface DeploymentRow {
  environment: string;
  published: string[];
  suffixTarget: SuffixTarget;
  registerComments: boolean;
  isFloating: boolean;
  hooks: Deployment['hooks'] | null;
  versions: Version[] | null;
}

export function definitionsOf(deployment: Deployment | undefined): Map<string, Definition> {
  return new Map(deployment?.graph.nodes.map(({ version, definition }) => [version.definitionId, definition]));
}

/** Definitions that the caller already has, by id, are not fetched again. */
export async function readDeployment(
  tx: Transaction,
  id: string,
  known: ReadonlyMap<string, Definition> = new Map(),
): Promise<Deployment> {
  const { versions, published, hooks, ...settings } = await tx.row<DeploymentRow>(
    `SELECT environment, to_json(published) AS published, suffix_target AS "suffixTarget", register_comments AS "registerComments", is_floating AS "isFloating", hooks,
            (SELECT json_agg(body ORDER BY position) FROM unnest(versions) WITH ORDINALITY AS listed (id, position) JOIN tidemark.versions USING (id)) AS versions
     FROM tidemark.deployments WHERE id = $1`,
    [id],
  );
  const unknown = (versions ?? [])
    .map(({ definitionId }) => definitionId)
    .filter((definitionId) => !known.has(definitionId));
  const rows =
    unknown.length === 0
      ? []
      : await tx.rows<{ id: string; body: Definition }>(
          'SELECT id, body FROM tidemark.definitions WHERE id = ANY($1)',
          [unknown],
        );
  const fetched = new Map(rows.map((row) => [row.id, row.body]));
  const models = (versions ?? []).map((version) => {
    const definition = required(known.get(version.definitionId) ?? fetched.get(version.definitionId), 'definition');
    return { name: definition.name, definition, version };
  });
  return { id, ...settings, hooks: hooks ?? undefined, published: new Set(published), graph: new Graph(models) };
}

/** The users' functions that the open plans for prod call, but for one plan. */
export async function readFunctionsAwaited(tx: Transaction, exceptPlan: string): Promise<string[]> {
  const rows = await tx.rows<{ name: string }>(
    `SELECT DISTINCT called ->> 0 AS name
     FROM tidemark.jobs JOIN tidemark.deployments USING (id, environment), unnest(deployments.versions) AS listed (id)
     JOIN tidemark.versions USING (id), json_array_elements(body #> '{surroundings,functions}') AS called
     WHERE finished_at IS NULL AND promoted_at IS NULL AND environment = $1 AND jobs.id <> $2`,
    [PROD, exceptPlan],
  );
  return rows.map(({ name }) => name);
}

/** What people have said of the changes that environments have deployed. */
export interface Memories {
  readonly categorizations: readonly Categorization[];
  readonly forwardChanges: readonly ForwardMemory[];
}

/** Those of every environment, the latest promotion's first. */
export async function readMemories(tx: Transaction): Promise<Memories> {
  const rows = await tx.rows<Memories>(
    `SELECT categorizations, forward_changes AS "forwardChanges" FROM tidemark.environments
     JOIN tidemark.deployments ON deployments.id = deployment JOIN tidemark.jobs ON jobs.id = deployment
     ORDER BY promoted_at DESC`,
  );
  return {
    categorizations: rows.flatMap(({ categorizations }) => categorizations),
    forwardChanges: rows.flatMap(({ forwardChanges }) => forwardChanges),
  };
}

export async function saveDeployment(tx: Transaction, deployment: Deployment): Promise<void> {
  const { id, environment, graph, published, suffixTarget, registerComments, isFloating = false } = deployment;
  await tx.rows(
    `INSERT INTO tidemark.deployments (id, versions, relations, environment, published, categorizations, forward_changes, is_floating, suffix_target, register_comments, hooks)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
    [
      id,
      ...(await saveGraph(tx, graph)),
      environment,
      [...published],
      JSON.stringify(graph.models.flatMap(({ version }) => version.categorization ?? [])),
      JSON.stringify(environment === PROD ? [] : memoriesOf(graph)),
      isFloating,
      suffixTarget,
      registerComments,
      deployment.hooks && JSON.stringify(deployment.hooks),
    ],
  );
}

/** Changes whenever the deployment is settled. */
export async function readStamp(tx: Transaction, id: string): Promise<string | undefined> {
  return (await tx.rows<{ xmin: string }>('SELECT xmin::text FROM tidemark.deployments WHERE id = $1', [id]))[0]?.xmin;
}

export async function settleDeployment(tx: Transaction, id: string, graph: Graph, isFinal = false): Promise<void> {
  await tx.rows('UPDATE tidemark.deployments SET versions = $2, relations = $3, is_floating = $4 WHERE id = $1', [
    id,
    ...(await saveGraph(tx, graph)),
    !isFinal,
  ]);
}

async function saveGraph(tx: Transaction, { nodes }: Graph): Promise<[versions: string[], relations: string[]]> {
  const versions = new Map(nodes.map(({ version }) => [hashOf(version), version]));
  await shareTopic(tx, CONTENT_LOCK);
  await saveBodies(
    tx,
    'definitions',
    new Map(nodes.map(({ definition, version }) => [version.definitionId, definition])),
  );
  await saveBodies(tx, 'versions', versions);
  return [[...versions.keys()], nodes.map(({ version }) => version.relation)];
}

async function saveBodies(
  tx: Transaction,
  table: 'definitions' | 'versions',
  bodies: ReadonlyMap<string, unknown>,
): Promise<void> {
  const stored = await tx.rows<{ id: string }>(`SELECT id FROM tidemark.${table} WHERE id = ANY($1)`, [
    [...bodies.keys()],
  ]);
  const isStored = new Set(stored.map(({ id }) => id));
  // Sorted, so that two plans that store the same bodies cannot deadlock.
  const ids = [...bodies.keys()].filter((id) => !isStored.has(id)).sort();
  if (ids.length === 0) return;
  await tx.rows(
    `INSERT INTO tidemark.${table} (id, body) SELECT * FROM ROWS FROM (unnest($1::text[]), json_array_elements($2)) ON CONFLICT DO NOTHING`,
    [ids, JSON.stringify(ids.map((id) => bodies.get(id)))],
  );
}
