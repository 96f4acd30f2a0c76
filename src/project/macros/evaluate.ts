import { fail } from '../../errors.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { stringValue } from '../../sql/tokens.ts';
import { Numeric, numericOf } from './numeric.ts';
import { combine, connect, isTrue, type Value } from './operations.ts';

const LEVELS: readonly (readonly string[])[] = [
  ['or'],
  ['and'],
  ['not'],
  ['=', '<>', '!=', '<', '>', '<=', '>=', '==', 'in', 'is', 'between', 'like', 'not'],
  ['||'],
  ['+', '-'],
  ['*', '/', '%'],
];
const [NOT, COMPARISON] = [2, 3];
const MAX_NESTING = 100;
const CONSTANTS = new Map<string, Value>(Object.entries({ true: true, false: false, null: null }));
const TEXT_FUNCTIONS = new Map<string, (text: string) => Value>([
  ['lower', (text) => text.toLowerCase()],
  ['upper', (text) => text.toUpperCase()],
  ['length', (text) => new Numeric(BigInt(Array.from(text).length))],
]);

/** Computes an expression of constants whose macros are expanded. */
export function evaluate(expression: Phrase): Value {
  return new Evaluation(expression, 0, true).whole();
}

export function holds(test: Phrase): boolean {
  return isTrue(evaluate(test));
}

class Evaluation {
  #at = 0;

  constructor(
    private readonly phrase: Phrase,
    private nesting: number,
    /** Otherwise it is only read, as a branch that is not taken, and may divide by zero. */
    private isNeeded: boolean,
  ) {}

  whole(): Value {
    const value = this.level(0);
    return this.#at < this.phrase.tokens.length ? this.refuse() : value;
  }

  private levelIf(isNeeded: boolean, level: number): Value {
    const outer = this.isNeeded;
    this.isNeeded &&= isNeeded;
    const value = this.level(level);
    this.isNeeded = outer;
    return value;
  }

  private combine(operator: string, left: Value, right: Value): Value {
    return this.isNeeded ? combine(this.phrase, operator, left, right) : null;
  }

  private level(level: number): Value {
    const operators = LEVELS[level];
    if (!operators) return this.signed();
    if (level === NOT) {
      let count = 0;
      while (this.take('not')) count++;
      const value = this.level(COMPARISON);
      return count === 0 || value === null ? value : isTrue(value) === (count % 2 === 0);
    }
    let left = this.level(level + 1);
    for (let operator; (operator = this.take(...operators));) left = this.apply(operator, left, level + 1);
    return left;
  }

  private apply(operator: string, left: Value, next: number): Value {
    if (operator === 'not') {
      const result = this.apply(this.take('in', 'between', 'like') ?? this.refuse(), left, next);
      return result === null ? null : !result;
    }
    if (operator === 'is') return (this.take('not') === undefined) === (left === this.level(next));
    if (operator === 'and' || operator === 'or') {
      const decisive = operator === 'or';
      return connect(decisive, [left, this.levelIf(connect(decisive, [left]) !== decisive, next)]);
    }
    const right = this.level(next);
    if (operator === 'between') {
      const high = this.take('and') ? this.level(next) : this.refuse();
      return connect(false, [this.combine('>=', left, right), this.combine('<=', left, high)]);
    }
    if (operator !== 'in') return this.combine(operator, left, right);
    return connect(
      true,
      [right].flat().map((item) => this.combine('=', left, item)),
    );
  }

  private signed(): Value {
    let sign: bigint | undefined;
    for (let taken; (taken = this.take('-', '+'));) sign = (sign ?? 1n) * (taken === '-' ? -1n : 1n);
    if (++this.nesting > MAX_NESTING) fail(this.phrase, `this expression is nested more than ${MAX_NESTING} deep`);
    const value = this.atom();
    this.nesting--;
    return sign ? this.combine('*', new Numeric(sign), value) : value;
  }

  private atom(): Value {
    const token = this.phrase.tokens[this.#at] ?? this.refuse();
    const word = token.text.toLowerCase();
    if (this.take('case')) return this.cases();
    if (word === '(' || word === '[') {
      const values = this.group();
      return word === '(' && values.length === 1 ? (values[0] ?? null) : values;
    }
    if (
      /^[([]$/.test(this.phrase.tokens[this.#at + 1]?.text ?? '') &&
      (word === 'array' || word === 'coalesce' || TEXT_FUNCTIONS.has(word))
    ) {
      this.#at++;
      const values = this.group();
      if (word === 'array') return values;
      if (word === 'coalesce') return values.find((value) => value !== null) ?? null;
      const [text] = values;
      if (text === null) return null;
      return (
        (typeof text === 'string' ? TEXT_FUNCTIONS.get(word)?.(text) : undefined) ??
        fail(this.phrase, `${word} takes text`)
      );
    }
    const value =
      token.type === 'string'
        ? stringValue(token)
        : token.type === 'number'
          ? numericOf(this.phrase, word)
          : CONSTANTS.get(word);
    if (value === undefined) this.refuse();
    this.#at++;
    return value;
  }

  private cases(): Value {
    const subject = this.phrase.tokens[this.#at]?.text.toLowerCase() === 'when' ? undefined : this.level(0);
    const results: Value[] = [];
    while (this.take('when')) {
      const test = this.levelIf(results.length === 0, 0);
      const isTaken = results.length === 0 && isTrue(subject === undefined ? test : this.combine('=', subject, test));
      const result = this.take('then') ? this.levelIf(isTaken, 0) : this.refuse();
      if (isTaken) results.push(result);
    }
    if (this.take('else')) results.push(this.levelIf(results.length === 0, 0));
    return this.take('end') ? (results[0] ?? null) : this.refuse();
  }

  private group(): Value[] {
    const [from, to] = [this.#at, this.phrase.endOfGroup(this.#at)];
    this.#at = to;
    const items = this.phrase.slice(from + 1, to - 1).split();
    return items.map((item) => new Evaluation(item, this.nesting, this.isNeeded).whole());
  }

  /** An operator of two characters is two tokens. */
  private take(...operators: readonly string[]): string | undefined {
    const [first = '', second = ''] = [0, 1].map((i) => this.phrase.tokens[this.#at + i]?.text.toLowerCase());
    const isPair = second !== '' && operators.includes(first + second) && /^\W/.test(first);
    if (!isPair && !operators.includes(first)) return undefined;
    this.#at += isPair ? 2 : 1;
    return isPair ? first + second : first;
  }

  private refuse(): never {
    const token = this.phrase.tokens[this.#at];
    return fail(
      token ? this.phrase.slice(this.#at) : this.phrase,
      token ? `${token.text} cannot be computed when the project loads` : 'this expression is incomplete',
      'A macro computes only constants and variables. For columns and time macros, write CASE WHEN … END.',
    );
  }
}
