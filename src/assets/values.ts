// From JavaScript's values to PostgreSQL's text. What the server would round or drop without a word is refused.
import { types } from 'node:util';

/** Throws with what is wrong, without the value. */
export type Printer = (value: unknown) => string;

export function printerOf(written: string): Printer {
  const type = written.toLowerCase();
  if (type.endsWith('[]')) return arrayOf(printerOf(type.slice(0, -2)));
  if (/^jsonb?$/.test(type)) return (value) => JSON.stringify(value, refuseLosses);
  if (type === 'bytea') return printBytes;
  if (type === 'date') return printDate;
  const [timestamp, precision = '6'] = /^timestamp(?:tz)? ?(?:\((\d)\))?/.exec(type) ?? [];
  if (timestamp) return cutTo(Number(precision), /tz|with time zone/.test(type) ? printInstant : printLocalTime);
  if (/^(bigint|int8)$/.test(type)) return printExact;
  const [numeric, limits, scale = '0'] = /^(?:numeric|decimal) ?(\(\d+(?:, ?(-?\d+))?\))?$/.exec(type) ?? [];
  if (numeric) return limits ? withScale(Number(scale)) : printExact;
  return printScalar;
}

function refuse(message: string): never {
  throw new TypeError(message);
}

const UNSTORABLE = /[\0\p{Surrogate}]/u;

function printScalar(value: unknown): string {
  if (typeof value === 'string')
    return UNSTORABLE.test(value) ? refuse('PostgreSQL cannot store a NUL or half of a surrogate pair') : value;
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  return refuse('expected text, a number or a boolean');
}

/** JSON would have these as null and as {}. */
function refuseLosses(_: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) refuse('JSON has no NaN or Infinity');
  if (types.isMap(value) || types.isSet(value)) refuse('JSON has no Map or Set; give an object or an array');
  return value;
}

function printExact(value: unknown): string {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    refuse('a number this large has lost digits; give it as text or a bigint');
  return printScalar(value);
}

function withScale(scale: number): Printer {
  return (value) => {
    const text = printExact(value);
    const [, whole = '', fraction = '', exponent = '0'] = /(\d*)\.?(\d*)(?:e([+-]?\d+))?\s*$/i.exec(text) ?? [];
    const digits = (whole + fraction).replace(/0+$/, '').length;
    if (digits > 0 && digits - whole.length - Number(exponent) > scale)
      refuse(`it has more than ${scale} decimal places; round it, or widen the type`);
    return text;
  };
}

function printDate(value: unknown): string {
  return typeof value === 'string' && /^(\d{4}-\d\d-\d\d|-?infinity)$/.test(value)
    ? value
    : refuse('expected a date as text, such as 2026-03-01');
}

/** The server would round, which could move a row into the next interval. */
function cutTo(digits: number, print: Printer): Printer {
  const excess = digits === 0 ? /()\.\d+/ : new RegExp(String.raw`(\.\d{${Math.min(digits, 6)}})\d+`);
  return (value) => print(value).replace(excess, '$1');
}

function printInstant(value: unknown): string {
  if (types.isDate(value)) return value.toISOString();
  return typeof value === 'string' && /^(\d{4}-\d\d-\d\d|-?infinity$)/.test(value)
    ? printScalar(value)
    : refuse('expected a time in ISO 8601');
}

function printLocalTime(value: unknown): string {
  const text = printInstant(value);
  return /:.*[z+-]/i.test(text) ? refuse('a timestamp column would drop its offset; use timestamptz') : text;
}

function printBytes(value: unknown): string {
  return types.isUint8Array(value) ? `\\x${Buffer.from(value).toString('hex')}` : printScalar(value);
}

function arrayOf(print: Printer): Printer {
  const item = (value: unknown) =>
    value === null || value === undefined ? 'NULL' : `"${print(value).replace(/["\\]/g, '\\$&')}"`;
  return (value) => (Array.isArray(value) ? `{${Array.from(value, item).join(',')}}` : refuse('expected an array'));
}

const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

const NEEDS_ESCAPE = /[\\\t\n\r]/;

function escaped(cell: string): string {
  return NEEDS_ESCAPE.test(cell) ? cell.replace(/[\\\t\n\r]/g, (character) => ESCAPES[character] ?? character) : cell;
}

/** One row in the text format of COPY. */
export function copyLine(cells: readonly (string | null)[]): string {
  return `${cells.map((cell) => (cell === null ? '\\N' : escaped(cell))).join('\t')}\n`;
}
