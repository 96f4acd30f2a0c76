import { Problems } from '../errors.ts';
import { placeOfKey, type Definition } from '../model/definition.ts';
import { environmentName, PROD, type Deployment } from '../model/environment.ts';
import { buildPlan } from '../plan/build-plan.ts';
import type { PlanSummary, PlanTarget } from '../plan/plan.ts';
import { checkPublicNames, modelsToPublish } from '../plan/publication.ts';
import { buildGraph, findCandidates, routinesAround, type Candidate } from '../plan/versions.ts';
import { loadProject, type Project } from '../project/load.ts';
import { readDeployment } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { readLedgers } from '../state/ledgers.ts';
import { findMissingRoles, readOwnRelations, readSources, type Source } from '../warehouse/catalog.ts';
import { compileModels } from '../warehouse/compile.ts';
import { readRoutines } from '../warehouse/functions.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { lockTableWarning } from '../warehouse/view-locks.ts';
import { findViewChanges, planSwitches } from '../warehouse/view-switch.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { noSuchEnvironment, type Session } from './session.ts';

export interface PlanOptions extends TimeOptions {
  /** The environment that a new one is compared with. Default: prod. */
  readonly createFrom?: string;
  /** Outside prod, make views for the models that are the same as in prod too. */
  readonly includeUnmodified?: boolean;
}

export interface Draft {
  readonly summary: PlanSummary;
  readonly target: PlanTarget;
  readonly project: Project;
}

/** The project's files as a graph of versions, with what was read from the warehouse on the way. */
export async function compileProject(session: Session, environment: string, options: PlanOptions) {
  const project = await loadProject(session.location);
  const { config, definitions } = project;
  const sourceNames = new Set(
    Array.from(definitions.values()).flatMap(({ sources }) => sources.map(({ name }) => name)),
  );
  const { state, current, base, prod, sources, catalog } = await session.read(async (tx, warehouse) => ({
    state: warehouse,
    sources: await readSources(tx, [...sourceNames]),
    catalog: await readRoutines(tx),
    ...(await readEnvironments(warehouse.id === undefined ? undefined : tx, project, environment, options)),
  }));
  const outlook = outlookOf(environment, options, state.now);

  const problems = new Problems();
  const database = await session.database();
  checkSources(project, sources, state.database, problems);
  const routines = routinesAround(definitions.values(), catalog);
  const candidates = findCandidates(
    definitions,
    new Map(Array.from(sources, ([name, { columns }]) => [name, columns])),
    routines,
    base?.graph,
  );
  const shapes = await compileModels(database, config.root, candidates, problems);
  await database.read((tx) => checkRoles(tx, candidates, problems));
  problems.throwIfAny();

  const graph = buildGraph(
    candidates,
    shapes,
    routines,
    [base, prod].flatMap((deployed) => deployed?.graph ?? []),
    outlook.executionTime,
  );
  return { project, graph, state, current, base, prod, sources, outlook };
}

/** Reads the project and the warehouse, and decides. It leaves nothing behind, and needs no Temporal. */
export async function draftPlan(session: Session, environment: string, options: PlanOptions): Promise<Draft> {
  const { project, graph, state, current, base, prod, sources, outlook } = await compileProject(
    session,
    environment,
    options,
  );
  const { config } = project;
  const problems = new Problems();
  const database = await session.database();
  const includeUnmodified = options.includeUnmodified ?? config.plan.include_unmodified;
  const deployment = {
    environment,
    graph,
    published: modelsToPublish(graph, environment, { prod, current, includeUnmodified }),
    suffixTarget: config.environment_suffix_target,
    registerComments: config.connection.register_comments,
  };
  checkPublicNames(deployment, problems);
  problems.throwIfAny();

  const facts = await database.read(async (tx) => {
    const relations = await readOwnRelations(tx);
    const views = await findViewChanges(tx, current, deployment);
    // Only to be stopped now, before any work, by whatever would stop the promotion.
    await planSwitches(tx, views, deployment);
    const models = [...graph.models, ...(current?.graph.models ?? [])];
    return {
      relations,
      views,
      ledgers: state.id === undefined ? new Map() : await readLedgers(tx, models, relations),
      warnings: [...externalModelWarnings(project, sources), ...(await lockTableWarning(tx, views.length))],
    };
  });
  const fillsAll = options.executionTime !== undefined || options.end !== undefined;
  return { ...buildPlan({ ...facts, deployment, current, base, outlook, fillsAll }), project };
}

/** Without a transaction, the warehouse has no state yet. */
async function readEnvironments(
  tx: Transaction | undefined,
  { config, definitions }: Project,
  environment: string,
  { createFrom }: PlanOptions,
) {
  const read = async (name: string): Promise<Deployment | undefined> => {
    const id = tx && (await readDeploymentId(tx, name));
    return tx && id ? readDeployment(tx, id, definitions) : undefined;
  };
  const prod = await read(PROD);
  const current = environment === PROD ? prod : await read(environment);
  if (current && (environment === PROD || !config.plan.always_recreate_environment))
    return { prod, current, base: current };

  const origin = createFrom === undefined ? PROD : environmentName(createFrom);
  const base = origin === PROD ? prod : await read(origin);
  if (!base && origin !== PROD) throw noSuchEnvironment(origin);
  return { prod, current, base };
}

function checkSources(
  { definitions }: Project,
  sources: ReadonlyMap<string, Source>,
  database: string,
  problems: Problems,
): void {
  for (const definition of definitions.values()) {
    for (const mention of definition.sources) {
      const { name } = mention;
      const source = sources.get(name);
      if (source?.isOurs) {
        problems.add(
          mention,
          `${definition.name} reads ${name}, which is not a model of this project`,
          'The view of that name is left from a model that was renamed, removed or disabled. Read the model that replaces it.',
        );
      } else if (source?.isReadable === false) {
        problems.add(
          mention,
          `tidemark's role may not read ${name} in database ${database}`,
          `Grant it SELECT on ${name}.`,
        );
      }
    }
  }
}

async function checkRoles(tx: Transaction, candidates: readonly Candidate[], problems: Problems): Promise<void> {
  const rolesOf = ({ metadata }: Definition) => metadata.grants.map(({ role }) => role);
  const changed = candidates.filter(({ unchanged }) => !unchanged).map(({ definition }) => definition);
  const missing = await findMissingRoles(tx, [...new Set(changed.flatMap(rolesOf))]);
  for (const definition of changed) {
    for (const role of rolesOf(definition).filter((name) => missing.has(name))) {
      problems.add(placeOfKey(definition, 'grants'), `there is no role ${role}`, 'Create it, or remove the grant.');
    }
  }
}

function externalModelWarnings({ externalModels }: Project, sources: ReadonlyMap<string, Source>): string[] {
  return externalModels.flatMap(({ name, columns, file, line }) => {
    const actual = sources.get(name)?.columns.map((column) => column.name.toLowerCase());
    const absent = columns
      .filter((column) => actual?.includes(column.name.toLowerCase()) === false)
      .map((column) => column.name);
    return absent.length > 0
      ? [
          `${file}:${line}: ${name} has no column ${absent.join(', ')}. \`tidemark create_external_models\` writes what it has.`,
        ]
      : [];
  });
}
