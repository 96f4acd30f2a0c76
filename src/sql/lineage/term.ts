import { hashOf } from '../../model/hash.ts';

/**
 * A value or a set of rows, known by how it is computed. A term holds only the hashes of its parts, so a chain of
 * CTEs that would expand to an enormous expression costs one hash a step.
 */
export interface Term {
  readonly hash: string;
  /** One bit for each input column that it rests on. */
  readonly reads: bigint;
}

export interface Field {
  /** Absent when only the server knows it. */
  readonly name?: string;
  readonly term: Term;
  /** Stands for any number of columns, such as those of a function that returns a record. */
  readonly isMany?: true;
  /** The table alias, after which PostgreSQL names the column if the function turns out to return just one. */
  readonly alias?: string;
}

/** Two relations with the same `rows` hold the same rows, in the fields whose terms they share. */
export interface Relation {
  readonly rows: Term;
  readonly fields: readonly Field[];
}

/** The analysis cannot follow the query, which must then be taken to depend on all that it names. */
export class Unclear extends Error {}

export function unclear(what: string): never {
  throw new Unclear(what);
}

export function derive(label: unknown, parts: readonly (Term | undefined)[] = []): Term {
  let reads = 0n;
  for (const part of parts) if (part?.reads) reads = reads ? reads | part.reads : part.reads;
  return {
    hash: hashOf(
      label,
      parts.map((part) => part?.hash),
    ),
    reads,
  };
}

/** For parts whose order means nothing. */
export function deriveUnordered(label: string, parts: readonly Term[]): Term {
  return derive(
    label,
    parts.toSorted((a, b) => (a.hash < b.hash ? -1 : Number(a.hash > b.hash))),
  );
}

export function termsOf(fields: readonly Field[]): Term[] {
  return fields.map(({ term }) => term);
}

/** The positions of the bits that are set. */
export function bitsOf(reads: bigint): number[] {
  const digits = reads.toString(2);
  const positions: number[] = [];
  for (let at = digits.indexOf('1'); at >= 0; at = digits.indexOf('1', at + 1)) positions.push(digits.length - 1 - at);
  return positions.reverse();
}
