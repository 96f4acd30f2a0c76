import { fail } from '../../errors.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { stringValue } from '../../sql/tokens.ts';
import { combine, type Value } from './operations.ts';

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
const FUNCTIONS = new Map<string, (values: readonly Value[]) => Value | undefined>([
  ['lower', ([text]) => (typeof text === 'string' ? text.toLowerCase() : undefined)],
  ['upper', ([text]) => (typeof text === 'string' ? text.toUpperCase() : undefined)],
  ['length', ([text]) => (typeof text === 'string' ? BigInt(Array.from(text).length) : undefined)],
  ['coalesce', (values) => values.find((value) => value !== null) ?? null],
]);

/** Computes an expression of constants whose macros are expanded. */
export function evaluate(expression: Phrase, nesting = 0): Value {
  if (nesting > MAX_NESTING) fail(expression, `this expression is nested more than ${MAX_NESTING} deep`);
  return new Evaluation(expression, nesting).whole();
}

export function isTrue(value: Value): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

class Evaluation {
  #at = 0;
  #cases = 0;

  constructor(
    private readonly phrase: Phrase,
    private readonly nesting: number,
  ) {}

  whole(): Value {
    const value = this.level(0);
    return this.#at < this.phrase.tokens.length ? this.refuse() : value;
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
    const right = this.level(next);
    if (operator === 'and' || operator === 'or') {
      const decisive = operator === 'or';
      if ([left, right].some((side) => side !== null && isTrue(side) === decisive)) return decisive;
      return left === null || right === null ? null : !decisive;
    }
    if (operator === 'between') {
      const high = this.take('and') ? this.level(next) : this.refuse();
      return combine(this.phrase, '>=', left, right) && combine(this.phrase, '<=', left, high);
    }
    if (operator === 'in')
      return left === null ? null : [right].flat().some((item) => combine(this.phrase, '=', left, item));
    return combine(this.phrase, operator, left, right);
  }

  private signed(): Value {
    let sign: bigint | undefined;
    for (let taken; (taken = this.take('-', '+'));) sign = (sign ?? 1n) * (taken === '-' ? -1n : 1n);
    return sign ? combine(this.phrase, '*', sign, this.atom()) : this.atom();
  }

  private atom(): Value {
    const token = this.phrase.tokens[this.#at] ?? this.refuse();
    const word = token.text.toLowerCase();
    if (this.take('case')) return this.cases();
    if (word === '(' || word === '[') {
      const values = this.group();
      return word === '(' && values.length === 1 ? (values[0] ?? null) : values;
    }
    if (/^[([]$/.test(this.phrase.tokens[this.#at + 1]?.text ?? '') && (word === 'array' || FUNCTIONS.has(word))) {
      this.#at++;
      const result = word === 'array' ? this.group() : FUNCTIONS.get(word)?.(this.group());
      return result === undefined ? fail(this.phrase, `${word} takes text`) : result;
    }
    const value =
      token.type === 'string' ? stringValue(token) : token.type === 'number' ? numberOf(word) : CONSTANTS.get(word);
    if (value === undefined) this.refuse();
    this.#at++;
    return value;
  }

  private cases(): Value {
    if (++this.#cases > MAX_NESTING) fail(this.phrase, `this expression is nested more than ${MAX_NESTING} deep`);
    const subject = this.phrase.tokens[this.#at]?.text.toLowerCase() === 'when' ? undefined : this.level(0);
    const results: Value[] = [];
    while (this.take('when')) {
      const test = this.level(0);
      const result = this.take('then') ? this.level(0) : this.refuse();
      if (isTrue(subject === undefined ? test : combine(this.phrase, '=', subject, test))) results.push(result);
    }
    if (this.take('else')) results.push(this.level(0));
    this.#cases--;
    return this.take('end') ? (results[0] ?? null) : this.refuse();
  }

  private group(): Value[] {
    const [from, to] = [this.#at, this.phrase.endOfGroup(this.#at)];
    this.#at = to;
    const items = this.phrase.slice(from + 1, to - 1).split();
    return items.map((item) => evaluate(item, this.nesting + this.#cases + 1));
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

function numberOf(digits: string): Value | undefined {
  if (/^\d+$/.test(digits)) return BigInt(digits);
  return Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}
