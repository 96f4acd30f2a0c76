import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, usesExecutionTime, type Model } from '../model/model.ts';
import { FOREVER, type Span } from '../time/span.ts';
import { ceil, countIntervals } from '../time/unit.ts';
import { demands } from './demand.ts';
import { ledgerOf, type Ledgers, type Situation } from './ledger.ts';
import { afterBatch, workFor, type Work } from './work.ts';

/**
 * - `build`: a plan before approval, which writes only tables that prod does not serve.
 * - `catch_up`: a plan after approval, which also brings forward the served tables that its new ones read.
 * - `run`: a deployed environment.
 */
export type Stage = 'build' | 'catch_up' | 'run';

/** A view that prod serves and has never checked has no rows and no record to protect. */
export function isGuarded(model: Model, ledgers: Ledgers): boolean {
  const { guardian, entries } = ledgerOf(ledgers, model);
  return guardian !== null && !(isView(model) && entries.length === 0 && !usesExecutionTime(model));
}

/** Only prod's deployed definition of a model writes a table that prod serves. */
export function mayWrite(model: Model, stage: Stage, { graph, ledgers, outlook }: Situation): boolean {
  if (!isGuarded(model, ledgers)) return true;
  if (stage === 'build' || outlook.environment !== PROD) return false;
  const isReopening = stage === 'catch_up' && isReopened(model, ledgers);
  return isReopening || ledgerOf(ledgers, model).guardian === graph.writerId(model);
}

/** Prod serves it as a closed era, and this graph has it go further. */
function isReopened(model: Model, ledgers: Ledgers): boolean {
  return (ledgerOf(ledgers, model).closedAt ?? FOREVER) < (model.version.until ?? FOREVER);
}

/** The models that must be up to date before a plan's views switch. */
export function neededForSwitch({ graph, ledgers }: Situation): Set<Model> {
  const isNew = (model: Model) => {
    const { guardian, entries } = ledgerOf(ledgers, model);
    return guardian === null || entries.length === 0 || isReopened(model, ledgers);
  };
  const needed = graph.withAncestors(graph.nodes.filter((model) => !isView(model) && isNew(model)));
  for (const view of graph.nodes.filter((model) => isView(model) && isNew(model))) needed.add(view);
  return needed;
}

export interface Forecast extends Work {
  readonly model: Model;
  readonly due: Span;
  readonly writes: boolean;
}

/** Each model's work in graph order, on the assumption that its parents' work succeeds. */
export function forecast(situation: Situation, writes: (model: Model) => boolean, served?: Graph): Forecast[] {
  const ledgers = new Map(situation.ledgers);
  const imagined = { ...situation, ledgers };
  return Array.from(demands(situation, served), ([model, due]) => {
    const isWritten = writes(model);
    const work = workFor(model, due, isWritten, imagined);
    if (work.restart) ledgers.set(model.version.relation, work.restart);
    for (const gap of work.gaps)
      ledgers.set(model.version.relation, afterBatch(model, gap, work.taint, imagined, FOREVER));
    return { ...work, model, due, writes: isWritten };
  });
}

/** How progress is counted: a model that is replaced whole is one interval. */
export function intervalsIn(model: Model, spans: readonly Span[]): number {
  const { schedule } = model.definition;
  if (!isPartitioned(model)) return spans.length;
  return countIntervals(
    spans.map(({ start, end }) => ({ start, end: ceil(end, schedule) })),
    schedule,
  );
}
