import type { Graph } from '../model/graph.ts';
import { hasLedger, isPartitioned, type Model } from '../model/model.ts';
import { ALWAYS, intersect, merge, subtract, type Span } from '../time/span.ts';
import { forecast } from './forecast.ts';
import { coverage, ledgerOf, type Situation } from './ledger.ts';

/** `stale`: its rows are served, and must be computed again. `failed`: it is a gap, and the last try at it failed. */
export type IntervalState = 'done' | 'missing' | 'stale' | 'failed';

/** No two states overlap. */
export type IntervalStates = Readonly<Record<IntervalState, readonly Span[]>>;

/** Gives a function that tells how each interval of a model stands, over all of its eras. */
export function intervalStates(
  situation: Situation,
  failedIn: (table: Model) => readonly Span[],
): (model: Model) => IntervalStates {
  const { graph, ledgers, outlook } = situation;
  const gapsOf = new Map(forecast(situation, () => false).map(({ model, waiting }) => [model, waiting]));
  return (model) => {
    const eras = tablesOf(model, graph).map(({ table, spans }) => {
      const ledger = ledgerOf(ledgers, table);
      const gaps = intersect(gapsOf.get(table) ?? [], spans);
      const marked = intersect(merge(ledger.entries.filter(({ isStale }) => isStale)), gaps);
      const failed = intersect(gaps, merge(failedIn(table)));
      const since = [{ start: table.version.start, end: Infinity }];
      return {
        done: subtract(intersect(intersect(coverage(ledger, outlook), spans), since), gaps),
        missing: subtract(gaps, merge([...marked, ...failed])),
        stale: subtract(marked, failed),
        failed,
      };
    });
    const all = (state: IntervalState) => merge(eras.flatMap((era) => era[state]));
    return { done: all('done'), missing: all('missing'), stale: all('stale'), failed: all('failed') };
  };
}

function tablesOf(model: Model, graph: Graph): { table: Model; spans: readonly Span[] }[] {
  return graph
    .eras(model)
    .filter(({ table }) => hasLedger(table))
    .map(({ table, start, end }) => ({ table, spans: isPartitioned(table) ? merge([{ start, end }]) : ALWAYS }));
}
