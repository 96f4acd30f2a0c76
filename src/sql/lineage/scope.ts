import type { RangeVar } from 'libpg-query';
import { findField, wholeRow, type Match } from './fields.ts';
import type { RoutineTraits } from './routines.ts';
import { derive, unclear, type Field, type Relation, type Term } from './term.ts';

/** What one query's analysis asks of the world. */
export interface Context {
  readonly relation: (table: RangeVar) => Relation;
  readonly routine: (path: readonly string[]) => RoutineTraits | undefined;
  /** The time macro for which the constant at this location stands in. */
  readonly macroAt: (location: number | undefined) => string | undefined;
  /** A bit of `reads` that no column has. */
  readonly spareBit: () => bigint;
  /** How often each volatile call has been met. */
  readonly volatileCalls: Map<string, number>;
  /** Something was counted among the rows only because it might affect them. */
  hasDoubts: boolean;
}

/** One SELECT, and what its expressions have shown about it so far. */
export class Level {
  readonly ctes = new Map<string, () => Relation>();
  readonly windows = new Map<string, Term>();
  /** Expressions that decide how many rows there are, wherever they stand. */
  readonly shapers: Term[] = [];
  isAggregated = false;
  itemCount = 0;
  /** References to its own columns, and from within it to outer ones. They tell to which SELECT an aggregate belongs. */
  ownReferences = 0;
  outerReferences = 0;

  constructor(readonly hasGroupBy: boolean) {}
}

/** Something in FROM, as names reach it. */
export interface Item {
  readonly name?: string;
  readonly fields: readonly Field[];
  /** Present for a table without an alias, which a schema may qualify. */
  readonly table?: RangeVar;
  /** Inside a join, whose own fields answer for bare names. */
  readonly isJoined?: true;
}

export interface Scope {
  readonly context: Context;
  readonly level: Level;
  readonly items: readonly Item[];
  readonly outer?: Scope;
}

/** From the innermost outwards. */
export function chainOf(innermost: Scope): Scope[] {
  const chain: Scope[] = [];
  for (let scope: Scope | undefined = innermost; scope; scope = scope.outer) chain.push(scope);
  return chain;
}

/** Notes a reference to a scope that many levels out, and gives its term as seen from here. */
export function reach(from: Scope, distance: number, { term, isSure }: Match): Term {
  chainOf(from).forEach(({ level }, i) => {
    if (i < distance) level.outerReferences++;
    else if (i === distance && isSure) level.ownReferences++;
  });
  return distance === 0 ? term : derive(['outer', distance], [term]);
}

export function findLocalColumn({ items }: Scope, name: string): Match | undefined {
  const matches = items.flatMap(({ fields, isJoined }) => (isJoined ? [] : (findField(fields, name) ?? [])));
  if (matches.length === 0) return undefined;
  return matches.find(({ isSure }) => isSure) ?? { term: anyOf(matches.map(({ term }) => term)), isSure: false };
}

export function anyOf(terms: readonly Term[]): Term {
  const [first, second] = terms;
  if (!first) unclear('a name that matches nothing');
  return second ? derive('any of', terms) : first;
}

const SYSTEM_COLUMNS = new Set(['tableoid', 'ctid', 'xmin', 'xmax', 'cmin', 'cmax']);

/** A bare name is a column of the nearest scope that has one, or failing that a whole row. */
export function resolveBareName(scope: Scope, name: string): Term {
  const possible: Term[] = [];
  for (const [distance, candidate] of chainOf(scope).entries()) {
    const match = findLocalColumn(candidate, name);
    if (match) possible.push(reach(scope, distance, match));
    if (match?.isSure) return anyOf(possible);
    if (SYSTEM_COLUMNS.has(name)) unclear('a system column');
  }
  const found = findItem(scope, [name]);
  if (found)
    possible.push(reach(scope, found.distance, { term: wholeRow(found.item.fields), isSure: possible.length === 0 }));
  return anyOf(possible);
}

/** By `alias`, `table` or `schema.table`. */
export function findItem(scope: Scope, path: readonly string[]): { item: Item; distance: number } | undefined {
  const [name, schema] = path.toReversed();
  const isNamed = ({ name: own, table }: Item) =>
    own === name && (schema === undefined || (table !== undefined && (table.schemaname ?? schema) === schema));
  const found = chainOf(scope).flatMap(({ items }, distance) =>
    items.filter(isNamed).map((item) => ({ item, distance })),
  );
  if (schema !== undefined && found.length > 1 && found[0]?.item.table?.schemaname === undefined)
    unclear('the schema of a table');
  return found[0];
}
