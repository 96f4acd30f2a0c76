import { Runner } from '../src/assets/runner.ts';
import { findDueSensors, tickSensor, type SensorTick } from '../src/sensors/tick.ts';
import { supervise, toFailure, type Resources } from './attempt.ts';
import { announcingFailure } from './chores.ts';

export function sensorActivities({ database, store, site }: Resources) {
  return {
    tidemarkDueSensors: (environment: string, firedAt: number) =>
      announcingFailure(
        database,
        { name: 'The schedule of sensors', environment },
        findDueSensors(database, store, environment, firedAt).catch((error: unknown) => {
          throw toFailure(error);
        }),
      ),
    tidemarkEvaluate: (tick: SensorTick) =>
      announcingFailure(
        database,
        { name: `Sensor ${tick.sensor}`, environment: tick.environment },
        supervise(database, tick.runId, 'sensor', async (tagged, signal) => {
          const runner = new Runner(site, tick.environment, signal);
          return tickSensor(tagged, store, runner, tick).finally(() => runner.close());
        }),
      ),
  };
}
