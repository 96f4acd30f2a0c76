import type { DeploymentRecord, Inventory, RelationRecord } from '../state/inventory.ts';

const isActive = ({ releasedAt, hasOpenJob }: DeploymentRecord) => releasedAt === null || hasOpenJob;

/** Those of environments and open jobs, the rollback targets, and those of plans that ended lately. */
function retainedDeployments({ now, environments, deployments }: Inventory, ttl: number): DeploymentRecord[] {
  const previous = new Set(environments.map((environment) => environment.previous));
  return deployments.filter(
    (deployment) => isActive(deployment) || previous.has(deployment.id) || (deployment.releasedAt ?? now) + ttl > now,
  );
}

/** A view holds no rows and blocks DDL on its sources, so it has no time to live: a rollback makes it again. */
export function unusedRelations(inventory: Inventory, ttl: number): RelationRecord[] {
  const { now, deployments, relations, compared } = inventory;
  const active = new Set(deployments.filter(isActive).flatMap((deployment) => deployment.relations));
  const retained = new Set(retainedDeployments(inventory, ttl).flatMap((deployment) => deployment.relations));
  const used = relations.filter(({ id, isView, isServed, createdAt }) =>
    isView ? active.has(id) : isServed || retained.has(id) || createdAt + ttl > now,
  );
  const needed = new Set([...compared, ...used.flatMap(({ id, inputs }) => [id, ...inputs])]);
  return relations.filter(({ id }) => !needed.has(id));
}

/** For each table that prod has served, the deployment in which it last did. */
export function lastServedIn({ deployments, relations }: Inventory): Map<string, string> {
  const tables = new Set(relations.filter(({ isView }) => !isView).map(({ id }) => id));
  const found = new Map<string, string>();
  for (const { id, relations: served } of deployments.filter(({ wasProd }) => wasProd))
    for (const table of served) if (tables.has(table) && !found.has(table)) found.set(table, id);
  return found;
}

/** While a table that prod served remains, so does the deployment that tells what it holds. */
export function unusedDeployments(inventory: Inventory, ttl: number): string[] {
  const needed = new Set([
    ...retainedDeployments(inventory, ttl).map(({ id }) => id),
    ...lastServedIn(inventory).values(),
  ]);
  return inventory.deployments.map(({ id }) => id).filter((id) => !needed.has(id));
}

/** As it will be once these environments, each with the time at which it expired, are deleted. */
export function withoutEnvironments(inventory: Inventory, expiries: ReadonlyMap<string, number>): Inventory {
  const releases = new Map(inventory.environments.map(({ name, deployment }) => [deployment, expiries.get(name)]));
  return {
    ...inventory,
    environments: inventory.environments.filter(({ name }) => !expiries.has(name)),
    deployments: inventory.deployments.map((item) => ({
      ...item,
      releasedAt: releases.get(item.id) ?? item.releasedAt,
    })),
  };
}
