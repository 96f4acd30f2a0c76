import { TidemarkError } from '../errors.ts';
import { suggest } from '../words.ts';

/** In brackets and negations. It keeps the recursion of parsing and selecting far from the stack's end. */
export const MAX_SELECTOR_DEPTH = 100;

const METHODS = ['tag', 'owner', 'kind', 'git', 'resource_type'] as const;

export interface Term {
  readonly type: 'term';
  readonly method: 'name' | (typeof METHODS)[number];
  /** As written, with its quotes. */
  readonly value: string;
  /** Where the value begins in the expression. */
  readonly index: number;
}

export type Selector =
  | Term
  | { readonly type: 'union' | 'intersection'; readonly operands: readonly Selector[] }
  | { readonly type: 'not'; readonly operand: Selector }
  | { readonly type: 'walk'; readonly operand: Selector; readonly up: number; readonly down: number };

const SHOWN_EITHER_SIDE = 60;

/** An error that shows the expression with a mark under the fault. */
export function selectorError(expression: string, index: number, message: string, remedy: string): TidemarkError {
  const characters = (text: string) => Array.from(text.replace(/[\s\p{Cc}]/gu, ' '));
  const [before, after] = [characters(expression.slice(0, index)), characters(expression.slice(index))];
  const left = [...(before.length > SHOWN_EITHER_SIDE ? ['…'] : []), ...before.slice(-SHOWN_EITHER_SIDE)];
  const right = [...after.slice(0, SHOWN_EITHER_SIDE), ...(after.length > SHOWN_EITHER_SIDE ? ['…'] : [])];
  return new TidemarkError(
    [
      `Selector, column ${before.length + 1}: ${message}`,
      [...left, ...right].join(''),
      `${' '.repeat(left.length)}^`,
      remedy,
    ].join('\n  '),
  );
}

export function parseSelector(expression: string): Selector {
  return new Parser(expression).whole();
}

const SPACE = /\s*/y;
const UP = /(\d*)\+/y;
const DOWN = /\+(\d*)/y;
const METHOD = /(\w+)\s*:/y;
const UNQUOTED = /[^\s"()&|^+]*/y;

class Parser {
  #at = 0;

  constructor(private readonly text: string) {}

  whole(): Selector {
    const selector = this.union(0);
    if (this.take(')')) this.fail(this.#at - 1, 'this ) closes nothing', 'Remove it, or add a ( before it.');
    if (this.#at < this.text.length) this.failForOperator();
    return selector;
  }

  private union(depth: number): Selector {
    const operands = [this.intersection(depth)];
    while (this.take('|')) operands.push(this.intersection(depth));
    return { type: 'union', operands };
  }

  private intersection(depth: number): Selector {
    const operands = [this.negation(depth)];
    while (this.take('&')) operands.push(this.negation(depth));
    return { type: 'intersection', operands };
  }

  private negation(depth: number): Selector {
    if (depth > MAX_SELECTOR_DEPTH) {
      const remedy = `The limit is ${MAX_SELECTOR_DEPTH} levels of brackets and ^. Split it into several selectors.`;
      this.fail(this.#at - 1, 'this is nested too deeply', remedy);
    }
    if (this.take('^')) return { type: 'not', operand: this.negation(depth + 1) };
    const up = this.steps(UP);
    const operand = this.take('(') ? this.group(depth + 1) : this.term();
    const down = this.steps(DOWN);
    return up > 0 || down > 0 ? { type: 'walk', operand, up, down } : operand;
  }

  private steps(pattern: RegExp): number {
    const digits = this.match(pattern)?.[1];
    return digits === undefined ? 0 : digits === '' ? Infinity : Number(digits);
  }

  private group(depth: number): Selector {
    const opening = this.#at - 1;
    const selector = this.union(depth);
    if (this.take(')')) return selector;
    if (this.#at < this.text.length) this.failForOperator();
    return this.fail(opening, 'this ( is never closed', 'Add a ).');
  }

  private term(): Term {
    const prefix = this.match(METHOD);
    const written = prefix?.[1]?.toLowerCase();
    const method = written === undefined ? 'name' : METHODS.find((known) => known === written);
    if (!method) {
      const remedy = suggest(written ?? '', METHODS) ?? 'Use tag:, owner:, kind: or git:.';
      this.fail(prefix?.index ?? 0, `models cannot be selected by ${written ?? ''}`, remedy);
    }
    this.skip(SPACE);
    const index = this.#at;
    for (this.skip(UNQUOTED); this.text[this.#at] === '"'; this.skip(UNQUOTED)) {
      const close = this.text.indexOf('"', this.#at + 1);
      if (close < 0) this.fail(this.#at, 'this quote is never closed', 'Add a ".');
      this.#at = close + 1;
    }
    if (this.#at > index) return { type: 'term', method, value: this.text.slice(index, this.#at), index };
    return method === 'name'
      ? this.fail(index, 'expected a model', 'Write a name such as shop.orders, a pattern such as shop.*, or tag:NAME.')
      : this.fail(index, `expected a value after ${method}:`, 'Add one, in double quotes if it holds any of ()&|^+.');
  }

  private take(symbol: string): boolean {
    this.skip(SPACE);
    return this.text[this.#at] === symbol && ++this.#at > 0;
  }

  private match(pattern: RegExp): RegExpExecArray | null {
    this.skip(SPACE);
    return this.skip(pattern);
  }

  private skip(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.text);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  private failForOperator(): never {
    const remedy = 'Join the parts with | (either) or & (both). Put a value that holds a space or ()&|^+ in "quotes".';
    return this.fail(this.#at, 'expected | or &', remedy);
  }

  private fail(index: number, message: string, remedy: string): never {
    throw selectorError(this.text, index, message, remedy);
  }
}
