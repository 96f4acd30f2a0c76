import { fail } from '../../errors.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { stringValue } from '../../sql/tokens.ts';

/** Whole numbers are bigints, so that none is rounded. */
export type Value = string | bigint | number | boolean | null | readonly Value[];

const LEVELS: readonly (readonly string[])[] = [
  ['or'],
  ['and'],
  ['not'],
  ['=', '<>', '!=', '<', '>', '<=', '>=', '==', 'in', 'is', 'between', 'not'],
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
      const result = this.apply(this.take('in', 'between') ?? this.refuse(), left, next);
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
      return this.combine('>=', left, right) && this.combine('<=', left, high);
    }
    if (operator === 'in') return left === null ? null : [right].flat().some((item) => this.combine('=', left, item));
    return this.combine(operator, left, right);
  }

  private combine(operator: string, left: Value, right: Value): Value {
    if (left === null || right === null) return null;
    if (typeof left === 'object' || typeof right === 'object') return fail(this.phrase, `${operator} takes no list`);
    if (operator === '||') return String(left) + String(right);
    const areNumbers = isNumber(left) && isNumber(right);
    if (!areNumbers && typeof left !== typeof right) {
      const sides = [left, right].map((side) => (typeof side === 'string' ? `'${side}'` : String(side)));
      fail(this.phrase, `${sides.join(` ${operator} `)} mixes types`, 'Quote both sides, or neither.');
    }
    const order = left < right ? '<' : left > right ? '>' : '=';
    if (operator === '!=') return order !== '=';
    if (/^[<=>]+$/.test(operator)) return operator.includes(order);
    if (!areNumbers) return fail(this.phrase, `${operator} takes numbers`, 'Join text with ||.');
    if ('/%'.includes(operator) && Number(right) === 0) fail(this.phrase, 'division by zero');
    const result = arithmetic(operator, left, right);
    return Number.isFinite(Number(result)) ? result : fail(this.phrase, 'this number is too large');
  }

  private signed(): Value {
    let sign: bigint | undefined;
    for (let taken; (taken = this.take('-', '+'));) sign = (sign ?? 1n) * (taken === '-' ? -1n : 1n);
    return sign ? this.combine('*', sign, this.atom()) : this.atom();
  }

  private atom(): Value {
    const token = this.phrase.tokens[this.#at] ?? this.refuse();
    const word = token.text.toLowerCase();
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

  private group(): Value[] {
    const [from, to] = [this.#at, this.phrase.endOfGroup(this.#at)];
    this.#at = to;
    const items = this.phrase.slice(from + 1, to - 1).split();
    return items.map((item) => evaluate(item, this.nesting + 1));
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

function isNumber(value: Value): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

function numberOf(digits: string): Value | undefined {
  if (/^\d+$/.test(digits)) return BigInt(digits);
  return Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

function arithmetic(operator: string, left: number | bigint, right: number | bigint): number | bigint {
  const isWhole = typeof left === 'bigint' && typeof right === 'bigint';
  // The operators are the same for both types.
  const [a, b] = (isWhole ? [left, right] : [Number(left), Number(right)]) as [number, number];
  const result =
    operator === '+' ? a + b : operator === '-' ? a - b : operator === '*' ? a * b : operator === '/' ? a / b : a % b;
  // So that 0.1 + 0.2 is 0.3.
  return isWhole ? result : Number(result.toPrecision(15));
}
