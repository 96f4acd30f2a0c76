import picomatch from 'picomatch';
import { Problems, required, TidemarkError, type Place } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { hashOf } from '../model/hash.ts';
import { orderByDependency } from '../model/order.ts';
import { readAuditFile } from './audit-file.ts';
import { readConfig, type Config, type ProjectLocation } from './config.ts';
import { defineModel } from './define-model.ts';
import { readExternalModels, type ExternalModel } from './external-models.ts';
import { listFiles, readProjectFile } from './files.ts';
import { defaultEntries, readModelFile } from './model-file.ts';

/** A plan's list of steps must fit in one Temporal payload. */
const MAX_MODELS = 10_000;

export interface Project {
  readonly config: Config;
  /** By the hash of their content, parents before children. */
  readonly definitions: ReadonlyMap<string, Definition>;
  readonly externalModels: readonly ExternalModel[];
  /** A model as a unit test with these variables sees it. Absent where the definitions are not from the files. */
  readonly defineForTest?: (name: string, config: Config) => Promise<Definition>;
}

/** Reads a project's files, and throws all of its problems at once. */
export async function loadProject(location: ProjectLocation): Promise<Project> {
  const problems = new Problems();
  const config = readConfig(location, problems);
  const { root } = config;
  const isIgnored = picomatch(config.ignore_patterns.flatMap((pattern) => [`**/${pattern}`, `**/${pattern}/**`]));
  const filesIn = (folder: string) => listFiles(root, folder).filter((file) => !isIgnored(file));
  const isSql = (file: string) => /\.sql$/i.test(file);

  const modelPaths = filesIn('models');
  const sqlPaths = modelPaths.filter(isSql);
  if (sqlPaths.length > MAX_MODELS) {
    throw new TidemarkError(
      `This project has ${sqlPaths.length} model files; the limit is ${MAX_MODELS}. Split it into several.`,
    );
  }
  for (const file of modelPaths.filter((path) => path.endsWith('.py') && !path.endsWith('__init__.py'))) {
    problems.add(
      { file, line: 1 },
      'Python models are not supported',
      'Write it in SQL, or list it under ignore_patterns.',
    );
  }

  const defaults = defaultEntries(config);
  const files = problems
    .each(sqlPaths, (file) => readModelFile(readProjectFile(root, file), defaults, config, problems))
    .filter(({ header }) => header?.enabled !== false);
  const named = files.flatMap(({ name, start }) => (name ? [{ name, file: start.file, line: start.line }] : []));
  const audits = problems.each(filesIn('audits').filter(isSql), (file) =>
    readAuditFile(readProjectFile(root, file), problems),
  );
  const scope = {
    config,
    problems,
    modelNames: new Set(indexByName(named, 'model', problems).keys()),
    audits: indexByName(audits.flat(), 'audit', problems),
  };

  const definitions: Definition[] = [];
  for (const file of files) {
    const definition = await problems.attemptAsync(defineModel(file, scope));
    if (definition) definitions.push(definition);
  }

  const { ordered, cycles } = orderByDependency(definitions);
  for (const cycle of cycles) {
    const first = named.find(({ name }) => name === cycle[0]);
    if (first)
      problems.add(
        first,
        `models read each other in a cycle: ${cycle.join(' -> ')}`,
        'Remove one of these reads. An audit that reads a model counts too.',
      );
  }

  const externalModels = readExternalModels(config, problems);
  for (const external of externalModels.filter(({ name }) => scope.modelNames.has(name))) {
    problems.add(external, `${external.name} is both a model and an external model`, 'Remove this entry.');
  }
  problems.throwIfAny();
  return {
    config,
    definitions: new Map(ordered.map((definition) => [hashOf(definition), definition])),
    externalModels,
    async defineForTest(name, testConfig) {
      const file = required(
        files.find((candidate) => candidate.name === name),
        name,
      );
      const found = new Problems();
      const definition = await defineModel(file, { ...scope, config: testConfig, stage: 'testing', problems: found });
      found.throwIfAny();
      return required(definition, name);
    },
  };
}

function indexByName<T extends Place & { readonly name: string }>(
  items: readonly T[],
  what: string,
  problems: Problems,
): Map<string, T> {
  const index = new Map<string, T>();
  for (const item of items) {
    const first = index.get(item.name);
    if (first)
      problems.add(
        item,
        `${what} ${item.name} is also defined at ${first.file}:${first.line}`,
        'Rename or remove one of them.',
      );
    else index.set(item.name, item);
  }
  return index;
}
