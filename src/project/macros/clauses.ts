import type { Phrase } from '../../sql/phrase.ts';

/** The operators written `@WHERE(test) body`, with the words that each stands for. */
export const CLAUSES: ReadonlyMap<string, string> = new Map(
  ['with', 'join', 'where', 'group_by', 'having', 'order_by', 'limit'].map((name) => [
    name,
    name.replace('_', ' ').toUpperCase(),
  ]),
);

export const JOIN_WORD = /^(natural|inner|left|right|full|cross|outer)$/i;

const NEXT_CLAUSE =
  /^(@?(where|having|limit|join)|@(group|order)_by|window|offset|fetch|for|union|intersect|except|returning)$/;

/** Whether a clause of a SELECT, other than its list or its FROM, begins at this token. */
export function startsClause({ tokens }: Phrase, index: number): boolean {
  const word = (offset: number) => tokens[index + offset]?.text.toLowerCase() ?? '';
  if (word(-1) === '.' || word(-1) === 'as') return false;
  if (JOIN_WORD.test(word(0))) return /^@?join$/.test(word(1)) || JOIN_WORD.test(word(1));
  return NEXT_CLAUSE.test(word(0)) || (/^(group|order)$/.test(word(0)) && word(1) === 'by');
}

/** The index after the body of a clause. That of `@WITH` runs to the next one, and that of `@JOIN` one table. */
export function endOfClause(name: string, phrase: Phrase, from: number): number {
  for (let i = from, token = phrase.tokens[i]; token; token = phrase.tokens[(i = phrase.endOfGroup(i))]) {
    if (/^[)\];]$/.test(token.text) || (token.text === ',' && name === 'join')) return i;
    if (name !== 'with' && startsClause(phrase, i)) return i;
    if (name === 'with' && token.text === '(' && /^(as|materialized)$/i.test(phrase.tokens[i - 1]?.text ?? '')) {
      const end = phrase.endOfGroup(i);
      if (phrase.tokens[end]?.text !== ',' || phrase.tokens[end + 1]?.text.toLowerCase() === '@with') return end;
    }
  }
  return phrase.tokens.length;
}
