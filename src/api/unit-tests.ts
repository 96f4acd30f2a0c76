import type { Graph } from '../model/graph.ts';
import type { Change } from '../plan/plan.ts';
import { loadProject, type Project } from '../project/load.ts';
import type { CreateTestOptions } from '../unit-tests/create-test.ts';
import { findTests, type TestSelection } from '../unit-tests/discovery.ts';
import { TestsFailed, type TestReport } from '../unit-tests/report.ts';
import type { Session } from './session.ts';

export type TestOptions = TestSelection;

export async function testProject(session: Session, options: TestOptions): Promise<TestReport> {
  const project = await loadProject(session.location);
  const found = findTests(project.config, options);
  if (found.tests.length + found.problems.length === 0) return { passed: 0, failed: 0, errors: 0, tests: [] };
  const [{ runTests }, database] = await Promise.all([import('../unit-tests/run-tests.ts'), session.database()]);
  return runTests({ database, project, location: session.location }, found);
}

export async function writeTest(session: Session, model: string, options: CreateTestOptions): Promise<string> {
  const project = await loadProject(session.location);
  const [{ createTest }, database] = await Promise.all([import('../unit-tests/create-test.ts'), session.database()]);
  return createTest({ database, project, location: session.location }, model, options);
}

/** Throws TestsFailed. A plan without changes deploys no SQL that a test could hold back, so it runs none. */
export async function testBeforePlan(
  session: Session,
  { project, graph, changes }: { project: Project; graph: Graph; changes: readonly Change[] },
  { skipTests, selectModels = [] }: { skipTests?: boolean; selectModels?: readonly string[] },
): Promise<void> {
  if (skipTests || changes.length === 0) return;
  const { tests: all, problems } = findTests(project.config, {});
  // The tests of a model that was not selected describe its file, and not what stays deployed.
  const edited = new Set(changes.flatMap(({ model, change }) => (change === 'indirect' ? [] : [model])));
  const tests = all.filter(({ model = '' }) => selectModels.length === 0 || edited.has(model));
  if (tests.length + problems.length === 0) return;
  const [{ runTests }, database] = await Promise.all([import('../unit-tests/run-tests.ts'), session.database()]);
  const compiled = new Map(graph.models.map(({ name, version }) => [name, version]));
  const report = await runTests({ database, project, location: session.location, compiled }, { tests, problems });
  if (report.passed < report.tests.length) throw new TestsFailed(report);
}
