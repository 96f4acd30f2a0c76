import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, nodeId, type Model } from '../model/model.ts';
import { describeSpan } from '../time/instant.ts';
import type { Span } from '../time/span.ts';
import type { Forecast } from './forecast.ts';
import type { Work } from './work.ts';

/** One model's share of a job, as a workflow sees it: names and times, never SQL. */
export interface Step {
  readonly model: string;
  readonly due: Span;
  /** Otherwise it only runs missing checks. */
  readonly writes: boolean;
  /** It has a table to fill, and so gets a workflow of its own. */
  readonly isBackfill: boolean;
  /** For the Temporal UI: "2026-03-01..2026-03-31". */
  readonly label: string;
  /** The positions of the steps that must succeed first. */
  readonly after: readonly number[];
}

export function labelOf(model: Model, { gaps, restart }: Work): string {
  if (restart?.entries.length) return 'from a copy';
  const [first, last] = [gaps[0], gaps.at(-1)];
  if (!first || !last || isView(model)) return 'checks';
  return isPartitioned(model)
    ? describeSpan({ start: first.start, end: last.end }, model.definition.schedule.zone)
    : 'in full';
}

export function stepsOf(graph: Graph, work: readonly Forecast[]): Step[] {
  const positions = new Map(work.map(({ model }, position) => [model, position]));
  const awaited = new Map<Model, number[]>();
  for (const model of graph.nodes) {
    const nearest = graph.dependencies(model).flatMap((parent) => positions.get(parent) ?? awaited.get(parent) ?? []);
    awaited.set(model, [...new Set(nearest)]);
  }
  return work.map((item) => ({
    model: nodeId(item.model),
    due: item.due,
    writes: item.writes,
    isBackfill: (item.gaps.length > 0 || item.restart !== undefined) && !isView(item.model),
    label: labelOf(item.model, item),
    after: awaited.get(item.model) ?? [],
  }));
}
