import { isFloat, type Family, type Typed } from '../foreign/dialect.ts';
import { sql, verbatim, type Sql } from '../sql/text.ts';
import { bothSides, type Sides } from './result.ts';

/** A column as PostgreSQL compares it: of one type on both sides, which sorts and hashes under no collation. */
export interface Comparable extends Sides<Sql> {
  readonly name: string;
  /** For a float: the significant digits that must agree. */
  readonly digits?: number;
  /** It sorts as quickly as a hash of it would. */
  readonly isSmall?: boolean;
}

/** Summing in another order moves the last few of a double's 16 digits, and the last of a real's 7. */
const DIGITS = { double: 12, real: 6 };

/** Their equality is exact, and cheaper than their text. */
const COMPARED_DIRECTLY =
  /^(smallint|integer|bigint|numeric|boolean|date|time without time zone|timestamp with(out)? time zone|uuid|bytea|jsonb)(\[\])?$/;

/** What json takes and jsonb may refuse: NUL, half a surrogate pair, a vast exponent. */
const NOT_FOR_JSONB = sql`'\\\\u(0000|d[89a-f])|\\de[-+]?\\d{4,}\\s*([],}]|$)'`;

function convert({ sql: value, family: own, base }: Typed, family: Family, other: Typed): Sql {
  if (base === other.base && COMPARED_DIRECTLY.test(base)) return value;
  const number = own === 'boolean' ? sql`${value}::int` : value;
  switch (family) {
    case 'number':
      return [base, other.base].includes('numeric') ? sql`${number}::numeric` : sql`${number}::bigint`;
    case 'real':
    case 'double':
      // By its text, a real's 0.1 stays 0.1.
      return own === 'real' ? sql`${value}::text::float8` : sql`${number}::float8`;
    case 'timestamp':
      return sql`${value}::timestamp`;
    case 'json':
      if (base === 'jsonb') return value;
      return sql`CASE WHEN ${value}::text ~* ${NOT_FOR_JSONB} THEN to_jsonb(${value}::text) ELSE ${value}::jsonb END`;
    default:
      return sql`(${value}::text COLLATE "C")`;
  }
}

/** A key is always exact. */
export function comparableKey(name: string, values: Sides<Typed>, family: Family = 'text'): Comparable {
  const { source, target } = values;
  const isSmall = [source, target].every(({ base }) => /^(smallint|integer|bigint|date)$/.test(base));
  return { name, isSmall, source: convert(source, family, target), target: convert(target, family, source) };
}

export function comparableValue(name: string, values: Sides<Typed>, family?: Family, decimals?: number): Comparable {
  const exact = comparableKey(name, values, family);
  if (family === undefined || !isInexact(values, family, decimals)) return exact;
  if (decimals === undefined) return { ...exact, digits: family === 'real' ? DIGITS.real : DIGITS.double };
  // A float's own cast to numeric keeps only 15 digits.
  return { name, ...bothSides((side) => sql`round(${exact[side]}::text::numeric, ${decimals})`) };
}

/** Whether values that are not the same may still match. */
export function isInexact({ source, target }: Sides<Typed>, family: Family, decimals: number | undefined): boolean {
  const hasFraction = family === 'number' && [source, target].some(({ base }) => /^(numeric|decimal)$/.test(base));
  return isFloat(family) || (hasFraction && decimals !== undefined);
}

export function differs({ digits }: Comparable, a: Sql, b: Sql): Sql {
  const isDistinct = sql`${a} IS DISTINCT FROM ${b}`;
  if (digits === undefined) return isDistinct;
  // In numeric, which neither overflows nor underflows. NaN and the infinities are close to nothing.
  const isClose = sql`abs(${a}::numeric - ${b}::numeric) < 1e-${digits} * least(abs(${a}), abs(${b}))::numeric`;
  return sql`CASE WHEN ${isDistinct} THEN (${isClose}) IS NOT TRUE ELSE false END`;
}

/** Values that share this match. Floats that do not share it may still. */
export function grouping({ digits }: Comparable, value: Sql): Sql {
  if (digits === undefined) return value;
  const format = verbatim(`'9.${'9'.repeat(digits)}EEEE'`);
  return sql`CASE WHEN abs(${value}) < 'Infinity' THEN to_char(${value} + 0, ${format}) ELSE ${value}::text END`;
}
