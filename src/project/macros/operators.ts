import { fail, type Place } from '../../errors.ts';
import { displayName } from '../../sql/names.ts';
import { Phrase } from '../../sql/phrase.ts';
import { TIME_MACROS } from '../../sql/time-macros.ts';
import { suggest } from '../../words.ts';
import type { Operator } from './call.ts';
import { CLAUSES } from './clauses.ts';
import { CONTROL_OPERATORS } from './control.ts';
import { EXPRESSION_OPERATORS } from './expressions.ts';
import { QUERY_OPERATORS } from './queries.ts';
import type { MacroScope } from './scope.ts';

export const OPERATORS: ReadonlyMap<string, Operator> = new Map(
  Object.entries({ ...CONTROL_OPERATORS, ...EXPRESSION_OPERATORS, ...QUERY_OPERATORS }),
);

export function findOperator(name: string, { locals, library }: MacroScope): Operator | undefined {
  const local = locals?.get(name);
  if (!local || local instanceof Phrase) return library?.operators.get(name) ?? OPERATORS.get(name);
  return (call) => {
    const [named] = call.named.values();
    if (named) fail(named, `${call.name} takes its arguments in order, without names`);
    return call.apply(
      local,
      call.positional.map((argument) => call.expand(argument)),
    );
  };
}

function namesIn(...maps: readonly (ReadonlyMap<string, unknown> | ReadonlySet<string> | undefined)[]): string[] {
  return maps.flatMap((map) => Array.from(map?.keys() ?? [], (name) => `@${name}`));
}

export function failUnknown(name: string, scope: MacroScope, place: Place): never {
  const { variables, parameters, locals, blueprint } = scope;
  if (findOperator(name, scope)) fail(place, `@${name} needs brackets`, `Write @${name}(…).`);
  const known = [...namesIn(TIME_MACROS, variables, parameters, locals, blueprint), '@this_model'];
  const definition = parameters
    ? 'Pass it to the audit, or give it a default.'
    : 'Define it under variables in the config.';
  const hint = suggest(`@${name}`, known) ?? `${definition} For an absolute value, write abs(${displayName(name)}).`;
  return fail(place, `unknown macro @${name}`, hint);
}

export function failUnknownOperator(written: string, { library, locals }: MacroScope, place: Place): never {
  const foreign = library?.foreign.get(written.slice(1).toLowerCase());
  const remedy = 'Write it with defineMacro in a TypeScript file under macros/, or with @DEF in the model.';
  if (foreign) {
    const { language, file, line } = foreign;
    fail(place, `${written} is a ${language} macro (${file}:${line}), which tidemark does not run`, remedy);
  }
  const known = namesIn(OPERATORS, CLAUSES, library?.operators, locals);
  return fail(place, `unknown macro ${written}`, suggest(written.toLowerCase(), known) ?? remedy);
}
