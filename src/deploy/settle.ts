import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isTimeRange } from '../model/model.ts';
import { forwardedIn, settleBoundaries } from '../plan/settlement.ts';
import { sql } from '../sql/text.ts';
import { settleDeployment } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { holdLedgers, readLedgers, relationsOf } from '../state/ledgers.ts';
import { lockTopic } from '../state/schema.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Workplace } from './store.ts';

/**
 * The first step of each try at a promotion to prod. It sets the boundaries that were left to it, and makes prod's runs
 * wait wherever an era is to close or a table is continued from a copy, so that this try is the last. A
 * promotion that is outpaced by those runs holds every table that it replaces.
 */
export async function settle({ database, store, job }: Workplace, isOutpaced: boolean): Promise<void> {
  if (job.outlook.environment !== PROD || !job.basedOn) return;
  const [target, prod] = [await store.deployments.get(job.id), await store.deployments.get(job.basedOn)];
  const sources = target.graph.nodes.flatMap(({ version: { relation, continues } }) =>
    continues && !prod.graph.withRelation(relation) ? [continues.relation] : [],
  );
  const replaced = isOutpaced
    ? relationsOf(prod.graph.nodes).filter((relation) => !target.graph.withRelation(relation))
    : [];
  if (!target.isFloating && sources.length + replaced.length === 0) return;
  await database.transaction(async (tx) => {
    await lockTopic(tx, `environment ${PROD}`);
    if ((await readDeploymentId(tx, PROD)) !== prod.id) return;
    await tx.run(sql`SET LOCAL lock_timeout = '3s'`);
    await holdLedgers(tx, [...sources, ...replaced, ...closingTables(target, prod)], job.id);
    if (target.isFloating) await settleDeployment(tx, job.id, await settled(tx, target, prod));
  });
}

/** Prod's tables whose eras end wherever they have got to. */
function closingTables(target: Deployment, prod: Deployment): string[] {
  if (!target.isFloating) return [];
  const undated = forwardedIn(target.graph, prod.graph).filter(
    ({ version }) => version.forward?.effectiveFrom === undefined,
  );
  return relationsOf(undated.flatMap(({ name }) => prod.graph.node(name) ?? []).filter(isTimeRange));
}

async function settled(tx: Transaction, target: Deployment, prod: Deployment): Promise<Graph> {
  return settleBoundaries(target.graph, prod.graph, prod.id, await readLedgers(tx, prod.graph.nodes));
}

/**
 * Whether prod has written past a boundary all the same, as it may while the plan is paused. A switch would then give
 * another logic to intervals that readers have seen.
 */
export async function isOvertaken(tx: Transaction, target: Deployment, prod?: Deployment): Promise<boolean> {
  if (!target.isFloating || !prod) return false;
  const { nodes } = await settled(tx, target, prod);
  return relationsOf(nodes).some((relation) => !target.graph.withRelation(relation));
}
