import { isPartitioned, isView, type Model } from '../model/model.ts';
import { finalEnd } from '../time/schedule.ts';
import { intersect, subtract, type Span } from '../time/span.ts';
import { floor } from '../time/unit.ts';
import { coverage } from './ledger.ts';
import { ledgerOf, type Situation } from './work.ts';

/** The part of a span in which a model can have intervals. */
export function withinLife({ version, definition }: Model, span: Span): Span[] {
  return intersect([span], [{ start: version.start, end: finalEnd(definition.schedule) }]);
}

/** Whether readers now get a model's rows for the whole of a span. For a view, the tables beneath it decide. */
export function isReady(model: Model, span: Span, { graph, ledgers, outlook }: Situation): boolean {
  const tables = isView(model) ? graph.feeders(model).filter((feeder) => !isView(feeder)) : [model];
  return tables.every((table) => {
    const covered = coverage(ledgerOf(ledgers, table), outlook);
    if (isPartitioned(table)) return subtract(withinLife(table, span), covered).length === 0;
    // Beneath a view, a table that is replaced less often, such as a monthly dimension, need only have had its last turn.
    const { schedule } = table.definition;
    const end = Math.min(table === model ? span.end : floor(span.end, schedule), finalEnd(schedule));
    return covered.some((built) => built.end >= end);
  });
}
