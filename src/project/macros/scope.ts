import type { Place } from '../../errors.ts';
import type { Column } from '../../model/definition.ts';
import type { Phrase } from '../../sql/phrase.ts';
import type { Operator } from './call.ts';

/** `x -> body`, with the names that were bound where it was written. */
export interface Lambda {
  readonly parameters: readonly string[];
  readonly body: Phrase;
  readonly bound: ReadonlyMap<string, Phrase>;
}

/** The macros that the project's macros/ folder defines. */
export interface MacroLibrary {
  readonly operators: ReadonlyMap<string, Operator>;
  /** Those that are written in a language that tidemark does not run. */
  readonly foreign: ReadonlyMap<string, Place & { readonly language: string }>;
}

/** Every map is by lower-case name. A name is looked up in parameters, locals, blueprint and variables, in that order. */
export interface MacroScope {
  readonly variables: ReadonlyMap<string, unknown>;
  /** An audit's arguments. Their own macros are expanded without them. */
  readonly parameters?: ReadonlyMap<string, Phrase>;
  /** What `@DEF` has defined so far. */
  readonly locals?: Map<string, Phrase | Lambda>;
  readonly blueprint?: ReadonlyMap<string, Phrase>;
  readonly library?: MacroLibrary;
  readonly thisModel?: { readonly name: string; readonly schema: string; readonly table: string };
  /** The columns of each relation. It may throw `Pending`. */
  readonly columnsOf?: (relations: readonly Phrase[]) => (readonly Column[])[];
}

/** A model cannot be defined until more is known of other relations. Loading comes back to it. */
export class Pending extends Error {
  constructor(
    readonly need: 'query' | 'columns',
    readonly names: readonly string[],
  ) {
    super(`Waiting for ${names.join(', ')}`);
  }
}
