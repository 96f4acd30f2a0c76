import { groupBy } from '../groups.ts';
import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { readDeployment } from './deployments.ts';

/** By name, the last graph of prod that had each of these models, if it is still on record. */
export async function readFormerGraphs(tx: Transaction, names: readonly string[]): Promise<Map<string, Graph>> {
  const rows = await tx.rows<{ model: string; id: string }>(
    `SELECT DISTINCT ON (model) model, deployments.id
     FROM tidemark.relations AS own
     JOIN (tidemark.deployments JOIN tidemark.jobs USING (id, environment)) ON own.id = ANY(deployments.relations)
     JOIN tidemark.versions AS version ON version.id = ANY(deployments.versions) AND body ->> 'relation' = own.id
     WHERE model = ANY($2) AND was_served AND NOT is_view AND environment = $1 AND promoted_at IS NOT NULL
       AND body ->> 'role' IS DISTINCT FROM 'retired'
     ORDER BY model, promoted_at DESC`,
    [PROD, names],
  );
  const graphs = new Map<string, Graph>();
  for (const [id, group] of groupBy(rows, (row) => row.id)) {
    const { graph } = await readDeployment(tx, id);
    for (const { model } of group) graphs.set(model, graph);
  }
  return graphs;
}
