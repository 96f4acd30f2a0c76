import { relative, resolve, sep } from 'node:path';
import { ProjectError, TidemarkError, type Problem } from '../errors.ts';
import type { Config } from '../project/config.ts';
import { isFile, projectFiles, readProjectFile } from '../project/files.ts';
import type { Fragment } from '../sql/tokens.ts';
import { tableKey } from './table-key.ts';
import { mapOf, readYaml, type Entry } from './written.ts';

/** A test whose body has not been checked yet. */
export interface FoundTest extends Entry {
  readonly name: string;
  readonly model?: string;
}

export interface Discovery {
  readonly tests: readonly FoundTest[];
  /** Of the files that could not be read at all. */
  readonly problems: readonly Problem[];
}

export interface TestSelection {
  /** Files or folders, `file::name`, or names of tests. Default: every test. */
  readonly tests?: readonly string[];
  /** Keeps the tests whose `file::name` holds one of these. `*` stands for any text. */
  readonly patterns?: readonly string[];
}

function testFiles(config: Config): string[] {
  return projectFiles(config, 'tests').filter((file) => /\/test[^/]*\.ya?ml$/i.test(file));
}

export function testsIn(source: Fragment): FoundTest[] {
  return Array.from(mapOf(readYaml(source), 'a file of tests'), ([name, entry]) => {
    const model = entry.value.form === 'map' ? entry.value.entries.get('model')?.value : undefined;
    return { ...entry, name, model: model && 'text' in model ? tableKey(model.text) : undefined };
  });
}

function readFiles(root: string, files: readonly string[]): Discovery {
  const problems: Problem[] = [];
  const tests = files.flatMap((file) => {
    try {
      return testsIn(readProjectFile(root, file));
    } catch (error) {
      if (!(error instanceof ProjectError)) throw error;
      problems.push(...error.problems);
      return [];
    }
  });
  return { tests, problems };
}

/** What is asked for and not found is an error, or a typing mistake would pass in CI. */
export function findTests(config: Config, { tests: wanted = [], patterns = [] }: TestSelection): Discovery {
  const files = testFiles(config);
  const parts = wanted.length > 0 ? wanted.map((one) => findOne(config, files, one)) : [readFiles(config.root, files)];
  const distinct = new Map(parts.flatMap(({ tests }) => tests).map((test) => [`${test.file}::${test.name}`, test]));
  const matchers = patterns.map((text) => new RegExp(text.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')));
  const tests = [...distinct].flatMap(([id, test]) =>
    matchers.length === 0 || matchers.some((matcher) => matcher.test(id)) ? [test] : [],
  );
  const problems = parts.flatMap((part) => part.problems);
  if (patterns.length > 0 && tests.length + problems.length === 0)
    throw new TidemarkError(`No test matches ${patterns.join(' or ')}.`);
  return { tests, problems };
}

function findOne({ root }: Config, files: readonly string[], wanted: string): Discovery {
  const [written = '', name] = wanted.split(/::(.*)/s);
  const named = [resolve(root, written), resolve(written)]
    .map((absolute) => relative(root, absolute).replaceAll(sep, '/'))
    .map((path) => (isFile(root, path) ? [path] : files.filter((file) => file.startsWith(`${path}/`))))
    .find((found) => found.length > 0);
  const only = named ? name : wanted;
  const { tests, problems } = readFiles(root, named ?? files);
  const chosen = tests.filter((test) => only === undefined || test.name === only);
  if (chosen.length + problems.length === 0)
    throw new TidemarkError(`There is no test ${wanted}. Name a file, a folder, a test, or file::test.`);
  return { tests: chosen, problems };
}

/** The models that have a test. The files are read on first use. */
export function testedModels(config: Config): () => ReadonlySet<string> {
  let models: Set<string> | undefined;
  return () => {
    if (models) return models;
    const { tests, problems } = findTests(config, {});
    if (problems.length > 0) throw new ProjectError(problems);
    return (models = new Set(tests.flatMap(({ model }) => model ?? [])));
  };
}
