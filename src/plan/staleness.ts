import { groupBy } from '../groups.ts';
import type { Graph } from '../model/graph.ts';
import { incrementsOf } from '../model/kind.ts';
import { isPartitioned, isRouter, isView, type Model } from '../model/model.ts';
import { ALWAYS, DAWN, FOREVER, intersect, merge, subtract, type Span } from '../time/span.ts';
import { advance, ceil, type Grid } from '../time/unit.ts';
import { windowIn, type Window } from '../time/window.ts';
import { UTC } from '../time/zone.ts';
import { axisOf, touchedBy, type Axis } from './axis.ts';
import { record, type Entry, type Ledgers } from './ledger.ts';
import { readsOnlyTheBatch } from './readiness.ts';

/** What staleness needs to know of a table, in any version of its model. */
export interface TableOutline {
  readonly relation: string;
  readonly model: string;
  /** Null for a table that is replaced whole. */
  readonly axis: Axis | null;
  /**
   * The tables, views and sources that it reads, directly or through views. False for a table of which a batch may
   * read more than its own span.
   */
  readonly feeders: Readonly<Record<string, boolean>>;
}

export function outlineOf(model: Model, graph: Graph): TableOutline {
  const readers = new Set(isView(model) ? [] : [model]);
  const feeders: [string, boolean][] = [];
  for (const reader of readers) {
    for (const { name } of reader.definition.sources) feeders.push([name, true]);
    for (const parent of graph.parents(reader)) {
      feeders.push([parent.name, !isPartitioned(parent) || readsOnlyTheBatch(model, parent, graph)]);
      if (isView(parent) && !isRouter(parent)) readers.add(parent);
    }
  }
  return {
    relation: model.version.relation,
    model: model.name,
    axis: axisOf(model),
    feeders: Object.fromEntries(feeders),
  };
}

export function widen(spans: readonly Span[], grid: Grid, lookback = 0): Span[] {
  return merge(
    spans.map(({ start, end }) => ({
      start: start === DAWN ? DAWN : advance(start, grid, -lookback),
      end: end === FOREVER ? FOREVER : ceil(end, grid),
    })),
  );
}

/** The part of a reader that rests on these spans of a feeder. */
export function spansAffected(
  changed: readonly Span[],
  feeder: Axis | null,
  reader: Grid | null,
  readsOnlyTheBatch: boolean,
  lookback = 0,
): Span[] {
  const touched = reader ? touchedBy(changed, feeder, reader.zone) : changed;
  const [first] = touched;
  if (!first) return [];
  return reader === null
    ? [...ALWAYS]
    : widen(readsOnlyTheBatch ? touched : [{ start: first.start, end: FOREVER }], reader, lookback);
}

/** Why rows must be computed again. */
export interface Upset {
  /** Spans of particular tables, as after a lookback or a comparison. By relation. */
  readonly refills?: ReadonlyMap<string, readonly Span[]>;
  readonly restatement?: Restatement;
}

/** A span of models or sources that was wrong, in every version. */
export interface Restatement extends Window {
  readonly names: readonly string[];
  /** In place of the window. */
  readonly spans?: readonly Span[];
}

export interface Spread {
  /** By relation. */
  readonly stale: Map<string, Span[]>;
  /** The part of that which is there only because of the restatement. */
  readonly restated: Map<string, Span[]>;
  /** The models at which a restatement stopped. */
  readonly stops: Set<string>;
}

interface Visit {
  readonly table: TableOutline;
  readonly spans: readonly Span[];
  /** Of the table that the spans came from, when they pass through one that has none. */
  readonly origin?: Axis | null;
}

/** What a table must do again for these spans. One that cannot redo an interval is restated whole. */
function redone(spans: readonly Span[], axis: Axis | null, isRestatement: boolean): readonly Span[] {
  const [first] = spans;
  const replay = axis?.replay ?? 'alone';
  if (!first || replay === 'alone') return spans;
  return replay === 'never' && isRestatement ? ALWAYS : [{ start: first.start, end: FOREVER }];
}

/** Versions of different ages may read each other in a circle, in which lookbacks would add up for ever. */
const MAX_VISITS = 1000;

/**
 * Follows an upset down through every table that reads it. An ordinary refresh of a table that is replaced whole does
 * not make its readers' history stale; a restatement passes its span through. `graph` has the models' settings.
 */
export function spreadStaleness(
  tables: readonly TableOutline[],
  { refills, restatement }: Upset,
  graph?: Graph,
): Spread {
  const reads = tables.flatMap((reader) => Object.keys(reader.feeders).map((feeder) => ({ reader, feeder })));
  const readers = groupBy(reads, ({ feeder }) => feeder);
  const settingsOf = ({ model }: TableOutline) => incrementsOf(graph?.find(model)?.definition.kind);
  const [stale, stops] = [new Map<string, Span[]>(), new Set<string>()];

  function follow(queue: Visit[], isRestatement: boolean): void {
    const [reached, visits] = [new Map<string, Span[]>(), new Map<string, number>()];
    for (const { table, spans, origin = null } of queue) {
      const { relation, model, axis } = table;
      const known = reached.get(relation) ?? [];
      const added = subtract(
        (visits.get(relation) ?? 0) < MAX_VISITS ? redone(spans, axis, isRestatement) : ALWAYS,
        known,
      );
      if (added.length === 0) continue;
      if (isRestatement && settingsOf(table).disablesRestatement) {
        stops.add(model);
        continue;
      }
      visits.set(relation, (visits.get(relation) ?? 0) + 1);
      reached.set(relation, merge([...known, ...added]));
      stale.set(relation, axis === null ? [...ALWAYS] : merge([...(stale.get(relation) ?? []), ...added]));
      for (const { reader } of readers.get(model) ?? []) {
        if (reader.axis === null) queue.push({ table: reader, spans: added, origin: axis ?? origin });
        else if (isRestatement || (axis !== null && reader.axis.replay !== 'never')) {
          queue.push({
            table: reader,
            spans: spansAffected(
              added,
              axis ?? origin,
              reader.axis,
              reader.feeders[model] === true,
              settingsOf(reader).lookback,
            ),
          });
        }
      }
    }
  }

  follow(
    tables.flatMap((table) =>
      refills?.has(table.relation) ? [{ table, spans: refills.get(table.relation) ?? [] }] : [],
    ),
    false,
  );
  const refilled = new Map(stale);
  if (restatement) {
    const [names, tableNames] = [new Set(restatement.names), new Set(tables.map(({ model }) => model))];
    // A view or a source has no rows of ours, so restating it begins at the tables that read it.
    const namedIn = ({ model, feeders }: TableOutline) =>
      [model, ...Object.keys(feeders).filter((name) => !tableNames.has(name))].filter((name) => names.has(name));
    const firstVisit = (table: TableOutline): Visit => {
      // Dates are the named model's own, and those of the table too: it may be another version, or read a source.
      const zones = [table.model, ...namedIn(table)].flatMap(
        (name) => graph?.find(name)?.definition.schedule.zone ?? [],
      );
      const spans =
        restatement.spans ??
        merge(
          [...zones, table.axis?.zone ?? zones[0] ?? UTC].map((zone) => {
            const { start = DAWN, end = FOREVER } = windowIn(restatement, zone);
            return { start, end };
          }),
        );
      return { table, spans: table.axis ? widen(spans, table.axis) : spans };
    };
    follow(tables.filter((table) => namedIn(table).length > 0).map(firstVisit), true);
  }
  const restated = new Map(
    Array.from(stale, ([relation, spans]) => [relation, subtract(spans, refilled.get(relation) ?? [])]),
  );
  return { stale, restated, stops };
}

/** The rows stay for readers until a batch replaces them; only the ledger stops counting them. */
export function markStale(
  entries: readonly Entry[],
  { relation, axis }: TableOutline,
  spread: Spread,
): readonly Entry[] {
  const spans = spread.stale.get(relation) ?? [];
  const inherited = merge(entries.filter(({ isInherited }) => isInherited));
  const restated = spread.restated.get(relation) ?? [];
  // What an earlier version captured cannot be computed again, and where nothing can be redone alone, nor can the rest.
  const spared = inherited.length > 0 && axis?.replay === 'never' ? restated : intersect(restated, inherited);
  const isVoid = axis?.carriesState === true && spans[0]?.start === DAWN && inherited.length === 0;
  return record(
    entries,
    intersect(entries, subtract(spans, spared)).map((entry) => ({
      ...entry,
      isStale: true,
      ...(isVoid && { isVoid }),
    })),
  );
}

/** What an upset would do to one graph's ledgers, for a plan to show. */
export function imagineUpset(
  graph: Graph,
  ledgers: Ledgers,
  upset: Upset,
  isProd: boolean,
): Spread & { ledgers: Ledgers } {
  const tables = graph.nodes.filter((model) => !isView(model)).map((model) => outlineOf(model, graph));
  const spread = spreadStaleness(tables, upset, graph);
  const marked = new Map(ledgers);
  for (const table of tables.filter(({ relation }) => spread.stale.has(relation))) {
    const ledger = ledgers.get(table.relation);
    if (ledger && (isProd || ledger.guardian === null))
      marked.set(table.relation, { ...ledger, entries: markStale(ledger.entries, table, spread) });
  }
  return { ...spread, ledgers: marked };
}
