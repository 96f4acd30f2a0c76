import { required } from '../errors.ts';
import { readEnvironment } from '../state/environments.ts';
import { createJob, readJob } from '../state/jobs.ts';
import { readWarehouseState } from '../state/schema.ts';
import { workflowIdOf } from '../temporal/names.ts';
import { MINUTE } from '../time/unit.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import type { Database } from '../warehouse/database.ts';
import { NotYet } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { findViewChanges } from '../warehouse/view-switch.ts';
import type { Deployment } from '../model/environment.ts';
import { readSituation, workInStage } from './agenda.ts';
import { findAutoRestatements } from './auto-restatement.ts';
import type { Tick } from './contract.ts';
import { isWhole } from './create-relations.ts';
import type { Job, Store } from './store.ts';

/** Stores the run for a tick, and gives the id for its workflow. With nothing to do, it leaves no trace. */
export async function openScheduledRun(
  database: Database,
  store: Store,
  { environment, runId, firedAt }: Tick,
): Promise<string | null> {
  const { state, record, isOpen } = await database.read(async (tx) => ({
    state: await readWarehouseState(tx),
    record: await readEnvironment(tx, environment),
    isOpen: (await readJob(tx, runId)) !== undefined,
  }));
  const workflowId = workflowIdOf(required(state.id, 'warehouse id'), runId);
  // An earlier attempt committed and never reported back.
  if (isOpen) return workflowId;
  if (record?.invalidatedAt !== null) return null;
  // Otherwise a clock that is a moment behind would find nothing due until the next tick.
  if (state.now < firedAt - (firedAt % MINUTE)) throw new NotYet("Waiting for the database's clock to reach the tick.");

  const deployment = await store.deployments.get(record.deployment);
  const outlook = { environment, executionTime: state.now, isAhead: false, ignoreCron: false };
  const request = { type: 'run', outlook } as const;
  return database.transaction(async (tx) => {
    if (!(await needsRun(tx, { id: runId, ...request }, deployment))) return null;
    await createJob(tx, runId, request, 'schedule');
    return workflowId;
  });
}

async function needsRun(tx: Transaction, job: Job, deployment: Deployment): Promise<boolean> {
  const { graph } = deployment;
  const existing = await readOwnRelations(tx);
  const situation = await readSituation(tx, job, graph);
  return (
    !isWhole(graph, existing) ||
    workInStage(job, 'run', situation).length > 0 ||
    (await findAutoRestatements(tx, job, situation)).size > 0 ||
    (await findViewChanges(tx, deployment, deployment)).length > 0
  );
}
