import { CodeFailed, Runner } from '../assets/runner.ts';
import { recordFailure } from '../deploy/failures.ts';
import type { Workplace } from '../deploy/store.ts';
import type { Graph } from '../model/graph.ts';
import { nodeId, type Model } from '../model/model.ts';
import { holdersOf } from '../model/sensors.ts';
import type { Forecast } from '../plan/forecast.ts';
import { readSensorStates, saveJobHold } from '../state/sensors.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { evaluateSensor } from './evaluate.ts';

/**
 * Asks the sensors that hold a model with gaps how far its source is ready, so that a plan or a run needs no schedule.
 * Their cursors and requests are left to their ticks. Gives the models whose sensor failed.
 */
export async function consultSensors(
  workplace: Workplace,
  graph: Graph,
  readUnheldWork: (tx: Transaction) => Promise<readonly Forecast[]>,
): Promise<Model[]> {
  if (!graph.models.some((model) => holdersOf(model).length > 0)) return [];
  const { database, job, site, signal } = workplace;
  const { environment } = job.outlook;
  const [work, states] = await database.read(
    async (tx) => [await readUnheldWork(tx), await readSensorStates(tx, environment)] as const,
  );
  const faults = new Map<string, CodeFailed | undefined>();
  const failed: Model[] = [];
  const runner = new Runner(site, environment, signal);
  try {
    for (const { model } of work.filter(({ gaps, model }) => gaps.length > 0 && model.version.role !== 'retired')) {
      for (const sensor of holdersOf(model).filter(({ name }) => !faults.has(name))) {
        try {
          const { readyUntil } = await evaluateSensor(runner, sensor, states.get(sensor.name)?.cursor);
          if (readyUntil) await database.transaction((tx) => saveJobHold(tx, job.id, sensor.name, readyUntil));
          faults.set(sensor.name, undefined);
        } catch (error) {
          if (!(error instanceof CodeFailed)) throw error;
          faults.set(sensor.name, error);
        }
      }
      const fault = holdersOf(model).find(({ name }) => faults.get(name));
      if (!fault) continue;
      await recordFailure(workplace, nodeId(model), faults.get(fault.name));
      failed.push(model);
    }
  } finally {
    await runner.close();
  }
  return failed;
}
