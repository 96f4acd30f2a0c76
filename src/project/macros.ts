import type { Phrase } from '../sql/phrase.ts';
import type { Template } from '../sql/template.ts';
import { Expander } from './macros/expander.ts';
import { layOut } from './macros/layout.ts';
import { Budget, membersOf } from './macros/output.ts';
import type { MacroScope } from './macros/scope.ts';

export type { MacroScope };

function expand(phrase: Phrase, scope: MacroScope): Phrase {
  return new Expander(scope, new Budget(phrase)).expand(phrase);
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
