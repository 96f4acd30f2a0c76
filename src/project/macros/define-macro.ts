/** One argument of a macro, with its own macros expanded. In a template string it stands for its SQL. */
export interface MacroArgument {
  /** Its SQL, in brackets if it has an operator. */
  readonly sql: string;
  /**
   * What a string, a number, TRUE, FALSE or NULL stands for. Undefined for anything else. A number that JavaScript
   * would round is its digits, as text.
   */
  readonly value: string | number | boolean | null | undefined;
  /** The items of a list such as `[a, b]`. Anything else is a list of one. */
  readonly items: readonly MacroArgument[];
  toString(): string;
}

/** What a macro is called with. */
export interface MacroCall {
  /** The arguments without a name, in order. */
  readonly args: readonly MacroArgument[];
  /** The arguments written `name := value`, by lower-case name. */
  readonly named: Readonly<Record<string, MacroArgument | undefined>>;
  /** The name of the model whose SQL is being expanded. Undefined in a header, `before_all` and `after_all`. */
  readonly model: string | undefined;
  /** A variable of the blueprint or the config, or one such as `gateway` or `this_env`. Undefined if there is none. */
  readonly variable: (name: string) => unknown;
  /** The columns of a model or a source, as PostgreSQL gives them. When they change, so does the model that asks. */
  readonly columns: (relation: MacroArgument | string) => readonly { readonly name: string; readonly type: string }[];
  /** Quotes text as a SQL string. */
  readonly literal: (text: string) => string;
  /** Quotes a name, or the parts of a dotted one. */
  readonly identifier: (...parts: string[]) => string;
}

type MacroItem = string | number | boolean | MacroArgument;

/**
 * A string is SQL, and may use other macros. A list is joined with commas or, where the call is a whole statement,
 * gives one statement for each item. Null and undefined give nothing.
 */
export type MacroResult = MacroItem | readonly MacroItem[] | null | undefined;

export interface Macro {
  /** Models call it as `@name(…)`, in any case. */
  readonly name: string;
  /**
   * Runs whenever the project loads, perhaps more than once, and never on a worker. It must be synchronous, and give
   * the same SQL for the same call, or every plan will find a change.
   */
  readonly expand: (call: MacroCall) => MacroResult;
}

const BRAND = Symbol.for('tidemark.macro');

/**
 * Defines a macro. Export the result from a TypeScript file under `macros/`.
 *
 * @example
 * export const cents = defineMacro({ name: 'cents', expand: ({ args: [amount] }) => `round(${amount} * 100)::bigint` });
 */
export function defineMacro(macro: Macro): Macro {
  const { name, expand } = macro as Partial<Macro>;
  if (typeof name !== 'string' || !/^[A-Za-z_]\w*$/.test(name) || typeof expand !== 'function')
    throw new TypeError('defineMacro takes { name, expand }: a name of letters, digits and _, and a function');
  return Object.assign({ name, expand }, { [BRAND]: true });
}

export function isMacro(value: unknown): value is Macro {
  return typeof value === 'object' && value !== null && BRAND in value;
}
