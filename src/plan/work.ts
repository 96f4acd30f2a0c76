import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { carriesState, checkIds, isPartitioned, isTimeRange, isView, replayOf, type Model } from '../model/model.ts';
import { DAWN, FOREVER, intersect, merge, reach, subtract, type Span } from '../time/span.ts';
import { advance, ceil, floor, wholeIntervals } from '../time/unit.ts';
import { coverage, isTrusted, ledgerOf, record, type Entry, type Ledger, type Situation } from './ledger.ts';
import { readiness, type Readiness, type Taint } from './readiness.ts';
import { restartOf } from './restart.ts';

/** What is left to do for one model. The planner shows it, and each batch works it out again under its lock. */
export interface Work {
  /** The ledger that a table which carries state must first begin anew with. The rest follows on that. */
  readonly restart?: Ledger;
  /** Due, missing, and ready in every parent. */
  readonly gaps: readonly Span[];
  /** Due and missing, but not this job's to fill yet. */
  readonly waiting: readonly Span[];
  /** Done, but never put through some of the model's checks. */
  readonly unchecked: readonly Entry[];
  /** Rows that another environment left, which prod must not serve. */
  readonly unfit: readonly Span[];
  readonly taint: Taint;
}

export function hasWork({ restart, gaps, unchecked, unfit }: Work): boolean {
  return restart !== undefined || gaps.length + unchecked.length + unfit.length > 0;
}

export function staleModels({ graph, ledgers }: Situation): Model[] {
  return graph.nodes.filter((model) =>
    ledgerOf(ledgers, model).entries.some(({ isStale, start }) => isStale && start < (model.version.until ?? FOREVER)),
  );
}

const NOT_READY: Readiness = { ready: [], taint: {} };

/** `due` is the span that the job wants filled. */
export function workFor(model: Model, due: Span, mayWrite: boolean, situation: Situation): Work {
  const { ledgers, outlook } = situation;
  const { schedule } = model.definition;
  const restart = mayWrite ? restartOf(model, situation) : undefined;
  const ledger = restart ?? ledgerOf(ledgers, model);
  const isOutdated = hasFallenBehind(model, situation);
  const covered = isOutdated && !isView(model) ? [] : coverage(ledger, outlook);
  const missing = isPartitioned(model)
    ? missingIntervals(model, due, ledger, covered)
    : wholeGap(model, due.end, covered);
  const isPartialDue = isPartitioned(model) && schedule.allowsPartials === true;
  const { ready, taint } = mayWrite && (missing.length > 0 || isPartialDue) ? readiness(model, situation) : NOT_READY;

  const writable = intersect(ready, unservedSpans(model, situation));
  const onGrid = (time: number) => (schedule.allowsPartials ? time : floor(time, schedule));
  const whole = isPartitioned(model)
    ? inTurn(model, fillable(model, intersect(missing, writable)), missing, ledger)
    : writable.flatMap(({ end }) => wholeGap(model, onGrid(Math.min(due.end, end)), covered));
  const waiting = subtract(missing, whole);
  const mayGoOn = mayWrite && isPartialDue && (replayOf(model) === 'alone' || waiting.length === 0);
  const gaps = mayGoOn ? merge([...whole, ...partialGap(model, due, ledger, situation)]) : whole;

  const wanted = checkIds(model);
  const isReplacedWhole = !isPartitioned(model) && gaps.length > 0;
  const lacksChecks = (entry: Entry) => isTrusted(entry, outlook) && wanted.some((id) => !entry.checks.includes(id));
  const isAdopting = mayWrite && outlook.environment === PROD && ledger.guardian === null && isTimeRange(model);
  const untrusted = ledger.entries.filter((entry) => !isTrusted(entry, outlook));
  return {
    restart,
    gaps,
    waiting,
    unchecked: isReplacedWhole
      ? []
      : ledger.entries
          .map((entry) => (isOutdated && isView(model) ? { ...entry, checks: [] } : entry))
          .filter(lacksChecks),
    unfit: isAdopting ? subtract(merge(untrusted), gaps) : [],
    taint,
  };
}

/** What comes before the first batch of a table that carries state cannot be added afterwards. */
function missingIntervals(model: Model, due: Span, { entries }: Ledger, covered: readonly Span[]): Span[] {
  const start = carriesState(model) ? Math.max(due.start, entries[0]?.start ?? DAWN) : due.start;
  return subtract(fillable(model, [{ start, end: due.end }]), covered);
}

/** Whole intervals. A table that carries state goes on from where it stopped, which an earlier unit may have decided. */
function fillable(model: Model, spans: readonly Span[]): Span[] {
  const { schedule } = model.definition;
  if (!carriesState(model)) return wholeIntervals(spans, schedule);
  return merge(spans.map(({ start, end }) => ({ start, end: floor(end, schedule) })));
}

/** Where each batch builds on the last, none is skipped, and state is done again to the end or not at all. */
function inTurn(model: Model, gaps: Span[], missing: readonly Span[], { entries }: Ledger): Span[] {
  const [first] = gaps;
  if (!first || replayOf(model) === 'alone') return gaps;
  const redone = carriesState(model) ? entries.findLast(({ isStale, isPartial }) => isStale && !isPartial) : undefined;
  return first.start === missing[0]?.start && first.end >= (redone?.end ?? DAWN) ? [first] : [];
}

/** The interval that has not ended, from its start and as far as the parents have got, unless that is there. */
function partialGap(model: Model, due: Span, { entries }: Ledger, situation: Situation): Span[] {
  const start = floor(due.end, model.definition.schedule);
  const end = Math.min(
    due.end,
    reach(intersect(readiness(model, situation, true).ready, unservedSpans(model, situation)), start),
  );
  const done = merge(entries.filter((entry) => isTrusted(entry, situation.outlook)));
  return start >= due.start && reach(done, start) < end ? [{ start, end }] : [];
}

/** A revert reopens a closed era. Until the switch, it may write only what lies beyond the part that prod serves. */
function unservedSpans(model: Model, { graph, ledgers }: Situation): Span[] {
  const { closedAt, guardian } = ledgerOf(ledgers, model);
  const isLimited = typeof closedAt === 'number' && guardian !== graph.writerId(model);
  return [{ start: isLimited && isPartitioned(model) ? closedAt : DAWN, end: FOREVER }];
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

/** By feeder, its tables: several if it has eras, the open one last. */
export function inputsOf(model: Model, graph: Graph): Record<string, string[]> {
  const inputs: Record<string, string[]> = {};
  for (const { name, version } of tablesBeneath(model, graph)) (inputs[name] ??= []).push(version.relation);
  return inputs;
}

/** A model's ledger once a batch has been written. `now` is the database's clock. */
export function afterBatch(model: Model, batch: Span, taint: Taint, situation: Situation, now: number): Ledger {
  const { graph, ledgers, outlook } = situation;
  const { kind, schedule } = model.definition;
  const ledger = ledgerOf(ledgers, model);
  const withEntries = (entries: Entry[]) => ({ ...ledger, entries, revision: ledger.revision + 1, failedAs: null });
  const traits = { checks: checkIds(model), inputs: inputsOf(model, graph), ...taint };
  const early = { ...traits, earlyIn: outlook.environment };
  if (kind.name === 'SEED') return withEntries([{ start: DAWN, end: FOREVER, ...traits }]);
  if (!isPartitioned(model)) {
    const seen = revisionsSeen(model, situation);
    return withEntries([
      { start: DAWN, end: batch.end, seen, ...(batch.end > now && outlook.isAhead ? early : traits) },
    ]);
  }
  // What prod cannot do again stays done, however early it was.
  const isFinal = !outlook.isAhead || (outlook.environment === PROD && replayOf(model) === 'never');
  const present = isFinal ? FOREVER : floor(now, schedule);
  const ended = floor(batch.end, schedule);
  const parts: Entry[] = [
    { start: batch.start, end: Math.min(ended, present), ...traits },
    { start: Math.max(batch.start, present), end: ended, ...early },
    { start: ended, end: batch.end, isPartial: true, ...(batch.end > now && !isFinal ? early : traits) },
  ];
  return withEntries(
    record(
      subtract(ledger.entries, [{ start: batch.start, end: ceil(batch.end, schedule) }]),
      parts.filter(({ start, end }) => start < end),
    ),
  );
}
