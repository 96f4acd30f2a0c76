import { z } from 'zod';
import { fail, type Place, type Problems } from '../errors.ts';
import { canonicalName, foldIdentifier, splitName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { stringValue } from '../sql/tokens.ts';
import { reading, validate } from './validate.ts';

/** The values of a header, a kind or an audit call, by lower-case key. */
export type Entries = Record<string, Phrase>;

/** Reads `key value, …`. Between the two, `=` and `:=` are allowed. Knowing the keys lets it see a missing comma. */
export function readEntries(list: Phrase | undefined, problems: Problems, keys: object = {}): Entries {
  const entries = new Map<string, Phrase>();
  for (const entry of list?.split().flatMap((part) => splitAtKeys(part, keys, problems)) ?? []) {
    const [first, second] = entry.tokens;
    const key = textOf(entry.slice(0, 1)).toLowerCase();
    const value = entry.slice(second?.text === ':=' || second?.text === '=' ? 2 : 1);
    if (first?.type === 'symbol' || value.isEmpty) {
      problems.add(entry, `expected a key and its value, found ${entry.text}`, 'Put lists in brackets: key (a, b).');
    } else if (entries.has(key)) problems.add(entry, `${key} is given twice`, 'Remove one of them.');
    else entries.set(key, value);
  }
  return Object.fromEntries(entries);
}

/** Or else `owner bob kind FULL` would be a view with a strange owner. */
function splitAtKeys(entry: Phrase, keys: object, problems: Problems): Phrase[] {
  const { tokens } = entry;
  const starts = [0];
  for (let i = 0; i < tokens.length - 1; i = entry.endOfGroup(i)) {
    const [before, word] = [tokens[i - 1], tokens[i]];
    if (!before || word?.type !== 'word' || !Object.hasOwn(keys, word.text.toLowerCase())) continue;
    const followsValue = i > (starts.at(-1) ?? 0) + 1 && (before.type !== 'symbol' || ')]'.includes(before.text));
    if (!followsValue) continue;
    problems.add({ file: entry.file, line: before.line }, `a comma is missing before ${word.text}`);
    starts.push(i);
  }
  return starts.map((start, i) => entry.slice(start, starts[i + 1]));
}

/** Reads `NAME` or `NAME (…)`. */
export function readCall(call: Phrase): { name: string; body?: Phrase } {
  const body = call.slice(1).inside();
  if (!body && call.tokens.length > 1) {
    fail(
      call,
      `expected a name, perhaps with brackets after it, found ${firstLine(call)}`,
      'Is a comma or a semicolon missing?',
    );
  }
  return { name: textOf(call.slice(0, 1)), body };
}

function firstLine({ text }: Phrase): string {
  return text.includes('\n') ? `${text.slice(0, text.indexOf('\n'))} …` : text;
}

export function validateEntries<Schema extends z.ZodType>(
  schema: Schema,
  entries: Entries,
  context: { readonly problems: Problems; readonly subject: string; readonly place: Place },
): z.output<Schema> | undefined {
  return validate(schema, entries, { ...context, placeOf: ([key]) => entries[String(key)] ?? context.place });
}

/** A value without its quotes. */
export function textOf(value: Phrase): string {
  const [only] = value.tokens;
  if (!only || value.tokens.length > 1) return value.text;
  if (only.type === 'string') return stringValue(only);
  return only.type === 'quoted' ? foldIdentifier(only.text) : only.text;
}

/** What may be written bare or in a string. */
export function unquoted(value: Phrase): string {
  return value.isString ? textOf(value) : value.text;
}

export const nameOf = (value: Phrase) => splitName(unquoted(value));
export const relationOf = (value: Phrase) => canonicalName(unquoted(value));

export function columnOf(value: Phrase): string | undefined {
  const parts = nameOf(value);
  return parts?.length === 1 ? parts[0] : undefined;
}

/** Reads every item, or none if one is unreadable. */
export function all<T>(items: readonly Phrase[], read: (item: Phrase) => T | undefined): T[] | undefined {
  const results = items.map(read);
  return results.every((result) => result !== undefined) ? results : undefined;
}

export const columnsOf = (value: Phrase) => all(value.items(), columnOf);

/** Reads `(key = value, …)`, where a key may have dots. */
export function pairsOf(value: Phrase): [key: Phrase, value: Phrase][] | undefined {
  return all(value.items(), (pair) => {
    const equals = pair.tokens.findIndex(({ text }) => text === '=' || text === ':=');
    return equals > 0 && equals < pair.tokens.length - 1 ? [pair.slice(0, equals), pair.slice(equals + 1)] : undefined;
  });
}

/** Text in quotes, or bare on one line. More than that is two entries with no comma between them. */
function scalarOf(value: Phrase): string | undefined {
  const isBare = !value.text.includes('\n') && value.tokens.every(({ type }) => type !== 'string');
  return value.tokens.length === 1 || isBare ? textOf(value) : undefined;
}

export const phrase = z.custom<Phrase>((value) => value instanceof Phrase);
export const field = <T>(read: (value: Phrase) => T | undefined, expected: string) =>
  phrase.transform(reading(read, expected));

export const bracketed = field((value) => value.inside(), '(key = value, …)');
export const text = field(scalarOf, 'one value. Is a comma missing after it?');
export const lowerText = text.transform((value) => value.toLowerCase());
export const flag = text.pipe(z.stringbool({ error: 'expected true or false' }));
export const wholeNumber = text.pipe(z.string().regex(/^\d{1,15}$/, 'expected a whole number')).transform(Number);
export const positiveNumber = wholeNumber.pipe(z.number().min(1, 'expected a number above 0'));
export const texts = field((value) => all(value.items(), scalarOf), 'a list of values');
export const columns = field(columnsOf, 'a column, or a list of columns in brackets');
export const expressions = phrase
  .transform((value) => value.items())
  .pipe(z.array(phrase).min(1, 'expected at least one'));
