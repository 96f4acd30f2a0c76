import type { Graph } from '../model/graph.ts';
import { isPartitioned, isRouter, isView, type Model } from '../model/model.ts';
import { finalEnd } from '../time/schedule.ts';
import { intersect, subtract, type Span } from '../time/span.ts';
import { floor } from '../time/unit.ts';
import { coverage, ledgerOf, type Situation } from './ledger.ts';

/** The parts of a span in which a partitioned model has intervals, each with the table that serves it. */
export function partsServed(model: Model, span: Span, graph: Graph) {
  return intersect(
    graph.eras(model),
    intersect([span], [{ start: model.version.start, end: finalEnd(model.definition.schedule) }]),
  );
}

/** Whether readers now get a model's rows for the whole of a span. For a view, the tables beneath it decide. */
export function isServed(model: Model, span: Span, { graph, ledgers, outlook }: Situation): boolean {
  const covered = (table: Model) => coverage(ledgerOf(ledgers, table), outlook);
  const reached = new Set([model]);
  for (const member of reached) {
    if (isView(member) && !isRouter(member)) {
      for (const parent of graph.parents(member)) reached.add(parent);
    } else if (isPartitioned(member)) {
      if (partsServed(member, span, graph).some((part) => subtract([part], covered(part.table)).length > 0))
        return false;
    } else {
      // Beneath a view, a table that is seldom replaced, such as a monthly dimension, need only have had its last turn.
      const { schedule } = member.definition;
      const end = Math.min(member === model ? span.end : floor(span.end, schedule), finalEnd(schedule));
      if (!covered(member).some((built) => built.end >= end)) return false;
    }
  }
  return true;
}
