import { intersect, merge, subtract, type Span } from '../time/span.ts';
import { advance } from '../time/unit.ts';
import type { Forecast } from './forecast.ts';
import { coverage } from './ledger.ts';
import { ledgerOf, type Situation } from './work.ts';

/**
 * The done intervals to do again, by relation, because they lie just before one that is about to be filled for the
 * first time. A gap that is only stale looks no further back, so a retry widens nothing.
 */
export function lookbackRefills(work: readonly Forecast[], { ledgers, outlook }: Situation): Map<string, Span[]> {
  return new Map(
    work.flatMap(({ model, gaps }) => {
      const { kind, schedule } = model.definition;
      if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE' || !kind.lookback) return [];
      const { lookback } = kind;
      const ledger = ledgerOf(ledgers, model);
      const before = subtract(gaps, merge(ledger.entries)).map(({ start }) => ({
        start: advance(start, schedule.unit, -lookback),
        end: start,
      }));
      const spans = intersect(merge(before), coverage(ledger, outlook));
      return spans.length > 0 ? [[model.version.relation, spans] as const] : [];
    }),
  );
}
