// Which changes are forward-only.
import type { Definition } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { incrementsOf } from '../model/kind.ts';
import { isTimeRange, type Forward, type Model, type Version } from '../model/model.ts';
import { parseInstant } from '../time/instant.ts';
import { DAWN, intersect, merge } from '../time/span.ts';
import { ledgerOf, type Ledgers } from './ledger.ts';
import { differsItself, forerunnerIn, type Heritage } from './succession.ts';

/** A forward-only change that an environment has deployed, so that it is promoted as one without the flag. */
export interface ForwardMemory {
  /** The data hash of the new logic. */
  readonly data: string;
  readonly effectiveFrom?: number;
}

export interface ForwardWishes {
  /** Every change of the plan is forward-only. */
  readonly isAsked: boolean;
  readonly effectiveFrom?: string;
  readonly remembered: readonly ForwardMemory[];
  readonly executionTime: number;
}

export function memoriesOf(graph: Graph): ForwardMemory[] {
  return graph.nodes.flatMap(({ version: { forward, eras, fingerprint } }) =>
    forward && !eras ? [{ data: fingerprint.data, effectiveFrom: forward.effectiveFrom }] : [],
  );
}

/**
 * A change is forward-only if the plan, the model or an earlier plan says so, or if nothing reaches the model but the
 * forward-only changes of its parents. `histories` are the graphs that a model's history is looked up in.
 */
export function forwardOf(
  { name, definition, version }: Model,
  parents: readonly Model[],
  histories: readonly (Graph | undefined)[],
  wishes: ForwardWishes,
): Forward | undefined {
  const before = forerunnerIn(name, ...histories);
  if (!before) return undefined;
  const old = before.table.version;
  const causes = parents.filter((parent) => {
    const read = before.graph.withRelation(old.inputs[parent.name] ?? '');
    return (
      read &&
      differIn(
        read.version,
        parent.version,
        [old, version].flatMap(({ reads }) => reads[parent.name] ?? []),
      )
    );
  });
  const follows = causes.filter((parent) => parent.version.forward).map((parent) => parent.name);
  if (!differsItself(old, version) && follows.length > 0 && follows.length === causes.length) return { follows };

  const memory = wishes.remembered.find(
    (known) => known.data === version.fingerprint.data && !isSpent(known, before.graph),
  );
  if (!wishes.isAsked && !memory && !incrementsOf(definition.kind).isForwardOnly) return undefined;
  const given = parseInstant(wishes.effectiveFrom ?? '', wishes.executionTime, definition.schedule.zone);
  return { follows, effectiveFrom: given?.time ?? memory?.effectiveFrom };
}

/** Whether `forwardOf` could find any of these changes forward-only. */
export function mayGoForward(
  changed: readonly Definition[],
  { base, prod }: Pick<Heritage, 'base' | 'prod'>,
  wishes: ForwardWishes,
): boolean {
  return (
    wishes.isAsked ||
    wishes.remembered.length > 0 ||
    changed.some(({ kind }) => incrementsOf(kind).isForwardOnly) ||
    (base !== prod && base?.models.some(({ version }) => version.forward) === true)
  );
}

/** The change has been made, and superseded. Taking its date again would undo every era since. */
function isSpent({ data, effectiveFrom }: ForwardMemory, graph: Graph): boolean {
  return graph.nodes.some((node) => {
    const { fingerprint, start, until = DAWN } = node.version;
    const hasServed = effectiveFrom !== undefined && until > effectiveFrom;
    return fingerprint.data === data && hasServed && (!isTimeRange(node) || start === effectiveFrom);
  });
}

function differIn(before: Version, after: Version, columns: readonly string[]): boolean {
  const hashOf = ({ fingerprint, columns: all }: Version, column: string) =>
    fingerprint.columns[all.findIndex(({ name }) => name === column)];
  return (
    before.fingerprint.rows !== after.fingerprint.rows ||
    columns.some((column) => hashOf(before, column) !== hashOf(after, column))
  );
}

/** By model, the end of its last whole interval that is done. */
export function coverageEndsOf(graph: Graph | undefined, ledgers: Ledgers): Map<string, number> {
  const ends = new Map<string, number>();
  for (const model of graph?.models ?? []) {
    const done = graph
      ?.eras(model)
      .flatMap(({ table, ...span }) => intersect(ledgerOf(ledgers, table).entries, merge([span])));
    const last = done?.findLast(({ isPartial }) => !isPartial);
    if (last) ends.set(model.name, last.end);
  }
  return ends;
}
