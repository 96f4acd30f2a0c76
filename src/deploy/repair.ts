import { required } from '../errors.ts';
import { nodeId, type Model } from '../model/model.ts';
import { shownBy } from '../plan/shortfalls.ts';
import { ledgerOf } from '../plan/ledger.ts';
import { readDeploymentId } from '../state/environments.ts';
import { readLedgers } from '../state/ledgers.ts';
import { lockTopic } from '../state/schema.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import { switchViews } from '../warehouse/view-locks.ts';
import { findViewChanges, planSwitches } from '../warehouse/view-switch.ts';
import { runVirtualUpdates } from './hooks.ts';
import type { Workplace } from './store.ts';

/** Publishes again the views that a DROP … CASCADE took, where what is behind them is whole and has passed its checks. */
export async function repairViews({ database, store, job }: Workplace, failed: readonly string[]): Promise<void> {
  const { environment } = job.outlook;
  const deployment = await store.deployments.get(
    required(await database.read((tx) => readDeploymentId(tx, environment)), 'environment'),
  );
  const { graph } = deployment;
  await database.transaction(async (tx) => {
    await lockTopic(tx, `environment ${environment}`);
    // A promotion since then has published everything.
    if ((await readDeploymentId(tx, environment)) !== deployment.id) return;
    const existing = await readOwnRelations(tx);
    const ledgers = await readLedgers(tx, graph.nodes, existing);
    const isSound = (model: Model) =>
      (ledgerOf(ledgers, model).entries.length > 0 || model.version.role === 'open') && !failed.includes(nodeId(model));
    const lost = (await findViewChanges(tx, deployment, deployment)).filter(
      ({ after }) => after && existing.has(after.version.relation) && shownBy(after, graph).every(isSound),
    );
    const switches = await planSwitches(tx, lost, deployment);
    await switchViews(tx, switches);
    await runVirtualUpdates(tx, switches, deployment, job);
  });
}
