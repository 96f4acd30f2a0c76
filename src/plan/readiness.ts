import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, scheduleOf, type Model } from '../model/model.ts';
import { nextTick } from '../time/cron.ts';
import { finalEnd, freshUntil } from '../time/schedule.ts';
import { ALWAYS, DAWN, FOREVER, intersect, merge, reach, type Span } from '../time/span.ts';
import { advance, floor } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { UTC } from '../time/zone.ts';
import { axisOf, servedBy } from './axis.ts';
import { coverage, isTrusted, ledgerOf, type Entry, type Outlook, type Situation } from './ledger.ts';

/** What a batch inherits from the intervals that it reads. */
export type Taint = Pick<Entry, 'partialFrom' | 'assumedIn'>;

export interface Readiness {
  readonly ready: readonly Span[];
  readonly taint: Taint;
}

/** The time for which every parent has what this model reads. */
export function readiness(model: Model, { graph, ledgers, outlook }: Situation, withPartials = false): Readiness {
  let ready = ALWAYS;
  const partialities: number[] = [];
  let assumedIn: string | undefined;
  for (const feeder of graph.feeders(model)) {
    const ledger = ledgerOf(ledgers, feeder);
    const trusted = ledger.entries.filter((entry) => isTrusted(entry, outlook));
    const supply = supplyOf(feeder, withPartials ? merge(trusted) : coverage(ledger, outlook), model, graph, outlook);
    const { zone } = model.definition.schedule;
    ready = intersect(ready, isPartitioned(model) ? servedBy(supply.spans, axisOf(feeder), zone) : supply.spans);
    if (supply.lacksHistory) partialities.push(windowIn(outlook, UTC).start ?? DAWN);
    for (const entry of trusted) {
      if (entry.partialFrom !== undefined) partialities.push(entry.partialFrom);
      if (entry.assumedIn !== PROD) assumedIn ??= entry.assumedIn;
    }
  }
  return { ready, taint: { assumedIn, partialFrom: partialities.length > 0 ? Math.max(...partialities) : undefined } };
}

function supplyOf(feeder: Model, covered: readonly Span[], reader: Model, graph: Graph, outlook: Outlook) {
  const schedule = scheduleOf(feeder);
  const servesUntil = (end: number) => {
    const isAwaited = end < finalEnd(schedule) && keepsPace(feeder, reader);
    return { start: DAWN, end: isAwaited ? advance(end, schedule, 1) - 1 : freshUntil(schedule, end) };
  };
  if (!isPartitioned(feeder)) return { spans: covered.map(({ end }) => servesUntil(end)), lacksHistory: false };
  // Nothing will ever exist before the feeder's start or after its end, so there is nothing to wait for.
  const settled = merge([
    { start: DAWN, end: feeder.version.start },
    ...covered,
    { start: finalEnd(schedule), end: FOREVER },
  ]);
  if (readsOnlyTheBatch(reader, feeder, graph)) return { spans: settled, lacksHistory: false };

  const from = Math.max(
    feeder.version.start,
    floor(windowIn(outlook, schedule.zone).start ?? feeder.version.start, schedule),
  );
  const end = reach(settled, from);
  const spans = isPartitioned(reader) ? intersect(settled, [{ start: DAWN, end }]) : [servesUntil(end)];
  return { spans, lacksHistory: reach(settled, DAWN) < from };
}

/**
 * Where either is replaced whole, a reader waits for the intervals of a feeder that runs at least as often as it does.
 * A rarer one, such as a monthly dimension, need only have had its last turn.
 */
export function keepsPace(feeder: Model, reader: Model): boolean {
  const periodOf = ({ definition: { schedule } }: Model) =>
    nextTick(schedule, nextTick(schedule, 0) + 1) - nextTick(schedule, 0);
  return periodOf(feeder) <= periodOf(reader);
}

export function readsOnlyTheBatch(reader: Model, feeder: Model, graph: Graph): boolean {
  const { kind } = feeder.definition;
  const columns = reader.definition.boundByStart[feeder.name];
  if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE' || !columns?.includes(kind.timeColumn)) return false;
  const views = graph.dependencies(reader).filter(({ definition }) => definition.kind.name === 'VIEW');
  return !views.some((view) => graph.feeders(view).some(({ name }) => name === feeder.name));
}
