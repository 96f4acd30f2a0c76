// Exact arithmetic, with the scales that PostgreSQL's numeric gives.
import { fail, type Place } from '../../errors.ts';

const MAX_DIGITS = 1000;
const TOO_LONG = `this number has more than ${MAX_DIGITS} digits`;
const LEAVE_IT = 'Leave it out of the macro, for PostgreSQL to compute.';

/** `units` / 10 ^ `scale`. An integer has no scale, and divides without a remainder. */
export class Numeric {
  constructor(
    readonly units: bigint,
    readonly scale?: number,
  ) {}

  toString(): string {
    const { units, scale } = this;
    if (!scale) return String(units);
    const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
    return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  }
}

const shifted = (units: bigint, places: number) => units * 10n ** BigInt(places);

function limited(place: Place, number: Numeric): Numeric {
  return String(number).length > MAX_DIGITS ? fail(place, TOO_LONG, LEAVE_IT) : number;
}

/** A constant as SQL writes it. */
export function numericOf(place: Place, written: string): Numeric | undefined {
  const text = written.toLowerCase().replaceAll('_', '');
  if (/^(\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/.test(text)) return limited(place, new Numeric(BigInt(text)));
  const [, whole, fraction = '', exponent = '0'] = /^(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const scale = fraction.length - Number(exponent);
  if (Math.abs(scale) > MAX_DIGITS) fail(place, TOO_LONG, LEAVE_IT);
  return limited(place, new Numeric(shifted(BigInt(whole + fraction), Math.max(0, -scale)), Math.max(0, scale)));
}

/** The units of both, at the larger of their scales. */
export function aligned(left: Numeric, right: Numeric): [left: bigint, right: bigint, scale: number] {
  const scale = Math.max(left.scale ?? 0, right.scale ?? 0);
  return [shifted(left.units, scale - (left.scale ?? 0)), shifted(right.units, scale - (right.scale ?? 0)), scale];
}

export function calculate(place: Place, operator: string, left: Numeric, right: Numeric): Numeric {
  const [a, b, scale] = aligned(left, right);
  const isWhole = (left.scale ?? right.scale) === undefined;
  const result = (units: bigint, places = scale) => limited(place, new Numeric(units, isWhole ? undefined : places));
  if (operator === '+') return result(a + b);
  if (operator === '-') return result(a - b);
  if (operator === '*') return result(left.units * right.units, (left.scale ?? 0) + (right.scale ?? 0));
  if (b === 0n) fail(place, 'division by zero');
  if (operator === '%') return result(a % b);
  if (isWhole) return result(a / b);
  for (let places = scale, dividend = shifted(a, scale); places <= MAX_DIGITS; places++, dividend *= 10n)
    if (dividend % b === 0n) return result(dividend / b, places);
  return fail(place, `${String(left)} / ${String(right)} has no exact decimal value`, LEAVE_IT);
}
