import type { Reader } from '../foreign/dialect.ts';
import { postgresReader } from '../foreign/postgres.ts';
import type { Graph } from '../model/graph.ts';
import { isView, type Model } from '../model/model.ts';
import { toIsoSpans } from '../plan/build-plan.ts';
import { join, sql } from '../sql/text.ts';
import { intersect, subtract } from '../time/span.ts';
import { unlessUtc } from '../time/zone.ts';
import { DATA_SCHEMA } from '../warehouse/relations.ts';
import { timeColumnOf, timeFilter } from '../warehouse/time-column.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { coveredIntervals } from './coverage.ts';
import { awaitSides, bothSides, SIDES, unread, type Sides, type TableDiff } from './result.ts';
import { diffTables, type CompareOptions, type Table } from './tables.ts';

export interface ModelOptions extends CompareOptions {
  /** Compare all of a time-range model's rows, also in intervals that only one side covers. */
  readonly allIntervals?: boolean;
}

export const SAME_TABLES = 'Both sides are served by the same tables.';

export const isShared = ({ source, target }: Sides<Model>) => source.version.relation === target.version.relation;

/** The selected models, or else all but those that the two sides share. */
export function matchModels({ source, target }: Sides<Graph>, selected?: ReadonlySet<string>) {
  const wanted = ({ models }: Graph) => models.filter(({ name }) => selected?.has(name) ?? true);
  const onlyIn = (graph: Graph, other: Graph) => wanted(graph).flatMap(({ name }) => (other.find(name) ? [] : [name]));
  const pairs = wanted(target).flatMap((model) => {
    const counterpart = source.find(model.name);
    return counterpart ? [{ source: counterpart, target: model }] : [];
  });
  return {
    pairs: selected ? pairs : pairs.filter((pair) => !isShared(pair)),
    onlyInSource: onlyIn(source, target),
    onlyInTarget: onlyIn(target, source),
  };
}

/** Undefined if its relation is gone. */
export async function tableOf(warehouse: Reader, { version, definition }: Model): Promise<Table | undefined> {
  const path = [DATA_SCHEMA, version.relation];
  const columns = await warehouse.columns(path);
  return columns && { reader: warehouse, path, columns, grains: definition.metadata.grains };
}

export async function diffModel(
  tx: Transaction,
  graphs: Sides<Graph>,
  models: Sides<Model>,
  options: ModelOptions,
): Promise<TableDiff> {
  const { name, definition } = models.target;
  if (isShared(models)) return unread(name, SAME_TABLES, true);
  const warehouse = postgresReader(tx);
  const [source, target] = [await tableOf(warehouse, models.source), await tableOf(warehouse, models.target)];
  if (!source || !target) return unread(name, `The ${source ? 'target' : 'source'}'s table or view no longer exists.`);
  const tables = { source, target };
  if (options.allIntervals) return diffTables(warehouse, name, tables, options);

  const covered = await awaitSides((side) => coveredIntervals(tx, models[side], graphs[side]));
  if (!SIDES.every((side) => timeColumnOf(models[side]))) {
    const unbuilt = SIDES.filter((side) => !isView(models[side]) && covered[side].length === 0);
    const obstacle = unbuilt.length === 1 ? `The ${unbuilt.join()}'s table has not been built.` : undefined;
    return diffTables(warehouse, name, tables, options, obstacle);
  }
  const shared = intersect(covered.source, covered.target);
  const scoped = bothSides((side) => {
    const filters = shared.flatMap((span) => timeFilter(models[side], span) ?? []);
    return { ...tables[side], filter: join([sql`FALSE`, ...filters], ' OR ') };
  });
  const isDisjoint = shared.length === 0 && SIDES.some((side) => covered[side].length > 0);
  const obstacle = isDisjoint ? 'The sides cover no interval in common; --all-intervals compares all rows.' : undefined;
  return {
    ...(await diffTables(warehouse, name, scoped, options, obstacle)),
    intervals: {
      compared: toIsoSpans(shared),
      onlyInSource: toIsoSpans(subtract(covered.source, shared)),
      onlyInTarget: toIsoSpans(subtract(covered.target, shared)),
      timeZone: unlessUtc(definition.schedule.zone),
    },
  };
}
