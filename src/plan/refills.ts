import { isPartitioned, isView } from '../model/model.ts';
import { ALWAYS, intersect, merge, subtract, type Span } from '../time/span.ts';
import { advance } from '../time/unit.ts';
import type { Forecast } from './forecast.ts';
import { coverage } from './ledger.ts';
import { widen } from './staleness.ts';
import { ledgerOf, type Situation } from './work.ts';

type Refill = readonly [relation: string, spans: Span[]];

/** The done intervals that must be done again before this work, by relation. */
export function refillsBefore(work: readonly Forecast[], situation: Situation): Map<string, Span[]> {
  const refills = new Map<string, Span[]>();
  for (const [relation, spans] of work.flatMap((item) => [
    ...lookback(item, situation),
    ...secondTry(item, situation),
  ])) {
    if (spans.length > 0) refills.set(relation, merge([...(refills.get(relation) ?? []), ...spans]));
  }
  return refills;
}

/** Only before an interval that is filled for the first time, so that a retry looks no further back. */
function lookback({ model, gaps }: Forecast, { ledgers, outlook }: Situation): Refill[] {
  const { kind, schedule } = model.definition;
  const count = kind.name === 'INCREMENTAL_BY_TIME_RANGE' ? kind.lookback : undefined;
  if (!count) return [];
  const ledger = ledgerOf(ledgers, model);
  const before = subtract(gaps, merge(ledger.entries)).map(({ start }) => ({
    start: advance(start, schedule, -count),
    end: start,
  }));
  return [[model.version.relation, intersect(merge(before), coverage(ledger, outlook))]];
}

/**
 * A model that failed and is tried again unchanged would fail again on the same rows, so the source must have been
 * mended. What was built from it for this model, and prod does not serve, is therefore built again.
 */
function secondTry({ model, gaps, unchecked }: Forecast, { graph, ledgers, outlook }: Situation): Refill[] {
  const { failedAs } = ledgerOf(ledgers, model);
  if (failedAs === null || gaps.length + unchecked.length === 0 || failedAs !== graph.writerId(model)) return [];
  const spans = isPartitioned(model) ? merge([...gaps, ...unchecked]) : ALWAYS;
  return [...graph.withAncestors([model])]
    .filter(
      (table) => !isView(table) && table.definition.kind.name !== 'SEED' && ledgerOf(ledgers, table).guardian === null,
    )
    .map((table) => [
      table.version.relation,
      intersect(
        isPartitioned(table) ? widen(spans, table.definition.schedule) : ALWAYS,
        coverage(ledgerOf(ledgers, table), outlook),
      ),
    ]);
}
