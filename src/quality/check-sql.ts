import type { Place } from '../errors.ts';
import type { Check } from '../model/check.ts';
import type { Sql } from '../sql/text.ts';
import { evaluatorOf } from './evaluators/index.ts';
import { scopeFor, type CheckScope } from './scope.ts';

/** Where errors in a check's SQL belong: in the audit's own file, or at the line that attaches a built-in one. */
export function originOf(check: Check): Place {
  return check.test.type === 'query' ? check.test.query : check;
}

export function findingsOf(check: Check, scope: CheckScope): Sql {
  return evaluatorOf(check.test).findings(check.test, scopeFor(check, scope));
}

export function compilableCheck(check: Check, scope: CheckScope): { sql: Sql; origin: Place } {
  return { sql: findingsOf(check, scope), origin: originOf(check) };
}
