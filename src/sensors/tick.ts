import { CodeFailed, type Runner } from '../assets/runner.ts';
import { readSituation, workInStage } from '../deploy/agenda.ts';
import { recordUpset } from '../deploy/refill.ts';
import type { Job, Store } from '../deploy/store.ts';
import { required } from '../errors.ts';
import type { SensorCode } from '../model/code.ts';
import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, type Model } from '../model/model.ts';
import { sensorsOf } from '../model/sensors.ts';
import { notifyChoreFailure } from '../notify/chores.ts';
import { readEnvironment } from '../state/environments.ts';
import { createJob, readJob } from '../state/jobs.ts';
import { lockLedgers, readLedgers, relationsOf, saveEntries } from '../state/ledgers.ts';
import { readWarehouseState } from '../state/schema.ts';
import { claimRunKeys, noteSensorRun, readSensorStates, saveSensorState, UNTICKED } from '../state/sensors.ts';
import { workflowIdOf } from '../temporal/names.ts';
import type { Database } from '../warehouse/database.ts';
import { NotYet } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { evaluateSensor, type Sensed } from './evaluate.ts';

export interface SensorTick {
  readonly environment: string;
  readonly sensor: string;
  /** For the run, if there is to be one. */
  readonly runId: string;
  /** By Temporal's clock. */
  readonly firedAt: number;
}

async function readDeployed(database: Database, store: Store, environment: string) {
  const { state, record, states } = await database.read(async (tx) => ({
    state: await readWarehouseState(tx),
    record: await readEnvironment(tx, environment),
    states: await readSensorStates(tx, environment),
  }));
  const graph = record?.invalidatedAt === null ? (await store.deployments.get(record.deployment)).graph : undefined;
  return { state, states, graph, sensors: graph ? sensorsOf(graph) : [] };
}

/** Those that have not ticked in their present period. */
export async function findDueSensors(database: Database, store: Store, environment: string, firedAt: number) {
  const { sensors, states } = await readDeployed(database, store, environment);
  return sensors
    .filter(({ name, every }) => (states.get(name)?.tickedAt ?? -Infinity) < firedAt - (firedAt % every))
    .map(({ name }) => name);
}

/**
 * Evaluates a deployed sensor. Its cursor, its run keys, what it restates and its run commit together, so a request is
 * neither lost nor repeated. Gives the id for the run's workflow.
 */
export async function tickSensor(database: Database, store: Store, runner: Runner, tick: SensorTick) {
  const { environment, runId, firedAt } = tick;
  const { state, states, graph, sensors } = await readDeployed(database, store, environment);
  const workflowId = workflowIdOf(required(state.id, 'warehouse id'), runId);
  // An earlier attempt committed and never reported back.
  if (await database.read((tx) => readJob(tx, runId))) return workflowId;
  const sensor = sensors.find(({ name }) => name === tick.sensor);
  if (!sensor || !graph) return null;

  const before = states.get(sensor.name) ?? UNTICKED;
  const sensed = await evaluateSensor(runner, sensor, before.cursor).catch((error: unknown) => {
    if (error instanceof CodeFailed) return error;
    throw error;
  });
  return database.transaction(async (tx) => {
    const outcome =
      sensed instanceof CodeFailed
        ? { error: sensed.message }
        : { error: null, cursor: sensed.cursor ?? before.cursor, readyUntil: sensed.readyUntil ?? before.readyUntil };
    if (!(await saveSensorState(tx, environment, sensor.name, { ...before, ...outcome, tickedAt: firedAt })))
      throw new NotYet(`The cursor of ${sensor.name} has moved, so it is evaluated again.`);
    if (sensed instanceof CodeFailed) {
      await notifyChoreFailure(
        tx,
        { name: `Sensor ${sensor.name}`, environment },
        `tidemark sensor list --environment ${environment}`,
      );
      return null;
    }

    const { now } = await readWarehouseState(tx);
    const outlook = { environment, executionTime: now, isAhead: false, ignoreCron: false };
    const job = { id: runId, type: 'run', outlook } as const;
    const hasMoved = sensed.readyUntil !== undefined && sensed.readyUntil !== before.readyUntil;
    const asked = await grantRequests(tx, job, graph, sensor, sensed);
    const wanted = modelsNamed(graph, hasMoved ? sensor.models : asked);
    if (wanted.length === 0) return null;
    const backfill = [...new Set(Array.from(graph.withAncestors(graph.withDescendants(wanted)), ({ name }) => name))];
    if (workInStage({ ...job, backfill }, 'run', await readSituation(tx, job, graph)).length === 0) return null;
    await createJob(tx, runId, { type: 'run', outlook, backfill }, `sensor ${sensor.name}`);
    await noteSensorRun(tx, environment, sensor.name, runId);
    return workflowId;
  });
}

function modelsNamed(graph: Graph, names: readonly string[]): Model[] {
  return graph.nodes.filter(({ name }) => names.includes(name));
}

/** Turns the requests whose keys are new into gaps, and gives their models. */
async function grantRequests(tx: Transaction, job: Job, graph: Graph, { name }: SensorCode, sensed: Sensed) {
  const { environment, executionTime } = job.outlook;
  const keys = [...sensed.runs, ...sensed.restatements].flatMap(({ key }) => key ?? []);
  const unused = await claimRunKeys(tx, environment, name, keys);
  const isNew = ({ key }: { key?: string }) => key === undefined || unused.has(key);
  const [runs, restatements] = [sensed.runs.filter(isNew), sensed.restatements.filter(isNew)];
  const situation = { graph, ledgers: new Map(), outlook: job.outlook };
  for (const { models: names, start, end } of restatements)
    await recordUpset(tx, { restatement: { names, start, end, executionTime } }, situation, environment === PROD);
  const refreshed = runs.flatMap(({ models }) => models);
  await markForRefresh(tx, graph, modelsNamed(graph, refreshed), environment === PROD);
  return [...refreshed, ...restatements.flatMap(({ models }) => models)];
}

/** A table that is replaced whole has no gap until its cron. As with that refresh, no reader's history goes stale. */
async function markForRefresh(tx: Transaction, graph: Graph, models: readonly Model[], isProd: boolean): Promise<void> {
  const reached = new Set(models);
  for (const model of reached) for (const child of graph.children(model)) if (!isPartitioned(child)) reached.add(child);
  const tables = [...reached].filter((model) => !isView(model) && model.definition.kind.name === 'FULL');
  await lockLedgers(tx, relationsOf(tables));
  const ledgers = [...(await readLedgers(tx, tables))].filter(([, { guardian }]) => isProd || guardian === null);
  await tx.run(
    ...ledgers.map(([relation, { entries }]) =>
      saveEntries(
        relation,
        entries.map((entry) => ({ ...entry, isStale: true })),
      ),
    ),
  );
}
