import { fail, type Place } from '../../errors.ts';

/** Whole numbers are bigints, so that none is rounded. */
export type Value = string | bigint | number | boolean | null | readonly Value[];

/** Applies an operator that gives NULL for NULL. */
export function combine(place: Place, operator: string, left: Value, right: Value): Value {
  if (left === null || right === null) return null;
  if (typeof left === 'object' || typeof right === 'object') return fail(place, `${operator} takes no list`);
  if (operator === '||') return String(left) + String(right);
  if (operator === 'like') return isLike(String(left), String(right));
  const areNumbers = isNumber(left) && isNumber(right);
  if (!areNumbers && typeof left !== typeof right) {
    const sides = [left, right].map((side) => (typeof side === 'string' ? `'${side}'` : String(side)));
    fail(place, `${sides.join(` ${operator} `)} mixes types`, 'Quote both sides, or neither.');
  }
  const order = left < right ? '<' : left > right ? '>' : '=';
  if (operator === '!=') return order !== '=';
  if (/^[<=>]+$/.test(operator)) return operator.includes(order);
  if (!areNumbers) return fail(place, `${operator} takes numbers`, 'Join text with ||.');
  if ('/%'.includes(operator) && Number(right) === 0) fail(place, 'division by zero');
  const result = arithmetic(operator, left, right);
  return Number.isFinite(Number(result)) ? result : fail(place, 'this number is too large');
}

function isNumber(value: Value): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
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
