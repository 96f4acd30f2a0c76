import type { Query } from '../query.ts';
import type { Rule } from '../rule.ts';
import { callsIn, isAggregate } from '../syntax.ts';

export const missingGrain: Rule = {
  name: 'missing_grain',
  byDefault: 'outside plans',
  check({ definition: { file, line, metadata }, query }) {
    if (metadata.grains.length > 0 || yieldsOneRow(query())) return [];
    const remedy = 'Name the columns that identify a row in the header, such as grain order_id.';
    return [{ file, line, message: 'this model has no grain', remedy }];
  },
};

function yieldsOneRow(query: Query | undefined): boolean {
  const { groupClause, targetList } = query?.root.select ?? {};
  return !groupClause && callsIn(targetList).some(isAggregate);
}

export const missingAudit: Rule = {
  name: 'missing_audit',
  alias: 'no_missing_audits',
  byDefault: 'outside plans',
  check({ definition: { file, line, checks } }) {
    const remedy = 'Add one to the header, such as audits (not_null(columns := (order_id))).';
    return checks.length > 0 ? [] : [{ file, line, message: 'this model has no audit', remedy }];
  },
};

export const noMissingExternalModels: Rule = {
  name: 'no_missing_external_models',
  byDefault: 'nowhere',
  check: ({ definition, externalModels }) =>
    definition.sources
      .filter(({ name }) => !externalModels.has(name))
      .map(({ name, file, line }) => ({
        file,
        line,
        message: `the source ${name} is not declared as an external model`,
        remedy: 'Run `tidemark create_external_models`.',
      })),
};

export const noMissingUnitTest: Rule = {
  name: 'no_missing_unit_test',
  byDefault: 'nowhere',
  check({ definition: { name, file, line, query }, testedModels }) {
    if (!query || testedModels().has(name)) return [];
    const remedy = `Add one with model: ${name} to a file such as tests/test_models.yaml.`;
    return [{ file, line, message: 'this model has no unit test', remedy }];
  },
};
