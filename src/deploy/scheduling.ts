import { subjectsOf } from '../contracts/watch.ts';
import { messageOf } from '../errors.ts';
import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { incrementsOf } from '../model/kind.ts';
import { hasLedger } from '../model/model.ts';
import { sensorsOf } from '../model/sensors.ts';
import { readDeployment } from '../state/deployments.ts';
import { readEnvironment } from '../state/environments.ts';
import { readJob, setError } from '../state/jobs.ts';
import { forgetSchedule, lockSchedules, readSchedules, saveSchedule, type ScheduleRecord } from '../state/schedules.ts';
import {
  isWatchId,
  janitorScheduleIdOf,
  scheduleIdOf,
  sensorScheduleIdOf,
  watchScheduleIdOf,
} from '../temporal/names.ts';
import type { Schedules } from '../temporal/schedules.ts';
import { periodText } from '../time/period.ts';
import type { Database } from '../warehouse/database.ts';
import { isTransient } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** Away from the round times at which models run, since an environment is not deleted during a run. */
const JANITOR_CRON = '43 3 * * *';
/** Just before the times at which models run, so that a run at work is not taken for a late one. */
const WATCH_CRON = '4-59/5 * * * *';

/** Gives an environment the Schedules that its deployed models call for: none once it is unscheduled or deleted. */
export function syncEnvironment(database: Database, schedules: Schedules, environment: string): Promise<void> {
  return converge(database, schedules, environment, (tx) => wantedBy(tx, environment, schedules.warehouseId));
}

export function syncJanitor(database: Database, schedules: Schedules, isWanted: boolean): Promise<void> {
  const record = {
    id: janitorScheduleIdOf(schedules.warehouseId),
    environment: null,
    zone: 'UTC',
    crons: [JANITOR_CRON],
  };
  return converge(database, schedules, null, () => Promise.resolve(isWanted ? [record] : []));
}

/** The views have switched whatever happens here, so a lasting failure is recorded and the plan goes on. */
export async function followPromotion(
  database: Database,
  planId: string,
  connect: () => Promise<Schedules>,
): Promise<void> {
  const environment = await database.read(async (tx) => {
    const plan = await readJob(tx, planId);
    return plan?.promotedAt ? readEnvironment(tx, plan.environment) : undefined;
  });
  if (!environment?.isScheduled) return;
  try {
    await syncEnvironment(database, await connect(), environment.name);
  } catch (error) {
    if (isTransient(error)) throw error;
    const message = `The schedules were not updated; run \`tidemark schedule sync ${environment.name}\`. ${messageOf(error)}`;
    await database.transaction((tx) => setError(tx, planId, message));
  }
}

async function wantedBy(tx: Transaction, environment: string, warehouseId: string): Promise<ScheduleRecord[]> {
  const record = await readEnvironment(tx, environment);
  if (!record?.isScheduled) return [];
  const { graph } = await readDeployment(tx, record.deployment);
  const watch = { id: watchScheduleIdOf(warehouseId, environment), environment, zone: 'UTC', crons: [WATCH_CRON] };
  const periods = [...new Set(sensorsOf(graph).map(({ every }) => periodText(every)))].sort();
  const sensors = { id: sensorScheduleIdOf(warehouseId, environment), environment, zone: 'UTC', crons: periods };
  return [
    ...runSchedules(graph, environment, warehouseId),
    ...(periods.length > 0 ? [sensors] : []),
    ...(subjectsOf(graph).length > 0 ? [watch] : []),
  ];
}

/** One for each time zone, which is all that a Schedule can have. */
function runSchedules(graph: Graph, environment: string, warehouseId: string): ScheduleRecord[] {
  const crons = graph.nodes
    .filter((model) => hasLedger(model) && model.definition.kind.name !== 'SEED')
    .flatMap(({ definition: { kind, schedule } }) => {
      const cron = environment === PROD ? incrementsOf(kind).autoRestatement?.cron : undefined;
      return cron === undefined ? [schedule] : [schedule, { ...schedule, cron }];
    });
  // Even with nothing to fill, a run repairs what has vanished, and a Schedule remembers a pause.
  if (crons.length === 0)
    return [{ id: scheduleIdOf(warehouseId, environment, 'UTC'), environment, zone: 'UTC', crons: ['@daily'] }];
  return Array.from(new Set(crons.map(({ cronZone }) => cronZone)), (zone) => ({
    id: scheduleIdOf(warehouseId, environment, zone),
    environment,
    zone,
    crons: [...new Set(crons.filter(({ cronZone }) => cronZone === zone).map(({ cron }) => cron))].sort(),
  }));
}

/** What is wanted is read under the lock, so whichever of two callers comes last leaves the latest state. */
async function converge(
  database: Database,
  schedules: Schedules,
  environment: string | null,
  readWanted: (tx: Transaction) => Promise<ScheduleRecord[]>,
): Promise<void> {
  for (let isDone = false; !isDone;) {
    isDone = await database.transaction(async (tx) => {
      await lockSchedules(tx, environment);
      const wanted = await readWanted(tx);
      const known = (await readSchedules(tx)).filter((record) => record.environment === environment);
      const unknown = wanted.filter(({ id }) => !known.some((record) => record.id === id));
      // Committed before Temporal hears of them, so that no crash leaves a Schedule that we cannot find.
      for (const record of unknown) await saveSchedule(tx, { ...record, crons: [] });
      if (unknown.length === 0) await applyChanges(tx, schedules, known, wanted);
      return unknown.length === 0;
    });
  }
}

async function applyChanges(
  tx: Transaction,
  schedules: Schedules,
  known: readonly ScheduleRecord[],
  wanted: readonly ScheduleRecord[],
): Promise<void> {
  const states = new Map(await Promise.all(known.map(async ({ id }) => [id, await schedules.stateOf(id)] as const)));
  const existing = [...states].flatMap(([id, state]) => (state && !isWatchId(id) ? [state] : []));
  const isPaused = existing.length > 0 && existing.every((state) => state.isPaused);

  for (const record of wanted) {
    // An update sends the whole Schedule, and so could undo a pause made at that moment: only when needed.
    if (!states.get(record.id)) await schedules.create(record, isPaused && !isWatchId(record.id));
    else if (known.find(({ id }) => id === record.id)?.crons.join('\n') !== record.crons.join('\n'))
      await schedules.update(record);
    await saveSchedule(tx, record);
  }
  for (const { id } of known.filter((record) => !wanted.some((other) => other.id === record.id))) {
    await schedules.delete(id);
    await forgetSchedule(tx, id);
  }
}
