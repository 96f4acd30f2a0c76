import type { Problems } from '../errors.ts';
import type { Check } from '../model/check.ts';
import type { Contract } from '../model/contract.ts';
import type { Definition } from '../model/definition.ts';
import { isIncremental, isScd, isStateful } from '../model/kind.ts';
import { identifier } from '../sql/text.ts';
import { contractChecks, promisesAnything, refuseLooseTerms } from './contract-checks.ts';
import { declaredColumnsOf } from './contract-header.ts';
import { isEmbedded } from './embedded.ts';
import type { ModelFile } from './model-file.ts';
import type { SqlScope } from './statements.ts';

/** Adds what the header promises, and the checks that hold the model to it. */
export function withContract(
  definition: Definition,
  model: ModelFile,
  scope: SqlScope,
  problems: Problems,
): Definition {
  const { header, entries, start } = model;
  const { name, kind, checks, metadata, parents } = definition;
  for (const check of checks) checkTimeColumn(check, definition, problems);
  if (!header) return definition;

  const placeOf = (key: string) => entries[key] ?? entries[`${key}s`] ?? start;
  const { file, line } = placeOf('contract');
  const { contract: isEnforced, freshness, completeness, column_units: units, allowed_values: allowedValues } = header;
  const columns = (entries.columns && declaredColumnsOf(entries.columns)) ?? [];
  const { grains } = metadata;
  const contract: Contract = { file, line, isEnforced, columns, grains, units, allowedValues, freshness, completeness };
  if (!promisesAnything(contract)) return definition;

  if (isEmbedded(model))
    problems.add(contract, 'an EMBEDDED model has no rows to promise anything of', 'Make it a VIEW.');
  if (completeness && !isIncremental(kind))
    problems.add(
      placeOf('completeness'),
      `completeness counts intervals, and a ${kind.name} model has none`,
      'Use the audit row_count or volume_anomaly.',
    );
  if (freshness && !freshness.column && (kind.name === 'SEED' || (kind.name === 'VIEW' && parents.length === 0)))
    problems.add(
      placeOf('freshness'),
      `no run refreshes ${name}, so only a column can tell its age`,
      `Write freshness (max_age := '${freshness.maxAge.text}', column := loaded_at).`,
    );
  const validity = isScd(kind) ? [kind.validFrom, kind.validTo] : [];
  refuseLooseTerms(contract, { problems, placeOf }, validity);
  // A dimension has a row for each version of a key.
  const uniqueAmong = (grain: readonly string[]) =>
    isScd(kind) && !validity.some((column) => grain.includes(column))
      ? `${identifier(kind.validTo)} IS NULL`
      : undefined;
  const promised = contractChecks(contract, { scope, problems, placeOf, uniqueAmong }).filter(
    ({ digest }) => !checks.some((check) => check.digest === digest),
  );
  return { ...definition, contract, checks: [...checks, ...promised] };
}

function checkTimeColumn(check: Check, { kind }: Definition, problems: Problems): void {
  if (check.test.type !== 'anomaly') return;
  const { timeColumn } = check.test;
  // By another, an interval's rows could lie in batches that are yet to come.
  if (kind.name === 'INCREMENTAL_BY_TIME_RANGE' && (timeColumn ?? kind.timeColumn) !== kind.timeColumn)
    problems.add(check, 'this model is judged by its own time column', 'Remove time_column from the audit.');
  // Such a table grows with every batch, so as a whole it would hide an interval without rows.
  if (timeColumn === undefined && isStateful(kind))
    problems.add(
      check,
      `a model of kind ${kind.name} has no time column to tell its intervals apart`,
      'Give the audit one, as in time_column := created_at.',
    );
}
