import type { Node } from 'libpg-query';
import { nameParts } from '../tree.ts';
import { derive, termsOf, unclear, type Field, type Term } from './term.ts';

export interface Match {
  readonly term: Term;
  /** Otherwise the name may belong to a field whose name is unknown, or to none. */
  readonly isSure: boolean;
}

interface Index {
  readonly named: Map<string, Term>;
  readonly nameless: Field[];
  wholeRow?: Term;
}

const indexes = new WeakMap<readonly Field[], Index>();

function indexOf(fields: readonly Field[]): Index {
  let index = indexes.get(fields);
  if (index) return index;
  indexes.set(fields, (index = { named: new Map(), nameless: [] }));
  for (const field of fields) {
    const { name, term } = field;
    if (name === undefined) index.nameless.push(field);
    else index.named.set(name, index.named.has(name) ? derive('namesakes', [index.named.get(name), term]) : term);
  }
  return index;
}

/** A known name settles it: had a nameless field the same name, the server would have refused the query. */
export function findField(fields: readonly Field[], name: string): Match | undefined {
  const { named, nameless } = indexOf(fields);
  const term = named.get(name);
  if (term) return { term, isSure: true };
  if (nameless.length === 0) return undefined;
  return {
    term: derive(['named', name, nameless.map(({ alias }) => alias === name)], termsOf(nameless)),
    isSure: false,
  };
}

/** Names count, since `to_jsonb` and its like show them. */
export function wholeRow(fields: readonly Field[]): Term {
  return (indexOf(fields).wholeRow ??= derive(
    ['row', fields.map(({ name, alias }) => name ?? [alias])],
    termsOf(fields),
  ));
}

/** The fields, of which the first `count` must each be one column. */
export function positional(fields: readonly Field[], count = fields.length): readonly Field[] {
  if (count > fields.length || fields.slice(0, count).some(({ isMany }) => isMany)) unclear('position of a column');
  return fields;
}

/** Applies a list of column aliases. */
export function renamed(fields: readonly Field[], aliases: readonly Node[] | undefined): readonly Field[] {
  const names = nameParts(aliases);
  if (names.length === 0) return fields;
  return positional(fields, names.length).map((field, i) =>
    i < names.length ? { name: names[i], term: field.term } : field,
  );
}
