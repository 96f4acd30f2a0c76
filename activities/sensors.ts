import { Runner } from '../src/assets/runner.ts';
import { findDueSensors, tickSensor, type SensorTick } from '../src/sensors/tick.ts';
import { supervise, toFailure, type Resources } from './attempt.ts';

export function sensorActivities({ database, store, site }: Resources) {
  return {
    tidemarkDueSensors: (environment: string, firedAt: number) =>
      findDueSensors(database, store, environment, firedAt).catch((error: unknown) => {
        throw toFailure(error);
      }),
    tidemarkEvaluate: (tick: SensorTick) =>
      supervise(database, tick.runId, 'sensor', async (tagged, signal) => {
        const runner = new Runner(site, tick.environment, signal);
        return tickSensor(tagged, store, runner, tick).finally(() => runner.close());
      }),
  };
}
