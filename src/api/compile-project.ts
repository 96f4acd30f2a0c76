import { checkSourceContracts } from '../contracts/columns.ts';
import { Problems } from '../errors.ts';
import type { Category } from '../model/categorization.ts';
import type { Definition } from '../model/definition.ts';
import { environmentName, PROD, type Deployment } from '../model/environment.ts';
import { overlaySelected } from '../plan/overlay.ts';
import { buildGraph, findCandidates, routinesAround } from '../plan/versions.ts';
import { loadConfig } from '../project/config.ts';
import { loadProject, type Project } from '../project/load.ts';
import { readDeployment, readMemories } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { findRevertTarget } from '../state/revert.ts';
import { readSources } from '../warehouse/catalog.ts';
import { readRoutines } from '../warehouse/functions.ts';
import { checkMerges } from '../warehouse/merge-checks.ts';
import { afterDeclarations } from '../warehouse/hook-declarations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { checkRoles, checkSources } from './catalog-checks.ts';
import { compileWithEras, readCoverageEnds, readFormer, reconsidered, reprocessedBy } from './heritage.ts';
import { wholeUpTo } from './limits.ts';
import { outlookOf, readable, type TimeOptions } from './outlook.ts';
import { select } from './selection.ts';
import { noSuchEnvironment, type Session } from './session.ts';

export interface CompileOptions extends TimeOptions {
  /** Moves `start` back for each model that would otherwise have fewer intervals than this. At most 10,000. */
  readonly minIntervals?: number;
  /** The environment that a new one is compared with. Default: prod. */
  readonly createFrom?: string;
  /** Selectors. Only these models are taken from the project's files; the rest stay as they are deployed. */
  readonly selectModels?: readonly string[];
  /** Every change keeps its model's history as it is, and applies from a boundary on. */
  readonly forwardOnly?: boolean;
  /** That boundary. It implies `forwardOnly`. Default: the end of prod's coverage when the plan is promoted. */
  readonly effectiveFrom?: string | Date;
  /** Selectors. The history of these models, and of all below them, is computed again under today's logic. */
  readonly reprocessModels?: readonly string[];
}

/** Where the definitions come from: the files, the environment as it is, or an earlier deployment of it. */
export type Origin = 'files' | 'deployed' | { readonly revertTo?: string };

export type CompiledProject = Awaited<ReturnType<typeof compileProject>>;

/** The project's files as a graph of versions, with what was read from the warehouse on the way. */
export async function compileProject(
  session: Session,
  environment: string,
  options: CompileOptions,
  origin: Origin = 'files',
) {
  const minIntervals = wholeUpTo(10_000, 'minIntervals', options.minIntervals);
  // What is stored needs no model files, so a checkout that is broken or half edited cannot get in the way.
  const files =
    origin === 'files'
      ? await loadProject(session.location)
      : { config: loadConfig(session.location), definitions: new Map<string, Definition>(), externalModels: [] };
  const { state, current, base, prod, stored, memories } = await session.read(async (tx, warehouse) => {
    const stateTx = warehouse.id === undefined ? undefined : tx;
    const environments = await readEnvironments(stateTx, files, environment, options);
    const { current } = environments;
    if (origin === 'files')
      return {
        ...environments,
        state: warehouse,
        stored: undefined,
        memories: stateTx && (await readMemories(tx)),
      };
    if (!current) throw noSuchEnvironment(environment);
    const stored =
      origin === 'deployed'
        ? current
        : await readDeployment(tx, await findRevertTarget(tx, environment, origin.revertTo));
    return { ...environments, base: current, state: warehouse, stored, memories: undefined };
  });
  const outlook = { ...outlookOf(environment, options, state.now), minIntervals };
  const definitions = stored
    ? new Map(stored.graph.models.map(({ definition, version }) => [version.definitionId, definition]))
    : chooseDefinitions(files, base, options.selectModels ?? []);
  const project: Project = { ...files, definitions, ...(stored && { hooksFor: () => stored.hooks }) };
  const forerunner = (stored ?? base)?.graph;

  const database = afterDeclarations(await session.database(), project.hooksFor?.(environment, []));
  const sourceNames = new Set([...definitions.values()].flatMap(({ sources }) => sources.map(({ name }) => name)));
  const [sources, catalog] = await database.read(
    async (tx) => [await readSources(tx, [...sourceNames]), await readRoutines(tx)] as const,
  );
  const routines = routinesAround(definitions.values(), catalog);
  const sourceColumns = new Map(Array.from(sources, ([name, { columns }]) => [name, columns]));
  const restored = typeof origin === 'object' ? stored?.graph : undefined;
  const heritage = { prod, base, restored, environment };
  const reprocessed = reprocessedBy(project, options.reprocessModels);
  const candidates = findCandidates(
    definitions,
    sourceColumns,
    routines,
    forerunner,
    reconsidered(heritage, reprocessed),
  );
  const forward = {
    isAsked:
      options.effectiveFrom !== undefined ||
      (options.forwardOnly ?? (origin === 'files' && project.config.plan.forward_only)),
    effectiveFrom: readable(options.effectiveFrom, 'effective date'),
    remembered: memories?.forwardChanges ?? [],
    executionTime: outlook.executionTime,
  };
  const precedents = {
    ...{ base: base?.graph, prod: prod?.graph, restored, reprocessed, executionTime: outlook.executionTime },
    salt: prod?.id ?? '',
    continuesProd: environment === PROD,
    coverageEnds: await readCoverageEnds(database, heritage, candidates, outlook, forward),
    former: await readFormer(database, heritage, candidates),
    remembered: memories?.categorizations ?? [],
    forward,
  };

  const { shapes, graph, problems } = await compileWithEras(database, project.config.root, candidates, (compiled) =>
    buildGraph(candidates, compiled, routines, { ...precedents, categories: new Map() }),
  );
  checkSources(definitions, sources, state.database, problems);
  await checkSourceContracts(database, definitions.values(), sourceColumns, problems);
  await database.read((tx) => checkRoles(tx, candidates, problems));
  const changed = candidates.flatMap(({ definition, unchanged }) =>
    unchanged ? [] : (graph.node(definition.name) ?? []),
  );
  await checkMerges(database, changed, problems);
  problems.throwIfAny();

  const graphWith = (categories: ReadonlyMap<string, Category>) =>
    buildGraph(candidates, shapes, routines, { ...precedents, categories });
  return { project, graph, graphWith, state, current, base, prod, sources, outlook, reprocessed };
}

function chooseDefinitions(
  { config, definitions }: Project,
  base: Deployment | undefined,
  selectors: readonly string[],
): ReadonlyMap<string, Definition> {
  if (selectors.length === 0) return definitions;
  const names = new Set(Array.from(definitions.values(), ({ name }) => name));
  const removed = (base?.graph.models ?? []).filter(({ name }) => !names.has(name)).map(({ definition }) => definition);
  const problems = new Problems();
  const chosen = overlaySelected(
    definitions,
    base?.graph,
    select(config.root, selectors, [...definitions.values(), ...removed]),
    problems,
  );
  problems.throwIfAny();
  return chosen;
}

/** Without a transaction, the warehouse has no state yet. */
async function readEnvironments(
  tx: Transaction | undefined,
  { config, definitions }: Project,
  environment: string,
  { createFrom }: CompileOptions,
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
