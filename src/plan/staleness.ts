import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, type Model } from '../model/model.ts';
import { DAWN, FOREVER, intersect, merge, subtract, type Span } from '../time/span.ts';
import { ceil, floor, type Unit } from '../time/unit.ts';
import { record, type Entry } from './ledger.ts';
import { readsOnlyTheBatch } from './work.ts';

/** What staleness needs to know of a table, in any version of its model. */
export interface TableOutline {
  readonly relation: string;
  readonly model: string;
  /** Null for a table that is replaced whole. */
  readonly unit: Unit | null;
  /** For each table that it reads, by model: whether a batch reads only its own span of it. */
  readonly feeders: Readonly<Record<string, boolean>>;
}

export function outlineOf(model: Model, graph: Graph): TableOutline {
  const tables = isView(model) ? [] : graph.feeders(model).filter((feeder) => !isView(feeder));
  return {
    relation: model.version.relation,
    model: model.name,
    unit: isPartitioned(model) ? model.definition.schedule.unit : null,
    feeders: Object.fromEntries(tables.map((table) => [table.name, readsOnlyTheBatch(model, table, graph)])),
  };
}

const ALWAYS = [{ start: DAWN, end: FOREVER }];

/** The part of a reader that rests on these spans of a feeder. */
export function spansAffected(changed: readonly Span[], unit: Unit | null, readsOnlyTheBatch: boolean): Span[] {
  const [first] = changed;
  if (!first) return [];
  if (unit === null) return ALWAYS;
  return merge(
    (readsOnlyTheBatch ? changed : [{ start: first.start, end: FOREVER }]).map(({ start, end }) => ({
      start: start === DAWN ? DAWN : floor(start, unit),
      end: end === FOREVER ? FOREVER : ceil(end, unit),
    })),
  );
}

/**
 * Follows refills down through every table that reads them, and gives the stale spans by relation. As with any
 * refresh, a table that is replaced whole does not make the history of its readers stale.
 */
export function spreadStaleness(
  tables: readonly TableOutline[],
  seeds: ReadonlyMap<string, readonly Span[]>,
): Map<string, Span[]> {
  const readers = new Map<string, TableOutline[]>();
  for (const table of tables) {
    for (const feeder of Object.keys(table.feeders)) {
      if (!readers.get(feeder)?.push(table)) readers.set(feeder, [table]);
    }
  }
  const stale = new Map<string, Span[]>();
  // A queue rather than graph order, since versions of different ages may read each other in a circle.
  const queue = tables.flatMap((table) =>
    seeds.has(table.relation) ? [{ table, spans: seeds.get(table.relation) ?? [] }] : [],
  );
  for (const { table, spans } of queue) {
    const known = stale.get(table.relation) ?? [];
    const added = subtract(spans, known);
    if (added.length === 0) continue;
    stale.set(table.relation, merge([...known, ...added]));
    for (const reader of readers.get(table.model) ?? []) {
      if (table.unit === null && reader.unit !== null) continue;
      queue.push({ table: reader, spans: spansAffected(added, reader.unit, reader.feeders[table.model] === true) });
    }
  }
  return stale;
}

/** The rows stay for readers until a batch replaces them; only the ledger stops counting them. */
export function markStale(entries: readonly Entry[], spans: readonly Span[]): Entry[] {
  return record(
    entries,
    intersect(entries, spans).map((entry) => ({ ...entry, isStale: true })),
  );
}
