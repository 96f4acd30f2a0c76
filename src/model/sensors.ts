import type { SensorCode } from './code.ts';
import type { Graph } from './graph.ts';
import type { Model } from './model.ts';

/** Each once. Where a plan took only some of a sensor's models from the files, the first model's stands. */
export function sensorsOf({ models }: Graph): SensorCode[] {
  const all = models.flatMap(({ definition }) => definition.sensors ?? []);
  return [...new Map(all.toReversed().map((sensor) => [sensor.name, sensor])).values()].toReversed();
}

export function holdersOf({ definition }: Model): SensorCode[] {
  return definition.sensors?.filter(({ holds }) => holds) ?? [];
}
