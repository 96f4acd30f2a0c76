import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { readLedgers } from '../state/ledgers.ts';
import { intersect, merge, type Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** The whole intervals whose rows a model serves. Stale ones count; those only marked as done do not. */
export async function coveredIntervals(tx: Transaction, model: Model, graph: Graph): Promise<Span[]> {
  const eras = graph.eras(model);
  const ledgers = await readLedgers(
    tx,
    eras.map(({ table }) => table),
  );
  return merge(
    eras.flatMap((era) => {
      const entries = ledgers.get(era.table.version.relation)?.entries ?? [];
      const computed = entries.filter(({ assumedIn, isPartial }) => assumedIn === undefined && !isPartial);
      return eras.length > 1 ? intersect(computed, [era]) : computed;
    }),
  );
}
