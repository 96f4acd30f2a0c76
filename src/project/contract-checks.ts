import type { Place, Problems } from '../errors.ts';
import type { Check } from '../model/check.ts';
import { hasSla, type Contract } from '../model/contract.ts';
import { Phrase } from '../sql/phrase.ts';
import { identifier, join, literal } from '../sql/text.ts';
import { suggest } from '../words.ts';
import { readChecks } from './checks.ts';
import type { SqlScope } from './statements.ts';

export interface ContractContext {
  readonly scope: SqlScope;
  readonly problems: Problems;
  readonly placeOf: (key: string) => Place;
  /** Selects the rows that are checked. */
  readonly condition?: string;
  /** Selects the rows among which a grain is unique, if not all. */
  readonly uniqueAmong?: (grain: readonly string[]) => string | undefined;
}

export function promisesAnything(contract: Contract): boolean {
  const { isEnforced, units, allowedValues, columns } = contract;
  return (
    isEnforced ||
    hasSla(contract) ||
    units.length + allowedValues.length > 0 ||
    columns.some(({ isRequired }) => isRequired)
  );
}

/** A contract's promises about rows, as blocking checks. */
export function contractChecks(contract: Contract, context: ContractContext): Check[] {
  const { scope, problems, placeOf, condition, uniqueAmong } = context;
  const list = (names: readonly string[]) => `(${join(names.map((name) => identifier(name)))})`;
  const read = ({ file, line }: Place, label: string, audit: string, args: string, where = condition) => {
    const text = `${audit}(${args}${where ? `, condition := (${where})` : ''})`;
    // Without the project's audits, one of which may have a built-in's name.
    const checks = problems.attempt(() => readChecks(Phrase.of({ file, line, text }), new Map(), scope, problems));
    return (checks ?? []).map((check) => ({ ...check, label: `contract_${label}` }));
  };
  return [
    ...contract.columns
      .filter(({ isRequired }) => isRequired)
      .flatMap((column) => read(column, `not_null(${column.name})`, 'not_null', `columns := ${list([column.name])}`)),
    ...(contract.isEnforced ? contract.grains : []).flatMap((grain) =>
      read(
        placeOf('grain'),
        `grain(${grain.join(', ')})`,
        'unique_combination_of_columns',
        `columns := ${list(grain)}`,
        uniqueAmong?.(grain),
      ),
    ),
    ...contract.allowedValues.flatMap(([column, values]) =>
      read(
        placeOf('allowed_values'),
        `values(${column})`,
        'accepted_values',
        `column := ${identifier(column)}, is_in := (${join(values.map(literal))})`,
      ),
    ),
  ];
}

/** Finds the terms that are about a column which the contract does not declare. */
export function refuseLooseTerms(
  contract: Contract,
  { problems, placeOf }: Pick<ContractContext, 'problems' | 'placeOf'>,
  implied: readonly string[] = [],
): void {
  const { isEnforced, columns, grains, units, allowedValues, freshness } = contract;
  if (!isEnforced) return;
  if (columns.length === 0)
    return problems.add(contract, 'a contract needs columns', 'Declare each column with its type under columns.');
  const known = [...columns.map(({ name }) => name), ...implied];
  const mentions = {
    grain: grains.flat(),
    column_units: units.map(([name]) => name),
    allowed_values: allowedValues.map(([name]) => name),
    freshness: freshness?.column ? [freshness.column] : [],
  };
  for (const [key, names] of Object.entries(mentions)) {
    for (const name of names.filter((mentioned) => !known.includes(mentioned))) {
      const hint = suggest(name, known) ?? 'Add it to columns.';
      problems.add(placeOf(key), `${key} names ${name}, which is not a column of the contract`, hint);
    }
  }
}
