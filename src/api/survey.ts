import { messageOf, ProjectError, Problems, TidemarkError, type Problem } from '../errors.ts';
import { PROD } from '../model/environment.ts';
import { addForeign, findForeignFiles } from '../project/foreign-files.ts';
import { readProject, type Project } from '../project/load.ts';
import type { Foreignism } from '../sql/foreign.ts';
import { findTests } from '../unit-tests/discovery.ts';
import { readTestCase } from '../unit-tests/test-case.ts';
import { readSources } from '../warehouse/catalog.ts';
import { compileModels } from '../warehouse/compile.ts';
import { afterDeclarations } from '../warehouse/hook-declarations.ts';
import { listSome, plural } from '../words.ts';
import { compileProject } from './compile-project.ts';
import type { Session } from './session.ts';

export interface SurveyOptions {
  /** Only read the files. */
  readonly skipConnection?: boolean;
  /** Told what could not be checked. */
  readonly onNotice?: (message: string) => void;
}

/** Loads the project, and throws all that it must change at once, with what only a plan would otherwise find. */
export async function surveyProject(session: Session, { skipConnection, onNotice }: SurveyOptions): Promise<Project> {
  const { config } = session;
  const problems = new Problems();
  const project = await readProject(session.location, problems);
  const isLoaded = problems.isEmpty;
  // A project that loads has no foreign syntax, whatever its tokens look like.
  let foreign = findForeignFiles(config).filter(({ name }) => (name ? !isCreatedBy(project, name) : !isLoaded));
  let refused: readonly Problem[] = [];
  try {
    if (!config.isConnectionSound) throw new TidemarkError('The connection in the config must be mended first.');
    // Only the warehouse knows whether it has a function or a type of a foreign name, so that alone is no fault.
    if (skipConnection) foreign = isLoaded ? [] : foreign;
    else {
      foreign = await unknownToWarehouse(session, foreign);
      refused = isLoaded ? await problemsOf(() => compileProject(session, PROD, {})) : [];
      if (!isLoaded || refused.length > 0) refused = [...refused, ...(await compileEach(session, project, onNotice))];
    }
  } catch (error) {
    if (isLoaded || !(error instanceof TidemarkError)) throw error;
    onNotice?.(`PostgreSQL has not compiled the models. ${messageOf(error)}`);
  }
  for (const item of foreign) addForeign(item, problems);
  const { tests, problems: unreadable } = findTests(config, {});
  problems.each(tests, (test) => readTestCase(config.root, test));
  const all = [...(await problemsOf(() => problems.throwIfAny())), ...refused, ...unreadable];
  if (all.length > 0) throw new ProjectError(all.filter((problem) => !foreign.some((item) => explains(item, problem))));
  return project;
}

/** Whether the parser's or the server's complaint is about the same thing. */
function explains({ file, line, what, name }: Foreignism, problem: Problem): boolean {
  if (file !== problem.file) return false;
  return name
    ? line === problem.line && problem.message.includes(name) && problem.message.endsWith('does not exist')
    : problem.hint?.includes(`does not take ${what}.`) === true;
}

function isCreatedBy({ config, definitions }: Project, name: string): boolean {
  const creation = new RegExp(String.raw`\b(function|aggregate|type|domain)\s+(\w+\.)?${name}\b`, 'i');
  return (
    config.before_all.some((text) => creation.test(text)) ||
    [...definitions.values()].some(({ preStatements }) => preStatements.some(({ text }) => creation.test(text)))
  );
}

async function unknownToWarehouse(session: Session, found: readonly Foreignism[]): Promise<Foreignism[]> {
  const known = await session.read((tx) =>
    tx.rows<{ name: string }>(
      `SELECT proname AS name FROM pg_proc WHERE proname = ANY($1) UNION SELECT typname FROM pg_type WHERE typname = ANY($1)`,
      [found.flatMap(({ name }) => name ?? [])],
    ),
  );
  return found.filter((item) => !known.some(({ name }) => name === item.name));
}

async function problemsOf(work: () => unknown): Promise<readonly Problem[]> {
  try {
    await work();
    return [];
  } catch (error) {
    if (error instanceof ProjectError) return error.problems;
    throw error;
  }
}

/**
 * A plan compiles nothing below a faulty model. Here the relation that has its name stands in for it, as the view that
 * SQLMesh published does, so that its readers' faults show in the same pass.
 */
async function compileEach(session: Session, project: Project, onNotice: SurveyOptions['onNotice']) {
  const problems = new Problems();
  const hooks = new Problems().attempt(() => project.hooksFor?.(PROD, []));
  const database = afterDeclarations(await session.database(), hooks);
  const definitions = [...project.definitions.values()];
  const parents = [...new Set(definitions.flatMap(({ dependencies }) => dependencies))];
  const known = await database.read((tx) => readSources(tx, parents));
  const candidates = definitions.map((definition) => ({ definition }));
  const shapes = await compileModels(database, session.config.root, candidates, problems, { known });
  const untried = definitions.filter(({ dependencies }) => !dependencies.every((name) => shapes.has(name)));
  if (untried.length > 0) {
    const names = untried.map(({ name }) => name);
    onNotice?.(`${plural(names.length, 'model')} below a faulty one could not be compiled: ${listSome(names, 5)}.`);
  }
  return problemsOf(() => problems.throwIfAny());
}
