import { fail, type Place } from '../../errors.ts';
import { foldIdentifier } from '../../sql/names.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { literal } from '../../sql/text.ts';
import { numberSql } from '../../sql/time-macros.ts';
import { stringValue, type Token } from '../../sql/tokens.ts';
import { WrittenNumber } from '../written-number.ts';
import { Numeric } from './numeric.ts';

export function valueSql(value: unknown, place: Place): string {
  if (typeof value === 'string') return literal(value);
  // 4.0 must not become an integer, which divides differently.
  if (value instanceof Numeric) return numberSql(String(value) + (value.scale === 0 ? '.0' : ''));
  if (typeof value === 'number' || value instanceof WrittenNumber) return numberSql(String(value));
  if (typeof value === 'boolean' || value === null) return String(value).toUpperCase();
  if (Array.isArray(value)) return `ARRAY[${value.map((item) => valueSql(item, place)).join(', ')}]`;
  return fail(place, 'a variable that is a map cannot be used in SQL', 'Make a variable of each entry.');
}

/** A value as it goes into a name or a string: without its quotes. */
export function plainText(value: Phrase): string {
  const [only, second] = value.tokens;
  if (!only || second) return /^\((-[\d.]+(?:e[+-]?\d+)?)\)$/i.exec(value.text)?.[1] ?? value.text;
  if (only.type === 'string') return stringValue(only);
  return only.type === 'quoted' ? foldIdentifier(only.text) : only.text;
}

const OPERATOR = /^([-+*/<>=~!#%^&|?]|::|@@+|and|or|not|is|between|like|ilike|in|at|collate)$/i;
const CLAUSE = /^(,|;|as|select|where|join|on|by|having|limit|asc|desc|when|then|else)$/i;

export function isOperator(token: Token | undefined): boolean {
  return token !== undefined && OPERATOR.test(token.text);
}

/** Whether it is one expression that an operator beside it could tear apart: `a + b` in `@x * 2`. */
export function isCompound(value: Phrase): boolean {
  const outer = value.outline().map(({ text }) => text.toLowerCase());
  let [hasOperator, cases] = [false, 0];
  for (const [i, word] of outer.entries()) {
    if (word === 'case') cases++;
    else if (cases > 0) cases -= word === 'end' ? 1 : 0;
    else if (CLAUSE.test(word) || (word === 'from' && outer[i - 1] !== 'distinct')) return false;
    else hasOperator ||= word !== '::' && i < outer.length - 1 && OPERATOR.test(word);
  }
  // `AND x > 1` is the tail of an expression.
  return hasOperator && (!OPERATOR.test(outer[0] ?? '') || /^([-+~]|not)$/.test(outer[0] ?? ''));
}

export function isQueryText({ keyword }: Phrase): boolean {
  return keyword === 'select' || keyword === 'with';
}
