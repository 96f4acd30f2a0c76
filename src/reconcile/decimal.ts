// Exact arithmetic on numbers as servers print them.
import type { Tolerance } from '../model/reconciliation.ts';

interface Decimal {
  readonly units: bigint;
  readonly scale: number;
}

function parse(text: string): Decimal | undefined {
  const [, whole, fraction = '', exponent = '0'] = /^(?=-?\.?\d)(-?\d*)(?:\.(\d*))?(?:e([-+]?\d+))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const [units, scale] = [BigInt(whole + fraction), fraction.length - Number(exponent)];
  return scale < 0 ? { units: units * 10n ** BigInt(-scale), scale: 0 } : { units, scale };
}

const abs = (units: bigint) => (units < 0n ? -units : units);

function minus(a: Decimal, b: Decimal): Decimal {
  const scale = Math.max(a.scale, b.scale);
  const widen = (value: Decimal) => value.units * 10n ** BigInt(scale - value.scale);
  return { units: widen(a) - widen(b), scale };
}

function print({ units, scale }: Decimal): string {
  const digits = String(abs(units)).padStart(scale + 1, '0');
  const point = digits.length - scale;
  const fraction = digits.slice(point).replace(/0+$/, '');
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${fraction && `.${fraction}`}`;
}

export interface Variance {
  /** Actual less expected. Null unless both are finite numbers. */
  readonly variance: string | null;
  readonly isBreach: boolean;
}

export function varianceOf(expected: string, actual: string, { amount, isPercent }: Tolerance): Variance {
  const [theirs, ours, allowed] = [parse(expected), parse(actual), parse(amount)];
  if (!theirs || !ours || !allowed) return { variance: null, isBreach: expected !== actual };
  const variance = minus(ours, theirs);
  const limit = isPercent
    ? { units: abs(theirs.units) * allowed.units, scale: theirs.scale + allowed.scale + 2 }
    : allowed;
  return { variance: print(variance), isBreach: minus({ ...variance, units: abs(variance.units) }, limit).units > 0n };
}
