import { TidemarkError } from '../errors.ts';
import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { nodeId, type Model } from '../model/model.ts';
import { forecast, intervalsIn, mayWrite, neededForSwitch, type Forecast, type Stage } from '../plan/forecast.ts';
import { refillsBefore } from '../plan/refills.ts';
import { findPairings } from '../plan/reuse.ts';
import { scopeTest, servedGraph } from '../plan/scope.ts';
import { stepsOf } from '../plan/steps.ts';
import { ledgerOf, type Situation } from '../plan/ledger.ts';
import { hasWork, staleModels } from '../plan/work.ts';
import { consultSensors } from '../sensors/consult.ts';
import { readHolds } from '../sensors/holds.ts';
import { readDeploymentId } from '../state/environments.ts';
import { noteFailure, readLedgers } from '../state/ledgers.ts';
import { announceSteps } from '../state/progress.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { findViewChanges } from '../warehouse/view-switch.ts';
import { recordAutoRestatements, restatesItself } from './auto-restatement.ts';
import type { Agenda, AgendaRequest } from './contract.ts';
import { createRelations } from './create-relations.ts';
import { hasAfterAll, runHooks } from './hooks.ts';
import { recordUpset } from './refill.ts';
import type { Job, Workplace } from './store.ts';

/** Makes what is missing, and lists what is left to do in a stage. It gives nothing for a plan that is superseded. */
export async function prepareAgenda(
  workplace: Workplace,
  { stage, failed: failedBefore }: AgendaRequest,
): Promise<Agenda | null> {
  const { database, store, job } = workplace;
  const currentId = await database.read((tx) => readDeploymentId(tx, job.outlook.environment));
  if (stage !== 'run' && currentId !== job.basedOn) return null;
  const current = currentId === null ? undefined : await store.deployments.get(currentId);
  const deployment = stage === 'run' ? current : await store.deployments.get(job.id);
  if (!deployment) throw new TidemarkError(`There is no environment ${job.outlook.environment}.`);
  await runHooks(workplace, deployment, 'before_all');

  const { graph } = deployment;
  const failed = new Set([
    ...failedBefore.flatMap((id) => graph.node(id) ?? []),
    ...(await createRelations(workplace, graph)),
    ...(await consultSensors(workplace, graph, async (tx) =>
      workInStage(job, stage, { ...(await readSituation(tx, job, graph)), holds: undefined }),
    )),
  ]);
  const blocked = graph.withDescendants(failed);
  return database.transaction(async (tx) => {
    const served = stage === 'run' ? undefined : servedGraph(current, job);
    const survey = async () => {
      const situation = await readSituation(tx, job, graph, served);
      return { situation, work: workInStage(job, stage, situation, served).filter(({ model }) => !blocked.has(model)) };
    };
    if (stage === 'run' && graph.models.some(restatesItself))
      await recordAutoRestatements(tx, job, await readSituation(tx, job, graph));
    const first = await survey();
    const refills = job.isEmptyBackfill ? undefined : refillsBefore(first.work, first.situation);
    const isForProd = job.outlook.environment === PROD && stage !== 'build';
    const { situation, work } = (await recordUpset(tx, { refills }, first.situation, isForProd))
      ? await survey()
      : first;
    await noteFailure(
      tx,
      work.map(({ model }) => model).filter((model) => ledgerOf(situation.ledgers, model).failedAs),
      null,
    );
    await announceSteps(tx, job.id, new Map(work.map((item) => [nodeId(item.model), countBatchWork(item)])));
    return {
      deploymentId: deployment.id,
      steps: stepsOf(graph, work),
      failed: [...new Set([...failedBefore, ...Array.from(failed, nodeId)])],
      needsComparison: stage !== 'run' && findPairings(situation, job).length > 0,
      hasAfterAll: stage === 'run' && hasAfterAll(deployment),
      needsRepair: stage === 'run' && (await findViewChanges(tx, deployment, deployment)).length > 0,
    };
  });
}

export async function readSituation(tx: Transaction, job: Job, graph: Graph, served?: Graph): Promise<Situation> {
  const ledgers = await readLedgers(tx, [...graph.nodes, ...(served?.nodes ?? [])]);
  return { graph, outlook: job.outlook, ledgers, holds: await readHolds(tx, job, graph) };
}

export function workInStage(job: Job, stage: Stage, situation: Situation, served?: Graph): Forecast[] {
  const [isInScope, isChosen] = [scopeTest(job, situation), chooser(job, stage, situation)];
  const writes = (model: Model) => isInScope(model) && isChosen(model) && mayWrite(model, stage, situation);
  return forecast(situation, writes, served).filter(hasWork);
}

function chooser({ refresh }: Job, stage: Stage, situation: Situation): (model: Model) => boolean {
  if (stage === 'catch_up') {
    const needed = neededForSwitch(situation);
    return (model) => needed.has(model);
  }
  if (stage === 'build' || !refresh) return () => true;
  const { graph } = situation;
  const chosen = graph.withAncestors([...staleModels(situation), ...refresh.flatMap((name) => graph.find(name) ?? [])]);
  return (model) => chosen.has(model);
}

/** A copy, and running missing checks, each count as one more interval. */
function countBatchWork({ model, gaps, unchecked, restart }: Forecast): number {
  return intervalsIn(model, gaps) + Math.min(1, unchecked.length) + (restart ? 1 : 0);
}
