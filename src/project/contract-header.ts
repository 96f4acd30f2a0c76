// The keys of a model's header that make up its contract.
import type { DeclaredColumn, Sla } from '../model/contract.ts';
import type { Phrase } from '../sql/phrase.ts';
import { DAY } from '../time/unit.ts';
import { A_DURATION, durationOf, parsePercent, splitNullability } from './contract-fields.ts';
import * as header from './header.ts';

function columnOf(entry: Phrase): DeclaredColumn | undefined {
  const [name, type] = [header.columnOf(entry.slice(0, 1)), entry.slice(1)];
  if (name === undefined || type.isEmpty) return undefined;
  // On one line and without comments, since it is written into casts.
  const spelled = type.tokens.map(
    (token, i) => (i > 0 && token.start > (type.tokens[i - 1]?.end ?? 0) ? ' ' : '') + token.text,
  );
  return { name, ...splitNullability(spelled.join('')), file: entry.file, line: entry.line };
}

export const declaredColumnsOf = (value: Phrase) => header.all(value.items(), columnOf);

/** Reads `(key := value, …)`, or a lone value as that of the first key. */
function argumentsOf(value: Phrase, keys: readonly string[]): (Phrase | undefined)[] {
  if (!value.inside()) return [value];
  const pairs = header.pairsOf(value) ?? [];
  const found = keys.map((key) => pairs.find(([written]) => written.keyword === key)?.[1]);
  return found.filter(Boolean).length === pairs.length ? found : [];
}

export const freshness = header.field((value): Sla['freshness'] => {
  const [age, written] = argumentsOf(value, ['max_age', 'column']);
  const [maxAge, column] = [age && durationOf(header.textOf(age)), written && header.columnOf(written)];
  return maxAge && (column || !written) ? { maxAge, column } : undefined;
}, `${A_DURATION}, or (max_age := '26 hours', column := loaded_at)`);

export const completeness = header.field((value): Sla['completeness'] => {
  const [min, length] = argumentsOf(value, ['min', 'window']);
  const percent = min && parsePercent(header.textOf(min));
  const window = durationOf(length ? header.textOf(length) : '30 days');
  return percent && window && window.millis <= 366 * DAY ? { percent, window } : undefined;
}, "a share such as '99%', or (min := '99%', window := '30 days') with a window of at most 366 days");

export const allowedValues = header.field((value) => {
  const pairs = header.pairsOf(value)?.map(([key, list]) => {
    // NOT NULL is what says whether a NULL is allowed.
    const values = list.items().filter(({ keyword }) => keyword !== 'null');
    return [header.columnOf(key), values.map(header.textOf)] as const;
  });
  const isWhole = (pair: readonly [string | undefined, string[]]): pair is readonly [string, string[]] =>
    pair[0] !== undefined && pair[1].length > 0;
  return pairs?.every(isWhole) ? pairs : undefined;
}, "(column = ('value', …), …)");
