import { fail } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { guardFor } from '../project/seed-values.ts';
import { readNumber } from '../project/written-number.ts';
import type { Written } from './written.ts';

const BOOLEAN = /^(true|false)$/i;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const CLOCK = String.raw`\d{4}-\d\d-\d\d([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?`;

/** Narrowest first. A leading zero or plus marks a code, which stays text. */
const GUESSES: readonly (readonly [type: string, holds: (text: string) => boolean])[] = [
  ['boolean', (text) => BOOLEAN.test(text)],
  ['integer', (text) => fitsBits(text, 32)],
  ['bigint', (text) => fitsBits(text, 64)],
  ['numeric', (text) => JSON_NUMBER.test(text) || /^-?\.(\d+|inf|nan)$/i.test(text)],
  ['date', (text) => /^\d{4}-\d\d-\d\d$/.test(text)],
  ['timestamp without time zone', (text) => new RegExp(`^${CLOCK}$`).test(text)],
  ['timestamp with time zone', (text) => new RegExp(String.raw`^${CLOCK} ?(Z|[+-]\d\d(:?\d\d)?)?$`).test(text)],
];

function fitsBits(text: string, bits: number): boolean {
  return /^-?(0|[1-9]\d{0,18})$/.test(text) && BigInt.asIntN(bits, BigInt(text)) === BigInt(text);
}

/** The last resort, for a column that nothing declares. */
export function guessType(all: readonly Written[]): string {
  const values = all.filter(({ form }) => form !== 'null');
  if (values.length === 0) return 'text';
  if (values.every((value) => value.form === 'list')) {
    const element = guessType(values.flatMap(({ items }) => items));
    return element === 'jsonb' || element.endsWith('[]') ? element : `${element}[]`;
  }
  if (!values.every((value) => 'text' in value)) return 'jsonb';
  const guess = GUESSES.find(([, holds]) => values.every(({ form, text }) => form !== 'quoted' && holds(text)));
  return guess?.[0] ?? 'text';
}

/** Turns what was written into the text that PostgreSQL reads for this column. Null is NULL. */
export function encoderFor(column: Column): (value: Written | undefined) => string | null {
  const { name, type } = column;
  const guard = guardFor(column);
  const element = type.endsWith('[]') ? encoderFor({ name, type: type.slice(0, -2) }) : undefined;
  const array = (items: readonly Written[]): string => {
    const parts = items.map((item) => {
      if (item.form === 'list' && !type.startsWith('json')) return array(item.items);
      const text = element?.(item) ?? null;
      return text === null ? 'NULL' : `"${text.replace(/["\\]/g, '\\$&')}"`;
    });
    return `{${parts.join(',')}}`;
  };
  return (value) => {
    if (!value || value.form === 'null') return null;
    if ('text' in value && value.text.includes('\0'))
      fail(value, `column ${name} holds a NUL character, which PostgreSQL cannot store`);
    if (/^jsonb?$/.test(type)) return jsonDocument(value);
    if (value.form === 'list' && element) return array(value.items);
    if (!('text' in value))
      fail(value, `column ${name} is ${type}, which takes no ${value.form}`, 'Write the value as text, in quotes.');
    const { text } = value;
    if (type === 'boolean' && BOOLEAN.test(text)) return text.charAt(0).toLowerCase();
    if (/^(numeric|real|double)/.test(type) && /^[+-]?\.(inf|nan)$/i.test(text)) return text.replace('.', '');
    return guard(text, value) ?? null;
  };
}

/** Text that spells a JSON object, array, string or null is that document. */
function jsonDocument(value: Written): string {
  if (!('text' in value)) return toJson(value);
  return /^\s*[{["]|^null$/.test(value.text) ? value.text : toJson(value);
}

function toJson(value: Written): string {
  switch (value.form) {
    case 'null':
      return 'null';
    case 'list':
      return `[${value.items.map(toJson).join(', ')}]`;
    case 'map':
      return `{${Array.from(value.entries, ([key, entry]) => `${JSON.stringify(key)}: ${toJson(entry.value)}`).join(', ')}}`;
    default: {
      const isBare = value.form !== 'quoted' && (BOOLEAN.test(value.text) || JSON_NUMBER.test(value.text));
      return isBare ? value.text.toLowerCase() : JSON.stringify(value.text);
    }
  }
}

/** As the config would hold it. */
export function toVariable(value: Written): unknown {
  if (value.form === 'null') return null;
  if (value.form === 'list') return value.items.map(toVariable);
  if (value.form === 'map')
    return Object.fromEntries(Array.from(value.entries, ([key, entry]) => [key, toVariable(entry.value)]));
  const { form, text } = value;
  if (form === 'quoted') return text;
  if (BOOLEAN.test(text)) return text.toLowerCase() === 'true';
  return readNumber(text) ?? text;
}
