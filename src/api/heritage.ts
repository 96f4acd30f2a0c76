// What a plan must know of the history that it continues.
import { Problems } from '../errors.ts';
import { areSameColumns, type Column } from '../model/definition.ts';
import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isStateful } from '../model/kind.ts';
import { carriesState, isPartitioned, isRouter, type Shape } from '../model/model.ts';
import { coverageEndsOf, mayGoForward, type ForwardWishes } from '../plan/forward.ts';
import type { Outlook } from '../plan/ledger.ts';
import type { Candidate } from '../plan/versions.ts';
import type { Project } from '../project/load.ts';
import { readFormerGraphs } from '../state/former.ts';
import { readLedgers } from '../state/ledgers.ts';
import { advance } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { compileModels } from '../warehouse/compile.ts';
import type { Transactions } from '../warehouse/database.ts';
import { select } from './selection.ts';

export interface Histories {
  readonly environment: string;
  readonly prod?: Deployment;
  readonly base?: Deployment;
  /** What a revert goes back to. */
  readonly restored?: Graph;
}

export function reprocessedBy({ config, definitions }: Project, selectors: readonly string[] = []): Set<string> {
  const names = selectors.length > 0 ? select(config.root, selectors, [...definitions.values()]) : new Set<string>();
  // Below a history that changes, only those that can be computed again follow unasked.
  for (const { name, kind, parents } of definitions.values())
    if (!isStateful(kind) && parents.some((parent) => names.has(parent))) names.add(name);
  return names;
}

/** The models whose place is worked out again although their definition is as it was. */
export function reconsidered({ environment, prod, restored }: Histories, reprocessed: ReadonlySet<string>): string[] {
  const continued = (environment === PROD ? (restored?.models ?? []) : []).filter(
    (model) => carriesState(model) && prod?.graph.find(model.name)?.version.relation !== model.version.relation,
  );
  return [...reprocessed, ...continued.map(({ name }) => name)];
}

/** A model that carries state and is added again must find what it had captured. */
export async function readFormer(
  database: Transactions,
  { prod, base }: Histories,
  candidates: readonly Candidate[],
): Promise<Map<string, Graph>> {
  const added = candidates.flatMap(({ definition: { name, kind } }) =>
    prod && isStateful(kind) && !prod.graph.find(name) && !base?.graph.find(name) ? [name] : [],
  );
  return added.length === 0 ? new Map() : database.read((tx) => readFormerGraphs(tx, added));
}

/** Outside prod, a plan's `start` moves the boundary back, so that there are rows of the new logic to look at. */
export async function readCoverageEnds(
  database: Transactions,
  { prod, base, restored }: Histories,
  candidates: readonly Candidate[],
  outlook: Outlook,
  wishes: ForwardWishes,
): Promise<Map<string, number>> {
  const graphs = restored ? [restored] : [...new Set([base, prod])].flatMap((deployment) => deployment?.graph ?? []);
  const changed = candidates.flatMap(({ unchanged, definition }) => (unchanged ? [] : [definition]));
  if (!restored && !mayGoForward(changed, { base: base?.graph, prod: prod?.graph }, wishes)) return new Map();
  const tables = graphs.flatMap((graph) =>
    changed
      .flatMap(({ name }) => graph.find(name) ?? [])
      .filter(isPartitioned)
      .flatMap((model) => graph.eras(model).map(({ table }) => table)),
  );
  if (tables.length === 0) return new Map();
  const ledgers = await database.read((tx) => readLedgers(tx, tables));
  const ends = new Map(graphs.flatMap((graph) => [...coverageEndsOf(graph, ledgers)]));
  for (const { name, schedule } of changed) {
    const [start, end] = [windowIn(outlook, schedule.zone).start, ends.get(name)];
    if (outlook.environment === PROD || start === undefined || end === undefined) continue;
    ends.set(name, Math.min(start, outlook.minIntervals ? advance(end, schedule, -outlook.minIntervals) : end));
  }
  return ends;
}

/**
 * Readers see a model's eras through a view whose columns may be wider than its query's. Which models get one is known
 * only once they are hashed, so their readers are compiled again until nothing moves.
 */
export async function compileWithEras(
  database: Transactions,
  root: string,
  candidates: readonly Candidate[],
  graphOf: (shapes: ReadonlyMap<string, Shape>) => Graph,
) {
  for (const faces = new Map<string, readonly Column[]>(); ;) {
    const problems = new Problems();
    const shapes = await compileModels(database, root, candidates, problems, { faces });
    const graph = graphOf(shapes);
    const moved = graph.models.filter(
      (model) =>
        isRouter(model) &&
        !areSameColumns(model.version.columns, faces.get(model.name) ?? shapes.get(model.name)?.columns ?? []),
    );
    if (moved.length === 0) return { shapes, graph, problems };
    for (const { name, version } of moved) faces.set(name, version.columns);
  }
}
