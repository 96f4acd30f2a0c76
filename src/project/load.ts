import { Problems, TidemarkError, type Place } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { hashOf } from '../model/hash.ts';
import { orderByDependency } from '../model/order.ts';
import { readAuditFile } from './audit-file.ts';
import { readConfig, type Config, type ProjectLocation } from './config.ts';
import { Definer } from './definer.ts';
import { readExternalModels, type ExternalModel } from './external-models.ts';
import { isSql, projectFiles, readProjectFile } from './files.ts';
import { addForeign, addForeignCalls, findForeignFiles } from './foreign-files.ts';
import type { HooksFor } from './hooks.ts';
import { readLibrary } from './macros/library.ts';
import { defaultEntries, readModelFile } from './model-file.ts';
import { withReconciliations } from './reconciliations.ts';
import { withSourceChecks } from './source-audits.ts';
import { defineStandaloneAudit } from './standalone-audits.ts';
import { isTypeScript } from './typescript.ts';

/** A plan's list of steps must fit in one Temporal payload. */
const MAX_MODELS = 10_000;

export interface Project {
  readonly config: Config;
  /** By the hash of their content, parents before children. */
  readonly definitions: ReadonlyMap<string, Definition>;
  /** The EMBEDDED models, which their readers' definitions already hold. */
  readonly embedded?: readonly Definition[];
  readonly hooksFor?: HooksFor;
  readonly externalModels: readonly ExternalModel[];
  /** A model as a unit test with these variables sees it. Absent where the definitions are not from the files. */
  readonly defineForTest?: (name: string, config: Config) => Promise<Definition>;
}

/** Reads a project's files, and throws all of its problems at once. */
export async function loadProject(location: ProjectLocation): Promise<Project> {
  const problems = new Problems();
  const project = await readProject(location, problems);
  problems.throwIfAny();
  return project;
}

/** Gives the models that could be read, and leaves what is wrong in `problems`. */
export async function readProject(location: ProjectLocation, problems: Problems): Promise<Project> {
  const config = readConfig(location, problems);
  const { root } = config;
  const isForeign = !problems.isEmpty || /^(?!postgres)./i.test(config.model_defaults.dialect ?? '');
  const filesIn = (folder: string) => projectFiles(config, folder);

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
      'Write it in SQL or as a TypeScript asset, or list it under ignore_patterns.',
    );
  }

  const library = await readLibrary(root, filesIn('macros'), problems);
  const defaults = defaultEntries(config);
  const codePaths = [...modelPaths, ...filesIn('audits'), ...filesIn('sensors')].filter(isTypeScript);
  // Most projects have none, and need not load a bundler and a parser.
  const code =
    codePaths.length > 0
      ? await (await import('../assets/project-code.ts')).ProjectCode.read(root, codePaths, defaults, problems)
      : undefined;
  for (const [what, items] of Object.entries(code?.names ?? {})) indexByName(items, what, problems);
  const files = problems
    .each(sqlPaths, (file) => readModelFile(readProjectFile(root, file), defaults, config, problems, library))
    .flat()
    .concat(code?.assets ?? [])
    .filter(({ header }) => header?.enabled !== false);
  if (files.length > MAX_MODELS) {
    throw new TidemarkError(
      `With its blueprints, this project has ${files.length} models; the limit is ${MAX_MODELS}. Split it into several.`,
    );
  }
  const named = files.flatMap(({ name, start }) => (name ? [{ name, file: start.file, line: start.line }] : []));
  const audits = problems.each(filesIn('audits').filter(isSql), (file) =>
    readAuditFile(readProjectFile(root, file), problems),
  );
  const definer = new Definer(files, {
    config,
    problems,
    library,
    modelNames: new Set(indexByName(named, 'model', problems).keys()),
    audits: indexByName(audits.flat(), 'audit', problems),
  });
  const { scope } = definer;
  const { definitions: defined, embedded, hooksFor } = await definer.defineAll();
  const definitions = code?.attachTo(defined, embedded, scope.modelNames) ?? defined;

  definitions.push(...problems.each(scope.audits.values(), (audit) => defineStandaloneAudit(audit, defaults, scope)));

  const externalModels = readExternalModels(config, problems);
  const audited = withSourceChecks(definitions, externalModels, scope);
  const { ordered, cycles } = orderByDependency(await withReconciliations(audited, config, problems));
  for (const cycle of cycles) {
    const first = named.find(({ name }) => name === cycle[0]);
    if (first)
      problems.add(
        first,
        `models read each other in a cycle: ${cycle.join(' -> ')}`,
        'Remove one of these reads. An audit that reads a model counts too.',
      );
  }

  for (const external of externalModels.filter(({ name }) => scope.modelNames.has(name))) {
    problems.add(external, `${external.name} is both a model and an external model`, 'Remove this entry.');
  }
  // A statement stops at its first problem, but whoever moves a project wants to see all that must change.
  if (!problems.isEmpty) {
    addForeignCalls(files, library, problems);
    if (isForeign) for (const found of findForeignFiles(config)) addForeign(found, problems);
  }
  return {
    config,
    definitions: new Map(ordered.map((definition) => [hashOf(definition), definition])),
    embedded,
    hooksFor,
    externalModels,
    defineForTest: async (name, testConfig) =>
      definitions.find((definition) => definition.asset && definition.name === name) ??
      definer.defineAgain(name, { config: testConfig, stage: 'testing' }),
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
        first.file === item.file && first.line === item.line
          ? 'Put a variable of the blueprints in its name.'
          : 'Rename or remove one of them.',
      );
    else index.set(item.name, item);
  }
  return index;
}
