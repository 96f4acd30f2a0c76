import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, type Model } from '../model/model.ts';
import { DAWN, FOREVER, intersect, merge, subtract, type Span } from '../time/span.ts';
import { advance, ceil, type Unit } from '../time/unit.ts';
import { record, type Entry, type Ledgers } from './ledger.ts';
import { readsOnlyTheBatch } from './work.ts';

/** What staleness needs to know of a table, in any version of its model. */
export interface TableOutline {
  readonly relation: string;
  readonly model: string;
  /** Null for a table that is replaced whole. */
  readonly unit: Unit | null;
  /**
   * The tables, views and sources that it reads, directly or through views. False for a table of which a batch may
   * read more than its own span.
   */
  readonly feeders: Readonly<Record<string, boolean>>;
}

export function outlineOf(model: Model, graph: Graph): TableOutline {
  const readers = new Set(isView(model) ? [] : [model]);
  const feeders: [string, boolean][] = [];
  for (const { definition } of readers) {
    for (const { name } of definition.sources) feeders.push([name, true]);
    for (const parent of definition.parents.map((name) => graph.get(name))) {
      feeders.push([parent.name, !isPartitioned(parent) || readsOnlyTheBatch(model, parent, graph)]);
      if (isView(parent)) readers.add(parent);
    }
  }
  return {
    relation: model.version.relation,
    model: model.name,
    unit: isPartitioned(model) ? model.definition.schedule.unit : null,
    feeders: Object.fromEntries(feeders),
  };
}

const ALWAYS = [{ start: DAWN, end: FOREVER }];

export function widen(spans: readonly Span[], unit: Unit, lookback = 0): Span[] {
  return merge(
    spans.map(({ start, end }) => ({
      start: start === DAWN ? DAWN : advance(start, unit, -lookback),
      end: end === FOREVER ? FOREVER : ceil(end, unit),
    })),
  );
}

/** The part of a reader that rests on these spans of a feeder. */
export function spansAffected(
  changed: readonly Span[],
  unit: Unit | null,
  readsOnlyTheBatch: boolean,
  lookback = 0,
): Span[] {
  const [first] = changed;
  if (!first) return [];
  return unit === null
    ? ALWAYS
    : widen(readsOnlyTheBatch ? changed : [{ start: first.start, end: FOREVER }], unit, lookback);
}

/** Why rows must be computed again. */
export interface Upset {
  /** Spans of particular tables, as after a lookback or a comparison. By relation. */
  readonly refills?: ReadonlyMap<string, readonly Span[]>;
  readonly restatement?: Restatement;
}

/** A span of models or sources that was wrong, in every version. */
export interface Restatement extends Span {
  readonly names: readonly string[];
}

export interface Spread {
  /** By relation. */
  readonly stale: Map<string, Span[]>;
  /** The models at which a restatement stopped. */
  readonly stops: Set<string>;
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
  const readers = new Map<string, TableOutline[]>();
  for (const table of tables) {
    for (const feeder of Object.keys(table.feeders))
      if (!readers.get(feeder)?.push(table)) readers.set(feeder, [table]);
  }
  const settingsOf = ({ model }: TableOutline) => {
    const kind = graph?.find(model)?.definition.kind;
    return kind?.name === 'INCREMENTAL_BY_TIME_RANGE' ? kind : undefined;
  };
  const [stale, stops] = [new Map<string, Span[]>(), new Set<string>()];

  function follow(queue: { table: TableOutline; spans: readonly Span[] }[], isRestatement: boolean): void {
    const [reached, visits] = [new Map<string, Span[]>(), new Map<string, number>()];
    for (const { table, spans } of queue) {
      const { relation, model, unit } = table;
      const known = reached.get(relation) ?? [];
      const added = subtract((visits.get(relation) ?? 0) < MAX_VISITS ? spans : ALWAYS, known);
      if (added.length === 0) continue;
      if (isRestatement && settingsOf(table)?.disablesRestatement) {
        stops.add(model);
        continue;
      }
      visits.set(relation, (visits.get(relation) ?? 0) + 1);
      reached.set(relation, merge([...known, ...added]));
      stale.set(relation, unit === null ? ALWAYS : merge([...(stale.get(relation) ?? []), ...added]));
      for (const reader of readers.get(model) ?? []) {
        if (reader.unit === null) queue.push({ table: reader, spans: added });
        else if (unit !== null || isRestatement) {
          queue.push({
            table: reader,
            spans: spansAffected(added, reader.unit, reader.feeders[model] === true, settingsOf(reader)?.lookback),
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
  if (restatement) {
    const [names, tableNames] = [new Set(restatement.names), new Set(tables.map(({ model }) => model))];
    // A view or a source has no rows of ours, so restating it begins at the tables that read it.
    const isFirst = ({ model, feeders }: TableOutline) =>
      names.has(model) || Object.keys(feeders).some((name) => names.has(name) && !tableNames.has(name));
    const span = [{ start: restatement.start, end: restatement.end }];
    follow(
      tables.filter(isFirst).map((table) => ({ table, spans: table.unit === null ? span : widen(span, table.unit) })),
      true,
    );
  }
  return { stale, stops };
}

/** The rows stay for readers until a batch replaces them; only the ledger stops counting them. */
export function markStale(entries: readonly Entry[], spans: readonly Span[]): Entry[] {
  return record(
    entries,
    intersect(entries, spans).map((entry) => ({ ...entry, isStale: true })),
  );
}

/** What an upset would do to one graph's ledgers, for a plan to show. */
export function imagineUpset(
  graph: Graph,
  ledgers: Ledgers,
  upset: Upset,
  isProd: boolean,
): Spread & { ledgers: Ledgers } {
  const spread = spreadStaleness(
    graph.models.filter((model) => !isView(model)).map((model) => outlineOf(model, graph)),
    upset,
    graph,
  );
  const marked = Array.from(ledgers, ([relation, ledger]) => {
    const spans = isProd || ledger.guardian === null ? spread.stale.get(relation) : undefined;
    return [relation, spans ? { ...ledger, entries: markStale(ledger.entries, spans) } : ledger] as const;
  });
  return { ...spread, ledgers: new Map(marked) };
}
