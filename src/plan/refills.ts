import { incrementsOf } from '../model/kind.ts';
import { carriesState, isPartitioned, isView } from '../model/model.ts';
import { ALWAYS, DAWN, FOREVER, intersect, merge, subtract, type Span } from '../time/span.ts';
import { advance, floor } from '../time/unit.ts';
import type { Forecast } from './forecast.ts';
import { coverage, ledgerOf, type Situation } from './ledger.ts';
import { widen } from './staleness.ts';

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
function lookback({ model, gaps }: Forecast, { graph, ledgers, outlook }: Situation): Refill[] {
  const { kind, schedule } = model.definition;
  const count = incrementsOf(kind).lookback;
  if (!count) return [];
  const before = subtract(gaps, merge(ledgerOf(ledgers, model).entries)).map(({ start }) => ({
    start: advance(start, schedule, -count),
    end: floor(start, schedule),
  }));
  // It reaches over a boundary, where the closed era's own logic does the work.
  const eras =
    model.version.role === 'open' ? graph.eras(graph.get(model.name)) : [{ table: model, start: DAWN, end: FOREVER }];
  return eras.map(({ table, ...era }) => [
    table.version.relation,
    intersect(
      intersect(widen(merge(before), table.definition.schedule), merge([era])),
      coverage(ledgerOf(ledgers, table), outlook),
    ),
  ]);
}

/**
 * A model that failed and is tried again unchanged would fail again on the same rows, so the source must have been
 * mended. What was built from it for this model, and prod does not serve, is therefore built again.
 */
function secondTry({ model, gaps, unchecked }: Forecast, { graph, ledgers, outlook }: Situation): Refill[] {
  const { failedAs } = ledgerOf(ledgers, model);
  if (failedAs === null || gaps.length + unchecked.length === 0 || failedAs !== graph.writerId(model)) return [];
  const spans = isPartitioned(model) ? merge([...gaps, ...unchecked]) : ALWAYS;
  return [...graph.withAncestors([model])].flatMap((table): Refill[] => {
    const ledger = ledgerOf(ledgers, table);
    const done = coverage(ledger, outlook);
    if (isView(table) || table.definition.kind.name === 'SEED' || ledger.guardian !== null) return [];
    if (!carriesState(table))
      return [
        [
          table.version.relation,
          intersect(isPartitioned(table) ? widen(spans, table.definition.schedule) : ALWAYS, done),
        ],
      ];
    const isOnlyCopy = ledger.wasServed === true || table.version.continues !== undefined;
    return isOnlyCopy || table === model || done.length === 0 ? [] : [[table.version.relation, [...ALWAYS]]];
  });
}
