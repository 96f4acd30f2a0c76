import { fail } from '../../errors.ts';
import type { Phrase } from '../../sql/phrase.ts';
import { expandValue } from '../macros.ts';
import { itemsOf, membersOf } from './output.ts';
import type { MacroScope } from './scope.ts';

const FORM = 'Write blueprints ((region := eu, rate := 0.2), (region := us, rate := 0.1)).';

/** The variables of each model that a file's `blueprints` stand for. */
export function readBlueprints(written: Phrase, scope: MacroScope): Map<string, Phrase>[] {
  const value = expandValue(written, scope);
  const blueprints = membersOf(value) ?? (isAssignment(value.items()[0]) ? [value] : itemsOf(value));
  if (blueprints.length === 0) fail(written, 'blueprints has no entries', FORM);
  return blueprints.map((blueprint) => {
    const variables = new Map<string, Phrase>();
    for (const pair of blueprint.items()) {
      const name = pair.keyword;
      if (!name || !isAssignment(pair)) fail(pair, `expected name := value, found ${pair.text}`, FORM);
      if (variables.has(name)) fail(pair, `${name} is given twice`, 'Put each blueprint in brackets of its own.');
      variables.set(name, pair.slice(2));
    }
    return variables;
  });
}

function isAssignment(pair: Phrase | undefined): boolean {
  return pair !== undefined && pair.tokens.length > 2 && /^:?=$/.test(pair.tokens[1]?.text ?? '');
}
