import type { Column } from '../model/definition.ts';

/** The decimal digits that each integer type needs, narrowest first. */
const INTEGERS = new Map([
  ['smallint', 5],
  ['integer', 10],
  ['bigint', 19],
]);

const FIT_A_DOUBLE = ['smallint', 'integer', 'real', 'double precision'];

const MAX_PRECISION = 1000;

interface Digits {
  readonly whole: number;
  readonly scale: number;
}

function digitsOf(type: string): Digits | undefined {
  const whole = INTEGERS.get(type);
  if (whole !== undefined) return { whole, scale: 0 };
  if (['numeric', 'real', 'double precision'].includes(type)) return { whole: Infinity, scale: 0 };
  const [, precision, scale] = /^numeric\((\d+),(-?\d+)\)$/.exec(type) ?? [];
  return precision === undefined ? undefined : { whole: Number(precision) - Number(scale), scale: Number(scale) };
}

function commonNumber(a: string, b: string): string | undefined {
  if (INTEGERS.has(a) && INTEGERS.has(b)) return (INTEGERS.get(a) ?? 0) > (INTEGERS.get(b) ?? 0) ? a : b;
  if ([a, b].includes('real') && [a, b].includes('smallint')) return 'real';
  if ([a, b].every((type) => FIT_A_DOUBLE.includes(type))) return 'double precision';
  const [x, y] = [digitsOf(a), digitsOf(b)];
  if (!x || !y) return undefined;
  const scale = Math.max(x.scale, y.scale);
  const precision = Math.max(x.whole, y.whole) + scale;
  return precision > MAX_PRECISION ? 'numeric' : `numeric(${precision},${scale})`;
}

function commonString(a: string, b: string): string | undefined {
  const [x, y] = [a, b].map((type) => /^character varying(?:\((\d+)\))?$/.exec(type));
  if (x && y) return Number(x[1] ?? Infinity) > Number(y[1] ?? Infinity) ? a : b;
  return a === 'text' && b === 'character varying' ? b : undefined;
}

function commonTime(a: string, b: string): string | undefined {
  const [x, y] = [a, b].map((type) => /^(?:date|timestamp(?:\((\d)\))? with(out)? time zone)$/.exec(type));
  if (!x || !y) return undefined;
  const digits = Math.max(...[x, y].map(([type, given]) => (type === 'date' ? 0 : Number(given ?? 6))));
  const zone = [a, b].some((type) => type.endsWith(' with time zone')) ? 'with' : 'without';
  const named = [b, a].find((type) => type === `timestamp(${digits}) ${zone} time zone`);
  return named ?? `timestamp${digits === 6 ? '' : `(${digits})`} ${zone} time zone`;
}

/** A type that holds every value of both. Text does when nothing else is known to. */
export function commonType(older: string, newer: string): string {
  if (older === newer) return newer;
  if (older.endsWith('[]') && newer.endsWith('[]')) return `${commonType(older.slice(0, -2), newer.slice(0, -2))}[]`;
  if ([older, newer].every((type) => /^jsonb?$/.test(type))) return 'json';
  return commonNumber(older, newer) ?? commonString(older, newer) ?? commonTime(older, newer) ?? 'text';
}

/** The column, widened to hold what the older columns of its name do. */
export function widened(column: Column, older: readonly Column[]): Column {
  const type = older.reduceRight(
    (wide, { name, type: old }) => (name === column.name ? commonType(old, wide) : wide),
    column.type,
  );
  return type === column.type ? column : { ...column, type };
}
