import { required } from '../errors.ts';
import { isVouchedFor } from '../model/categorization.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isRouter, isTimeRange, isView, replayOf, type Model } from '../model/model.ts';
import { ALWAYS, FOREVER, intersect, merge, subtract, type Span } from '../time/span.ts';
import { axisOf } from './axis.ts';
import { coverage, EMPTY_LEDGER, isTrusted, ledgerOf, type Situation } from './ledger.ts';
import { readsOnlyTheBatch } from './readiness.ts';
import type { Scope } from './scope.ts';
import { spansAffected } from './staleness.ts';
import { inputsOf } from './work.ts';

/**
 * Equal code is not equal data: sources move, and `random()` does not repeat. So wherever a reader keeps rows that
 * came from another table of its parent, the two tables are compared on the columns that it reads.
 */
export interface Pairing {
  readonly key: string;
  readonly parent: Model;
  readonly oldRelation: string;
  readonly columns: readonly string[];
  /** Without one, the pairing only looks for history that came out empty. */
  readonly reader?: Model;
}

export interface Comparison {
  readonly compared: readonly Span[];
  readonly differing: readonly Span[];
  /** The old table has rows there, and the new one has none. */
  readonly emptied: readonly Span[];
}

/** By the key of a pairing. */
export type Comparisons = Readonly<Record<string, Comparison>>;

export function findPairings({ graph, ledgers, outlook }: Situation, { histories = {} }: Scope): Pairing[] {
  const pairing = (parent: Model, oldRelation: string, columns: readonly string[], reader?: Model): Pairing => ({
    key: JSON.stringify([oldRelation, parent.version.relation, columns]),
    ...{ parent, oldRelation, columns, reader },
  });
  const ofReaders = graph.nodes.flatMap((reader) => {
    const entries = isView(reader)
      ? []
      : ledgerOf(ledgers, reader).entries.filter((entry) => isTrusted(entry, outlook));
    return Object.entries(entries.length > 0 ? inputsOf(reader, graph) : {}).flatMap(([name, tables]) => {
      const parent = required(graph.withRelation(tables.at(-1) ?? ''), `table of ${name}`);
      const others = new Set(entries.flatMap(({ inputs }) => supersededInputs(inputs?.[name] ?? [], tables)));
      const columns = others.size > 0 && !isVouchedFor(parent.version) ? columnsRead(reader, parent, graph) : undefined;
      return columns ? Array.from(others, (oldRelation) => pairing(parent, oldRelation, columns, reader)) : [];
    });
  });
  return [
    ...ofReaders,
    ...Object.entries(histories).map(([name, oldRelation]) => pairing(graph.get(name), oldRelation, [])),
  ];
}

/** Of the tables that some rows came from, those whose time the parent's latest table may have taken over. */
function supersededInputs(recorded: readonly string[], tables: readonly string[]): string[] {
  const lastKnown = tables.findLast((table) => recorded.includes(table));
  const gone = recorded.filter((table) => !tables.includes(table));
  return lastKnown === undefined || lastKnown === tables.at(-1) ? gone : [...gone, lastKnown];
}

/** The columns of a table that can affect a reader, directly or through views. None if only its checks read it. */
function columnsRead(reader: Model, table: Model, graph: Graph): string[] | undefined {
  const read = new Map(Object.entries(reader.version.reads).map(([name, columns]) => [name, new Set(columns)]));
  const viewsReadBy = (model: Model) =>
    graph.dependencies(model).filter((parent) => isView(parent) && !isRouter(parent));
  const views = new Set(viewsReadBy(reader));
  for (const view of views) for (const parent of viewsReadBy(view)) views.add(parent);

  for (const { name, definition, version } of graph.nodes.filter((model) => views.has(model)).reverse()) {
    const wanted = read.get(name);
    if (!wanted) continue;
    for (const parent of definition.parents) if (!read.has(parent)) read.set(parent, new Set());
    const { inputs, rows, columns } = version.lineage;
    for (const position of [...rows, ...columns.filter((_, i) => wanted.has(version.columns[i]?.name ?? '')).flat()]) {
      const [relation = '', column = ''] = inputs[position] ?? [];
      read.get(relation)?.add(column);
    }
  }
  const columns = read.get(table.name);
  return columns && table.version.columns.map(({ name }) => name).filter((name) => columns.has(name));
}

/** The ledgers must include those of the old relations. */
function oldCoverage({ oldRelation }: Pairing, { ledgers }: Situation): Span[] {
  return merge((ledgers.get(oldRelation) ?? EMPTY_LEDGER).entries);
}

/** What both tables have, and has not been compared yet. */
export function spansToCompare(pairing: Pairing, comparisons: Comparisons, situation: Situation): Span[] {
  const { ledgers, outlook } = situation;
  const { entries } = ledgerOf(ledgers, pairing.parent);
  const computed = coverage({ entries: entries.filter(({ assumedIn }) => assumedIn === undefined) }, outlook);
  return subtract(intersect(oldCoverage(pairing, situation), computed), comparisons[pairing.key]?.compared ?? []);
}

export interface Verdict {
  /** The reader's intervals that rest on rows which differ. */
  readonly differing: readonly Span[];
  /** Those that rest on rows which could not be compared, as when the old table is gone. */
  readonly unproven: readonly Span[];
}

/** What a refresh of the parent would have the reader compute again. */
export function verdictOn(pairing: Pairing, reader: Model, comparisons: Comparisons, situation: Situation): Verdict {
  const { parent, oldRelation, key } = pairing;
  const isUnaffected =
    (!isTimeRange(parent) && isPartitioned(reader)) ||
    replayOf(reader) === 'never' ||
    situation.ledgers.get(oldRelation)?.revision === 0;
  if (isUnaffected) return { differing: [], unproven: [] };
  const { compared = [], differing = [] } = comparisons[key] ?? {};
  const old = oldCoverage(pairing, situation);
  const unproven =
    old.length > 0 ? subtract(intersect(old, [{ start: parent.version.start, end: FOREVER }]), compared) : ALWAYS;

  const resting = merge(
    ledgerOf(situation.ledgers, reader).entries.filter(({ inputs }) => inputs?.[parent.name]?.includes(oldRelation)),
  );
  const affected = (spans: readonly Span[]) =>
    intersect(
      spansAffected(spans, axisOf(parent), axisOf(reader), readsOnlyTheBatch(reader, parent, situation.graph)),
      resting,
    );
  return { differing: affected(differing), unproven: affected(unproven) };
}
