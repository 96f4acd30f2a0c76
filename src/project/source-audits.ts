import { fail } from '../errors.ts';
import { templatesOfTest, type Check } from '../model/check.ts';
import type { Definition } from '../model/definition.ts';
import { hashOf } from '../model/hash.ts';
import { splitName } from '../sql/names.ts';
import { Phrase } from '../sql/phrase.ts';
import { modelsIn } from '../sql/template.ts';
import { literal } from '../sql/text.ts';
import { readChecks } from './checks.ts';
import type { ProjectScope } from './define-model.ts';
import type { ExternalModel, WrittenAudit } from './external-models.ts';
import { sourceContractChecks } from './source-contract.ts';

/**
 * Gives each source's checks to the models that read it. A table also gets those of the sources that it reads through
 * views, so that they run on the snapshot that its rows come from.
 */
export function withSourceChecks(
  definitions: readonly Definition[],
  sources: readonly ExternalModel[],
  project: ProjectScope,
): readonly Definition[] {
  const audited = new Map(
    sources.flatMap((source) => ((source.audits ?? source.contract) ? [[source.name, checksOf(source, project)]] : [])),
  );
  const contracts = new Map(sources.map(({ name, contract }) => [name, contract?.terms]));
  if (audited.size === 0) return definitions;
  const views = new Map(definitions.filter(({ kind }) => kind.name === 'VIEW').map((view) => [view.name, view]));

  return definitions.map((definition) => {
    const readers = new Set([definition]);
    for (const { parents } of views.has(definition.name) ? [] : readers)
      for (const view of parents.flatMap((parent) => views.get(parent) ?? [])) readers.add(view);
    const read = new Set([...readers].flatMap((reader) => reader.sources.map(({ name }) => name)));
    const checks = [...read].sort().flatMap((name) => audited.get(name) ?? []);
    const models = checks
      .flatMap(({ test }) => templatesOfTest(test).flatMap(modelsIn))
      .filter((name) => project.modelNames.has(name) && name !== definition.name);
    const dependencies = [...new Set([...definition.dependencies, ...models])].sort();
    const sourceContracts = definition.sources.flatMap(({ name }) => contracts.get(name) ?? []);
    return {
      ...definition,
      checks: [...checks, ...definition.checks],
      dependencies,
      ...(sourceContracts.length > 0 && { sourceContracts }),
    };
  });
}

function checksOf({ name, audits = [], contract }: ExternalModel, project: ProjectScope): Check[] {
  const { config, problems, modelNames } = project;
  const [table = '', schema = 'public'] = splitName(name)?.toReversed() ?? [];
  const scope = {
    variables: new Map([...config.variables, ['gateway', config.gateway], ['runtime_stage', 'auditing']]),
    thisModel: { name, schema, table },
    isModel: (other: string) => modelNames.has(other),
  };
  const read = (audit: WrittenAudit) =>
    readChecks(callOf(audit), project.audits, scope, problems).map((check) => {
      if (check.sieve)
        fail(audit, 'tidemark takes no rows out of a source', 'Quarantine them in the model that reads it.');
      return { ...check, source: name, digest: hashOf(check.digest, name) };
    });
  return [...(contract ? sourceContractChecks(contract, scope, problems) : []), ...problems.each(audits, read).flat()];
}

/** Each value is SQL, except that the words in a YAML list of values need no second pair of quotes. */
function callOf({ entry, file, line }: WrittenAudit): Phrase {
  if (typeof entry === 'string') return Phrase.of({ file, line, text: entry });
  const { name, ...args } = entry;
  const written = Object.entries(args).map(([key, value]) => {
    if (!Array.isArray(value)) return `${key} := ${String(value)}`;
    const isText = (item: unknown) =>
      ['is_in', 'patterns'].includes(key) && typeof item === 'string' && !/^'.*'$/s.test(item);
    return `${key} := (${value.map((item) => (isText(item) ? literal(String(item)) : String(item))).join(', ')})`;
  });
  return Phrase.of({ file, line, text: `${name}(${written.join(', ')})` });
}
