// What an @ means depends on the tokens that touch it.
import type { Phrase } from '../../sql/phrase.ts';
import type { Token } from '../../sql/tokens.ts';

/** Whether an @ is the tail of an operator: `tags<@ARRAY[1]`, `tags <@'{1}'`, `name^@prefix`. */
export function endsOperator({ tokens }: Phrase, index: number): boolean {
  const previous = tokens[index - 1];
  return previous !== undefined && previous.end === tokens[index]?.start && '<^'.includes(previous.text);
}

/** `raw_@{region}_2024` and `is_@x` are several tokens with nothing between them. */
export function endOfIdentifier(tokens: readonly Token[], from: number): number {
  for (let end = from + 1; ; end++) {
    const [last, next] = [tokens[end - 1], tokens[end]];
    if (!last || next?.start !== last.end) return end;
    const isSuffix = next.type === 'macro' && last.text.endsWith('_');
    if (!isSuffix && !next.text.startsWith('@{') && !(last.type === 'macro' && /^(word|number)$/.test(next.type)))
      return end;
  }
}
