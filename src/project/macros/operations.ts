import { fail, type Place } from '../../errors.ts';
import { aligned, calculate, Numeric } from './numeric.ts';

export type Value = string | Numeric | boolean | null | readonly Value[];

export function isTrue(value: Value): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value instanceof Numeric ? value.units : value);
}

/** AND, or with `decisive` true OR, by SQL's three-valued logic. */
export function connect(decisive: boolean, values: readonly Value[]): boolean | null {
  if (values.some((value) => value !== null && isTrue(value) === decisive)) return decisive;
  return values.includes(null) ? null : !decisive;
}

/** Applies an operator that gives NULL for NULL. */
export function combine(place: Place, operator: string, left: Value, right: Value): Value {
  if (left === null || right === null) return null;
  if (Array.isArray(left) || Array.isArray(right)) return fail(place, `${operator} takes no list`);
  if (operator === '||') return String(left) + String(right);
  if (operator === 'like') return isLike(String(left), String(right));
  if (typeof left !== typeof right) {
    const sides = [left, right].map((side) => (typeof side === 'string' ? `'${side}'` : String(side)));
    fail(place, `${sides.join(` ${operator} `)} mixes types`, 'Quote both sides, or neither.');
  }
  const areNumbers = left instanceof Numeric && right instanceof Numeric;
  if ('+-*/%'.includes(operator))
    return areNumbers
      ? calculate(place, operator, left, right)
      : fail(place, `${operator} takes numbers`, 'Join text with ||.');
  const [a, b] = areNumbers ? aligned(left, right) : [String(left), String(right)];
  const order = a < b ? '<' : a > b ? '>' : '=';
  return operator === '!=' ? order !== '=' : operator.includes(order);
}

/** Without a regular expression, which a pattern of many % could make backtrack for ever. */
function isLike(text: string, pattern: string): boolean {
  const characters = Array.from(text);
  let reached = [0];
  for (const part of pattern.match(/\\?[^]/gu) ?? []) {
    const [first = Infinity] = reached;
    reached =
      part === '%'
        ? Array.from({ length: characters.length + 1 - first }, (_, i) => first + i)
        : reached
            .filter((at) => at < characters.length && (part === '_' || characters[at] === part.replace(/^\\/, '')))
            .map((at) => at + 1);
  }
  return reached.includes(characters.length);
}
