import { fail, messageOf, ProjectError, required, TidemarkError, type Problem } from '../errors.ts';
import { readsItself, type Definition } from '../model/definition.ts';
import type { Shape } from '../model/model.ts';
import { loadConfig, type ProjectLocation } from '../project/config.ts';
import type { Project } from '../project/load.ts';
import { timeMacrosIn } from '../sql/template.ts';
import type { Database } from '../warehouse/database.ts';
import { isTransient } from '../warehouse/errors.ts';
import { suggest } from '../words.ts';
import { TIME_VARS } from './clock.ts';
import type { Discovery, FoundTest } from './discovery.ts';
import { findColumns } from './known-columns.ts';
import type { Mismatch, TestReport, TestResult } from './report.ts';
import { runTest } from './run-test.ts';
import { subjectOf, type Subject } from './subject.ts';
import { tableKey } from './table-key.ts';
import { readTestCase, type TestCase } from './test-case.ts';
import { Types } from './types.ts';
import { toVariable } from './values.ts';

export interface TestContext {
  readonly database: Database;
  readonly project: Project;
  readonly location: ProjectLocation;
  /** The models' columns, where a plan has compiled them already. */
  readonly compiled?: ReadonlyMap<string, Shape>;
  /** For each output. Default: 100. */
  readonly maxDifferences?: number;
}

const CONNECTIONS = 4;

/** A model that reads itself begins empty, unless the test says otherwise. */
function withOwnInput(test: TestCase, model: string): TestCase {
  const empty = { file: test.file, line: test.line, rows: [], columns: new Map(), isPartial: false };
  return { ...test, inputs: new Map([[model, empty], ...test.inputs]) };
}

/** A test that is faulty is reported among the results, and does not keep the others from running. */
export async function runTests(context: TestContext, { tests, problems }: Discovery): Promise<TestReport> {
  const { database, project, maxDifferences = 100 } = context;
  const models = new Map(
    Array.from([...project.definitions.values(), ...(project.embedded ?? [])], (model) => [model.name, model]),
  );
  const results: TestResult[] = [];
  const ready: { i: number; found: FoundTest; test: TestCase; subject: Subject; hint?: string }[] = [];
  for (const [i, found] of tests.entries()) {
    try {
      const written = readTestCase(project.config.root, found);
      const definition = await definitionFor(written, models, context);
      const test = readsItself(definition) ? withOwnInput(written, definition.name) : written;
      ready.push({ i, found, test, subject: subjectOf(definition, test), hint: timeHint(definition, test) });
    } catch (error) {
      results[i] = resultOf(found, { problems: problemsOf(error, found) });
    }
  }

  const types = new Types(database);
  const inputs = ready.flatMap(({ subject }) => [...subject.tables.keys()]);
  const bench = { database, types, maxDifferences, known: await findColumns({ ...context, types }, inputs) };
  const queue = ready.values();
  const lanes = Array.from({ length: CONNECTIONS }, async () => {
    for (const { i, found, test, subject, hint } of queue) {
      const began = performance.now();
      const outcome = await runTest(bench, test, subject).then(
        (mismatches) => ({ mismatches: mismatches.map((mismatch) => ({ ...mismatch, hint })) }),
        (error: unknown) => ({ problems: problemsOf(error, found) }),
      );
      const milliseconds = Math.round(performance.now() - began);
      results[i] = { ...resultOf(found, outcome), description: test.description, milliseconds };
    }
  });
  await Promise.all(lanes);

  const unread = problems.map((problem) => resultOf({ ...problem, name: problem.file }, { problems: [problem] }));
  const all = [...unread, ...results];
  const count = (wanted: TestResult['status']) => all.filter(({ status }) => status === wanted).length;
  return { passed: count('passed'), failed: count('failed'), errors: count('error'), tests: all };
}

function resultOf(
  { name, model, file, line }: Omit<FoundTest, 'value'>,
  { mismatches = [], problems = [] }: { mismatches?: readonly Mismatch[]; problems?: readonly Problem[] },
): TestResult {
  const status = problems.length > 0 ? 'error' : mismatches.length > 0 ? 'failed' : 'passed';
  return { name, model, file, line, status, milliseconds: 0, mismatches, problems };
}

function problemsOf(error: unknown, { file, line }: FoundTest): readonly Problem[] {
  if (error instanceof ProjectError) return error.problems;
  if (!(error instanceof TidemarkError) || isTransient(error)) throw error;
  return [{ file, line, message: error.message }];
}

/** The model with the test's variables. */
async function definitionFor(
  test: TestCase,
  models: ReadonlyMap<string, Definition>,
  { project, location }: TestContext,
): Promise<Definition> {
  const name = tableKey(test.model.text);
  const definition =
    models.get(name) ?? fail(test.model, `there is no model ${test.model.text}`, suggest(name, models.keys()));
  const own = [...test.vars].filter(([key]) => !TIME_VARS.includes(key));
  if (own.length === 0 && !test.gateway && !/runtime_stage/i.test(definition.text)) return definition;

  let { config } = project;
  try {
    if (test.gateway) config = loadConfig({ ...location, gateway: test.gateway.text });
  } catch (error) {
    if (!(error instanceof TidemarkError)) throw error;
    fail(test.gateway ?? test, messageOf(error));
  }
  const variables = new Map([...config.variables, ...own.map(([key, { value }]) => [key, toVariable(value)] as const)]);
  return required(project.defineForTest, 'files of the project')(name, { ...config, variables });
}

function timeHint({ query }: Definition, { vars }: TestCase): string | undefined {
  const points = new Set(query ? timeMacrosIn(query).map((macro) => macro.split('_')[0]) : []);
  const unset = ['start', 'end'].filter((point) => points.has(point) && !vars.has(point));
  return unset.includes('end') ? `Set ${unset.join(' and ')} under vars: the default is 1970-01-01.` : undefined;
}
