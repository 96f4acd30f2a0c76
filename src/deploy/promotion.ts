import { setTimeout as sleep } from 'node:timers/promises';
import { TidemarkError } from '../errors.ts';
import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isView, type Model } from '../model/model.ts';
import { servedGraph } from '../plan/scope.ts';
import { shortfalls } from '../plan/shortfalls.ts';
import { sql } from '../sql/text.ts';
import { settleDeployment } from '../state/deployments.ts';
import { moveEnvironment, readDeploymentId } from '../state/environments.ts';
import { readJob, setNotice } from '../state/jobs.ts';
import { lockLedgers, readLedgers, relationsOf, setGuardians, setRestatedAt, type Custody } from '../state/ledgers.ts';
import { lockTopic } from '../state/schema.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import { hasCode, LOCK_NOT_AVAILABLE, NotYet } from '../warehouse/errors.ts';
import { addIndexes, dropIndexes } from '../warehouse/indexes.ts';
import { findOldReaders, type OldReader } from '../warehouse/snapshots.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { switchViews, ViewBusy } from '../warehouse/view-locks.ts';
import { findViewChanges, planSwitches } from '../warehouse/view-switch.ts';
import { listSome } from '../words.ts';
import { readSituation, workInStage } from './agenda.ts';
import { restatesItself } from './auto-restatement.ts';
import { hasComparisonsLeft, readReuse } from './compare.ts';
import type { SwitchResult } from './contract.ts';
import { isWhole } from './create-relations.ts';
import { hasAfterAll, runHeldBack, runVirtualUpdates } from './hooks.ts';
import { handOver } from './refill.ts';
import { isOvertaken, settle } from './settle.ts';
import type { Workplace } from './store.ts';

interface Promotion extends Workplace {
  readonly target: Deployment;
  readonly current?: Deployment;
  /** The tables that this environment has not served before. */
  readonly newTables: readonly Model[];
}

type Attempt = SwitchResult | { readonly state: 'old readers'; readonly readers: readonly OldReader[] };

/** After these, Temporal retries, and the worker's slot is free meanwhile. */
const ATTEMPTS = 12;

/** Switches an environment to a plan's deployment, if it is ready. */
export async function promote(workplace: Workplace, isOutpaced: boolean): Promise<SwitchResult> {
  try {
    await settle(workplace, isOutpaced);
    return await switchWhenFree(workplace);
  } catch (error) {
    if (!hasCode(error, LOCK_NOT_AVAILABLE)) throw error;
    throw new NotYet('Waiting for a batch that is writing one of the tables to commit.');
  }
}

async function switchWhenFree(workplace: Workplace): Promise<SwitchResult> {
  const { database, store, job, signal } = workplace;
  const target = await store.deployments.get(job.id);
  const current = job.basedOn ? await store.deployments.get(job.basedOn) : undefined;
  const isNew = ({ name, version }: Model) =>
    current?.graph.node(name)?.version.relation !== version.relation && version.role !== 'retired';
  const promotion = {
    ...workplace,
    target,
    current,
    newTables: target.graph.nodes.filter((model) => !isView(model) && isNew(model)),
  };

  let [checksReaders, busyView] = [true, undefined as string | undefined];
  for (let attempt = 1; ; attempt++) {
    try {
      const result = await database.transaction((tx) => trySwitch(tx, promotion, checksReaders, busyView));
      if (result.state === 'switched' && target.environment === PROD && current)
        await dropIndexes(database, current.graph, target.graph);
      if (result.state !== 'old readers') return result;
      if (!(await outlast(promotion, result.readers))) return { state: 'paused' };
      checksReaders = false;
    } catch (error) {
      if (!(error instanceof ViewBusy) || attempt >= ATTEMPTS) throw error;
      busyView = error.view;
      await database.transaction((tx) => setNotice(tx, job.id, error.message));
      // The readers that queued behind the attempt get their turn.
      await sleep(Math.min(1500, 200 * attempt), undefined, { signal });
    }
  }
}

/** One transaction: the views, the environment and the right to write each table change together. */
async function trySwitch(
  tx: Transaction,
  promotion: Promotion,
  checksReaders: boolean,
  busyView?: string,
): Promise<Attempt> {
  const { job, target, current, newTables } = promotion;
  const { environment, graph } = target;
  await lockTopic(tx, `environment ${environment}`);
  const record = await readJob(tx, job.id);
  // An earlier attempt may have committed and never reported back.
  if (record?.promotedAt) return { state: 'switched', hasGapsLeft: true };
  if ((await readDeploymentId(tx, environment)) !== job.basedOn) return { state: 'superseded' };
  if (record?.paused) return { state: 'paused' };

  const served = servedGraph(current, job);
  const guardians = environment === PROD ? await changedGuardians(tx, graph, served) : new Map<string, Custody>();
  await tx.run(sql`SET LOCAL lock_timeout = '3s'`);
  await lockLedgers(tx, [...guardians.keys()]);
  if (await isOvertaken(tx, target, current)) return { state: 'behind' };

  const existing = await readOwnRelations(tx);
  const situation = await readSituation(tx, job, graph, served);
  if (!isWhole(graph, existing) || workInStage(job, 'catch_up', situation, served).length > 0)
    return { state: 'behind' };
  const reuse = await readReuse(tx, job, situation);
  if (hasComparisonsLeft(reuse)) return { state: 'behind' };
  const lacking = shortfalls(target, situation, served, job);
  if (lacking.length > 0)
    throw new TidemarkError(['Nothing was promoted, because readers would lose rows:', ...lacking].join('\n  '));

  const switches = await planSwitches(tx, await findViewChanges(tx, current, target), target);
  const movesReaders = switches.some(
    ({ exists, change: { before, after } }) => exists && after && before?.version.relation !== after.version.relation,
  );
  const readers = checksReaders && movesReaders ? await findOldReaders(tx, relationsOf(newTables)) : [];
  if (readers.length > 0) return { state: 'old readers', readers };

  await addIndexes(
    tx,
    graph.nodes.filter((model) => environment === PROD || !situation.ledgers.get(model.version.relation)?.guardian),
  );
  // A cancellation that has been recorded wins, even over a worker that never heard of it.
  if ((await readJob(tx, job.id, { lock: true }))?.phase !== 'promoting')
    throw new TidemarkError('The plan ended before it could be promoted.');
  const isStale = await handOver(tx, reuse, job.restatement);
  await setGuardians(tx, guardians);
  if (environment === PROD)
    await setRestatedAt(tx, graph.models.filter(restatesItself), job.outlook.executionTime, { onlyFirst: true });
  if (target.isFloating) await settleDeployment(tx, job.id, graph, true);
  await moveEnvironment(tx, environment, job.id);
  const hasGapsLeft =
    (environment === PROD || isStale) && workInStage(job, 'run', await readSituation(tx, job, graph)).length > 0;
  await runHeldBack(tx, target, job);
  // Last, so that the commit follows the locks at once.
  await switchViews(tx, switches, busyView);
  await runVirtualUpdates(tx, switches, target, job);
  return { state: 'switched', hasGapsLeft, hasAfterAll: hasAfterAll(target) };
}

/** The relations that prod takes up, gives up or writes differently, each with its new guardian. */
async function changedGuardians(
  tx: Transaction,
  target: Graph,
  served: Graph | undefined,
): Promise<Map<string, Custody>> {
  const ledgers = await readLedgers(tx, target.nodes);
  const custodies = new Map<string, Custody>();
  for (const relation of relationsOf(served?.nodes ?? []))
    if (!target.withRelation(relation)) custodies.set(relation, { guardian: null });
  for (const node of target.nodes) {
    const { relation, until: closedAt } = node.version;
    const [guardian, ledger] = [target.writerId(node), ledgers.get(relation)];
    if (ledger?.guardian !== guardian || (ledger.closedAt ?? undefined) !== closedAt)
      custodies.set(relation, { guardian, closedAt });
  }
  return custodies;
}

/** Waits for these transactions only: any that begin later see the new tables whole. Gives up if the plan is paused. */
async function outlast(
  { database, job, signal, newTables }: Promotion,
  readers: readonly OldReader[],
): Promise<boolean> {
  const deadline = Date.now() + (job.snapshotTimeout ?? 0);
  const awaited = new Set(readers.map(({ transaction }) => transaction));
  for (let pause = 10; ; pause = Math.min(250, pause * 2)) {
    await sleep(pause, undefined, { signal });
    const { names, isPaused } = await database.transaction(async (tx) => {
      const left = (await findOldReaders(tx, relationsOf(newTables))).filter(({ transaction }) =>
        awaited.has(transaction),
      );
      const listed = listSome(left.map(({ description }) => description));
      if (listed && pause >= 250)
        await setNotice(tx, job.id, `Waiting for ${listed}, whose snapshot is older than the new tables.`);
      return { names: listed, isPaused: (await readJob(tx, job.id))?.paused };
    });
    if (!names || isPaused) return !isPaused;
    if (Date.now() > deadline) {
      throw new TidemarkError(
        `Nothing was promoted, because ${names} holds a snapshot in which the new tables are empty. End it, or raise promotion.snapshot_timeout, and plan again: what was built is kept.`,
      );
    }
  }
}
