import { suggest } from '../../words.ts';
import type { Rule } from '../rule.ts';
import { batchDependentResult } from './batch-dependence.ts';
import { clockInIncremental } from './clock.ts';
import { missingAudit, missingGrain, noMissingExternalModels, noMissingUnitTest } from './declarations.ts';
import { noAmbiguousProjections, noSelectStar } from './select-list.ts';
import { missingTimeFilter } from './time-filter.ts';
import { zoneDependentView } from './time-zone.ts';

export const RULES: readonly Rule[] = [
  missingTimeFilter,
  batchDependentResult,
  clockInIncremental,
  zoneDependentView,
  missingGrain,
  missingAudit,
  noSelectStar,
  noAmbiguousProjections,
  noMissingExternalModels,
  noMissingUnitTest,
  // PostgreSQL's compilation refuses these two before any rule runs.
  { name: 'ambiguous_or_invalid_column', byDefault: 'nowhere' },
  { name: 'invalid_select_star_expansion', byDefault: 'nowhere' },
];

/** Stands for every rule in a list of rules. */
export const ALL = 'ALL';

const fold = (name: string) => name.toLowerCase().replaceAll('_', '');

const NAMES = new Map<string, string>([
  [fold(ALL), ALL],
  ...RULES.flatMap(({ name, alias = name }) => [[fold(name), name] as const, [fold(alias), name] as const]),
]);

/** A rule's one name, or ALL, whatever the case and underscores. */
export function ruleName(written: string): string | undefined {
  return NAMES.get(fold(written));
}

export function unknownRuleRemedy(written: string): string {
  const near = [...NAMES].find(([folded]) => suggest(fold(written), [folded]));
  return near ? `Did you mean ${near[1]}?` : `The rules are ${RULES.map(({ name }) => name).join(', ')}.`;
}
