import { Phrase } from '../../sql/phrase.ts';
import { identifier } from '../../sql/text.ts';
import { startsClause } from './clauses.ts';
import { itemsOf, membersOf, type Output } from './output.ts';
import { isCompound, isOperator, isQueryText, plainText } from './values.ts';

/** What a macro gave, and the index of the token after it. */
export interface Replacement {
  readonly value: Phrase;
  readonly end: number;
  /** It was written elsewhere, and moves to the line where it is used. */
  readonly isMoved?: boolean;
  readonly isAlwaysBracketed?: boolean;
}

/** Adds what a macro at `index` gave, in the form that its neighbours need. Gives the index to go on from. */
export function splice(output: Output, source: Phrase, index: number, replacement: Replacement): number {
  const { end, isMoved, isAlwaysBracketed } = replacement;
  const [before, next] = [output.tokens.at(-1), source.tokens[end]];
  const [previous, following] = [before?.text.toLowerCase() ?? '', next?.text.toLowerCase() ?? ''];
  const at = source.slice(index, index + 1);
  const line = isMoved ? at.line : undefined;
  const gap = source.gapBefore(index) || (/\w$/.test(previous) ? ' ' : '');
  let { value } = replacement;

  if (value.isEmpty && !(previous === 'in' && membersOf(value))) {
    // An item that is left out takes its comma with it.
    if (previous === ',' && (/^([,)\];]|from|)$/.test(following) || startsClause(source, end))) output.dropLast();
    else if (following === ',' && (/^([([]|select|distinct|by|)$/.test(previous) || isAfterDistinctOn(output)))
      return end + 1;
    return end;
  }

  if (
    value.isString &&
    (previous === 'as' || previous === '.' || following === '.') &&
    !/^(create|do)$/.test(source.keyword ?? '')
  )
    value = Phrase.of({ file: at.file, line: at.line, text: identifier(plainText(value)) });

  const isList = value.tokens[0]?.text === '[' && value.inside() !== undefined;
  if (previous === 'in' && (isList || membersOf(value) || (value.keyword === 'array' && value.slice(1).inside()))) {
    output.symbol('(', at.line, gap);
    itemsOf(value).forEach((item, i) => {
      if (i > 0) output.symbol(',', at.line);
      output.append(item, i > 0 ? ' ' : '', at.line);
    });
    output.symbol(')', at.line);
    return end;
  }
  if (isList && previous !== 'array' && !isAlwaysBracketed) {
    output.push({ type: 'word', text: 'ARRAY', line: at.line, start: 0, end: 0 }, gap);
    output.append(value, '', line);
    return end;
  }

  const isBeside = isOperator(before) || isOperator(next) || following === '[' || previous === 'from';
  const needsBrackets = isQueryText(value)
    ? /^(from|join|in|exists)$/.test(previous) || (previous === 'as' && source.keyword !== 'create')
    : (isBeside || isAlwaysBracketed) && isCompound(value);
  if (needsBrackets) output.symbol('(', at.line, gap);
  // `1-` and `-1` would make a comment.
  output.append(
    value,
    needsBrackets ? '' : gap || (isOperator(before) && isOperator(value.tokens[0]) ? ' ' : ''),
    line,
  );
  if (needsBrackets) output.symbol(')', output.tokens.at(-1)?.line ?? at.line);
  return end;
}

function isAfterDistinctOn({ tokens }: Output): boolean {
  const open = tokens.findLastIndex(({ text }) => text === '(');
  return tokens.at(-1)?.text === ')' && tokens[open - 2]?.text.toLowerCase() === 'distinct';
}
