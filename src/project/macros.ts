import type { Phrase } from '../sql/phrase.ts';
import type { Template } from '../sql/template.ts';
import { TIME_MACROS } from '../sql/time-macros.ts';
import { Expander } from './macros/expander.ts';
import { layOut } from './macros/layout.ts';
import { Budget, membersOf } from './macros/output.ts';
import type { MacroScope } from './macros/scope.ts';

export type { MacroScope };

function expand(phrase: Phrase, scope: MacroScope): Phrase {
  return hasOnlyTimeMacros(phrase, scope) ? phrase : new Expander(scope, new Budget(phrase)).expand(phrase);
}

/** As most statements do, which then need no copy. */
function hasOnlyTimeMacros({ tokens }: Phrase, { parameters, locals }: MacroScope): boolean {
  if (parameters || (locals?.size ?? 0) > 0) return false;
  return tokens.every(
    ({ type, text }, i) =>
      type === 'string' ||
      !text.includes('@') ||
      (TIME_MACROS.has(text.slice(1)) && !tokens[i - 1]?.text.endsWith('_')),
  );
}

function plain({ file, line, text }: Phrase): Template {
  return { file, line, text, holes: [] };
}

/** Expands macros, and marks time macros and `@this_model` as holes. Every line can be traced to one of the file. */
export function expandMacros(phrase: Phrase, scope: MacroScope): Template {
  return phrase.text.includes('@') ? layOut(expand(phrase, scope), scope) : plain(phrase);
}

/** The same for what is written as one statement, and may come out as none (`@DEF`, `@IF`) or as several (`@EACH`). */
export function expandStatements(phrase: Phrase, scope: MacroScope): Template[] {
  if (!phrase.text.includes('@')) return [plain(phrase)];
  const expanded = expand(phrase, scope);
  return (membersOf(expanded) ?? [expanded]).flatMap((part) => part.statements()).map((part) => layOut(part, scope));
}

/** A header value with its macros expanded. `cron @daily` needs no quotes. */
export function expandValue(value: Phrase, scope: MacroScope): Phrase {
  const isPlain = value.tokens.every(({ type, text }) => type === 'string' || !text.includes('@'));
  return isPlain || /^@(hourly|daily|weekly|monthly|yearly|annually|midnight)$/.test(value.text)
    ? value
    : expand(value, scope);
}
