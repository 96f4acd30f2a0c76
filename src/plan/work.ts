import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { checkIds, isPartitioned, isView, type Model } from '../model/model.ts';
import { nextTick } from '../time/cron.ts';
import { finalEnd, freshUntil } from '../time/schedule.ts';
import { ALWAYS, DAWN, FOREVER, intersect, merge, reach, subtract, type Span } from '../time/span.ts';
import { advance, floor, wholeIntervals } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { UTC } from '../time/zone.ts';
import { axisOf, servedBy } from './axis.ts';
import {
  coverage,
  EMPTY_LEDGER,
  isTrusted,
  record,
  type Entry,
  type Ledger,
  type Ledgers,
  type Outlook,
} from './ledger.ts';

export interface Situation {
  readonly graph: Graph;
  readonly ledgers: Ledgers;
  readonly outlook: Outlook;
}

/** What is left to do for one model. The planner shows it, and each batch works it out again under its lock. */
export interface Work {
  /** Due, missing, and ready in every parent. */
  readonly gaps: readonly Span[];
  /** Due and missing, but not this job's to fill yet. */
  readonly waiting: readonly Span[];
  /** Done, but never put through some of the model's checks. */
  readonly unchecked: readonly Entry[];
  /** Rows that another environment left, which prod must not serve. */
  readonly unfit: readonly Span[];
  /** What a batch would inherit from the intervals that it reads. */
  readonly taint: Taint;
}

type Taint = Pick<Entry, 'partialFrom' | 'assumedIn'>;

export function hasWork({ gaps, unchecked, unfit }: Work): boolean {
  return gaps.length + unchecked.length + unfit.length > 0;
}

export function ledgerOf(ledgers: Ledgers, model: Model): Ledger {
  return ledgers.get(model.version.relation) ?? EMPTY_LEDGER;
}

export function staleModels({ graph, ledgers }: Situation): Model[] {
  return graph.models.filter((model) => ledgerOf(ledgers, model).entries.some(({ isStale }) => isStale));
}

/** `due` is the span that the job wants filled. */
export function workFor(model: Model, due: Span, mayWrite: boolean, situation: Situation): Work {
  const { ledgers, outlook } = situation;
  const ledger = ledgerOf(ledgers, model);
  const isOutdated = hasFallenBehind(model, situation);
  const covered = isOutdated && !isView(model) ? [] : coverage(ledger, outlook);
  const missing = isPartitioned(model) ? subtract(merge([due]), covered) : wholeGap(model, due.end, covered);
  const { ready, taint } = mayWrite && missing.length > 0 ? readiness(model, situation) : { ready: [], taint: {} };

  const { schedule } = model.definition;
  const gaps = isPartitioned(model)
    ? wholeIntervals(intersect(missing, ready), schedule)
    : ready.flatMap(({ end }) => wholeGap(model, floor(Math.min(due.end, end), schedule), covered));

  const wanted = checkIds(model);
  const isReplacedWhole = !isPartitioned(model) && gaps.length > 0;
  const lacksChecks = (entry: Entry) => isTrusted(entry, outlook) && wanted.some((id) => !entry.checks.includes(id));
  const isAdopting = mayWrite && outlook.environment === PROD && ledger.guardian === null && isPartitioned(model);
  return {
    gaps,
    waiting: subtract(missing, gaps),
    unchecked: isReplacedWhole
      ? []
      : ledger.entries
          .map((entry) => (isOutdated && isView(model) ? { ...entry, checks: [] } : entry))
          .filter(lacksChecks),
    unfit: isAdopting ? subtract(subtract(merge(ledger.entries), covered), gaps) : [],
    taint,
  };
}

const tablesBeneath = (model: Model, graph: Graph) => graph.feeders(model).filter((feeder) => !isView(feeder));

export function revisionsSeen(model: Model, { graph, ledgers }: Situation): Entry['seen'] {
  return Object.fromEntries(
    tablesBeneath(model, graph).map((table) => [table.version.relation, ledgerOf(ledgers, table).revision]),
  );
}

/**
 * A view's checks lapse when a table beneath it is written, unless prod ran them in that batch. A FULL table follows
 * its cron once prod serves it, but until then it follows the tables that are still being built for it.
 */
function hasFallenBehind(model: Model, { graph, ledgers }: Situation): boolean {
  const { entries, guardian } = ledgerOf(ledgers, model);
  const seen = entries[0]?.seen;
  if (!seen || (guardian !== null && !isView(model))) return false;
  const hasMoved = (table: Model) => {
    const ledger = ledgerOf(ledgers, table);
    return (
      (isView(model) || ledger.guardian === null) &&
      (seen[table.version.relation] ?? ledger.revision) !== ledger.revision
    );
  };
  return tablesBeneath(model, graph).some(hasMoved) && guardian !== graph.writerId(model);
}

/** A model that is replaced whole has at most one gap, and has it even if its window holds no interval. */
function wholeGap({ definition, version }: Model, end: number, [built]: readonly Span[]): Span[] {
  if (!built) return [{ start: Math.min(version.start, advance(end, definition.schedule, -1)), end }];
  return built.end < end ? [{ start: built.end, end }] : [];
}

/** The time for which every parent has what this model reads. */
function readiness(model: Model, { graph, ledgers, outlook }: Situation): { ready: readonly Span[]; taint: Taint } {
  let ready = ALWAYS;
  const partialities: number[] = [];
  let assumedIn: string | undefined;
  for (const feeder of graph.feeders(model)) {
    const ledger = ledgerOf(ledgers, feeder);
    const supply = supplyOf(feeder, coverage(ledger, outlook), model, graph, outlook);
    const { zone } = model.definition.schedule;
    ready = intersect(ready, isPartitioned(model) ? servedBy(supply.spans, axisOf(feeder), zone) : supply.spans);
    if (supply.lacksHistory) partialities.push(windowIn(outlook, UTC).start ?? DAWN);
    for (const entry of ledger.entries.filter((item) => isTrusted(item, outlook))) {
      if (entry.partialFrom !== undefined) partialities.push(entry.partialFrom);
      if (entry.assumedIn !== PROD) assumedIn ??= entry.assumedIn;
    }
  }
  return { ready, taint: { assumedIn, partialFrom: partialities.length > 0 ? Math.max(...partialities) : undefined } };
}

function supplyOf(feeder: Model, covered: readonly Span[], reader: Model, graph: Graph, outlook: Outlook) {
  const { schedule } = feeder.definition;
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
  return !views.some((view) => graph.feeders(view).includes(feeder));
}

/** A model's ledger once a batch has been written. `now` is the database's clock. */
export function afterBatch(model: Model, batch: Span, taint: Taint, situation: Situation, now: number): Ledger {
  const { graph, ledgers, outlook } = situation;
  const { entries, guardian, revision } = ledgerOf(ledgers, model);
  const withEntries = (next: Entry[]) => ({ entries: next, guardian, revision: revision + 1, failedAs: null });
  const inputs = Object.fromEntries(tablesBeneath(model, graph).map(({ name, version }) => [name, version.relation]));
  const traits = { checks: checkIds(model), inputs, ...taint };
  const early = { ...traits, earlyIn: outlook.environment };
  if (model.definition.kind.name === 'SEED') return withEntries([{ start: DAWN, end: FOREVER, ...traits }]);
  if (!isPartitioned(model)) {
    const seen = revisionsSeen(model, situation);
    return withEntries([
      { start: DAWN, end: batch.end, seen, ...(batch.end > now && outlook.isAhead ? early : traits) },
    ]);
  }
  const present = outlook.isAhead ? floor(now, model.definition.schedule) : FOREVER;
  const parts = [
    { start: batch.start, end: Math.min(batch.end, present), ...traits },
    { start: Math.max(batch.start, present), end: batch.end, ...early },
  ];
  return withEntries(
    record(
      entries,
      parts.filter(({ start, end }) => start < end),
    ),
  );
}
