import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { dueEnd } from '../time/schedule.ts';
import { DAY } from '../time/zone.ts';

/** How far a model's data went once a UTC day's batches were written. */
export interface Reach {
  readonly model: string;
  readonly day: string;
  readonly reach: number;
}

/** For each date, the most seconds that any table was behind its schedule as it ended. Both lists are oldest first. */
export function lateness(graph: Graph, written: readonly Reach[], dates: readonly string[], now: number) {
  const reached = new Map<Model, number>();
  let next = 0;
  return dates.map((day) => {
    for (let batch = written[next]; batch && batch.day <= day; batch = written[++next]) {
      const model = graph.find(batch.model);
      if (model && !['VIEW', 'SEED'].includes(model.definition.kind.name))
        reached.set(model, Math.max(batch.reach, reached.get(model) ?? -Infinity));
    }
    if (reached.size === 0 || Date.parse(day) > now) return null;
    const time = Math.min(now, Date.parse(day) + DAY - 1);
    let worst = 0;
    for (const [model, reach] of reached) worst = Math.max(worst, dueEnd(model.definition.schedule, time) - reach);
    return worst / 1000;
  });
}
