import type { Graph } from '../model/graph.ts';
import { holdersOf } from '../model/sensors.ts';
import type { Occasion } from '../state/evidence.ts';
import { readReadyUntil } from '../state/sensors.ts';
import { DAWN } from '../time/span.ts';
import { windowIn } from '../time/window.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** By held model, the time up to which all of its sensors say that the source is ready. */
export async function readHolds(tx: Transaction, { id, outlook }: Occasion, graph: Graph) {
  const held = graph.models.filter((model) => holdersOf(model).length > 0);
  if (held.length === 0) return undefined;
  const said = await readReadyUntil(tx, id, outlook.environment);
  return new Map(
    held.map((model) => {
      const { zone } = model.definition.schedule;
      const ends = holdersOf(model).map(({ name }) => windowIn({ end: said.get(name), executionTime: 0 }, zone).end);
      return [model.name, Math.min(...ends.map((end) => end ?? DAWN))];
    }),
  );
}
