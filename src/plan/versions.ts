import { required } from '../errors.ts';
import { categorize, withCategorization, type Categorization, type Category } from '../model/categorization.ts';
import { sievingStatements } from '../model/check.ts';
import { statementsOf, type Column, type Definition } from '../model/definition.ts';
import { callsOfKind, fingerprint, functionsAmong } from '../model/fingerprint.ts';
import type { Graph } from '../model/graph.ts';
import type { Model, Shape, Surroundings } from '../model/model.ts';
import { callsIn, routinesCreatedBy, type Path } from '../sql/lineage/calls.ts';
import { Routines, type Routine } from '../sql/lineage/routines.ts';
import { displayName } from '../sql/names.ts';
import { parseStatement } from '../sql/parse.ts';
import { extentsRead, startOf, startsOfReaders, withExtents } from './extent.ts';
import { forwardOf, type ForwardWishes } from './forward.ts';
import { inDeployedTerms } from './rehash.ts';
import { withRetired } from './retirement.ts';
import { place, type Heritage } from './succession.ts';

/** A model of the project on its way to a version. */
export interface Candidate {
  readonly definitionId: string;
  readonly definition: Definition;
  readonly surroundings: Surroundings;
  /** The deployed model, if nothing that it rests on has changed. It is then neither compiled nor hashed again. */
  readonly unchanged?: Model;
}

/** The database's routines, less those that the project's own statements create. */
export function routinesAround(definitions: Iterable<Definition>, catalog: readonly Routine[]): Routines {
  const statements = Array.from(definitions).flatMap(({ preStatements, postStatements }) => [
    ...preStatements,
    ...postStatements,
  ]);
  const distinct = new Map(statements.map((statement) => [statement.text, statement]));
  return new Routines(catalog, distinctPaths([...distinct.values()].flatMap(routinesCreatedBy)));
}

export function findCandidates(
  definitions: ReadonlyMap<string, Definition>,
  sourceColumns: ReadonlyMap<string, readonly Column[]>,
  routines: Routines,
  deployed: Graph | undefined,
  reconsidered: Iterable<string> = [],
): Candidate[] {
  const touched = new Set(reconsidered);
  return Array.from(definitions, ([definitionId, definition]) => {
    const surroundingsWith = (calls: readonly Path[]): Surroundings => ({
      sources: definition.sources.map(({ name }) => [name, sourceColumns.get(name) ?? []] as const),
      calls,
      functions: functionsAmong(calls, routines),
    });
    const before = deployed?.find(definition.name);
    if (
      before?.version.definitionId === definitionId &&
      ![definition.name, ...definition.dependencies].some((name) => touched.has(name))
    ) {
      const { surroundings } = before.version;
      if (JSON.stringify(surroundings) === JSON.stringify(surroundingsWith(surroundings.calls)))
        return { definitionId, definition, surroundings, unchanged: before };
    }
    touched.add(definition.name);
    return { definitionId, definition, surroundings: surroundingsWith(callsOf(definition, routines)) };
  });
}

function callsOf(definition: Definition, routines: Routines): Path[] {
  const inStatements = [...statementsOf(definition), ...sievingStatements(definition.checks)].flatMap((template) => {
    const { written, possible } = callsIn(parseStatement(template));
    return [...written, ...possible.filter((path) => routines.traits(path)?.digest !== undefined)];
  });
  return distinctPaths([...inStatements, ...callsOfKind(definition.kind, routines)]);
}

function distinctPaths(paths: readonly Path[]): Path[] {
  const byName = new Map(paths.map((path) => [displayName(...path), path]));
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

/** What came before a plan's versions, and what people have said of them. */
export interface Precedents extends Heritage {
  /** By model, for this plan. */
  readonly categories: ReadonlyMap<string, Category>;
  /** Those that environments have deployed, so that promoting a change asks nothing again. */
  readonly remembered: readonly Categorization[];
  readonly forward: ForwardWishes;
  readonly executionTime: number;
}

/** A model that has no shape, since it did not compile, is left out, and so must its descendants be. */
export function buildGraph(
  candidates: readonly Candidate[],
  shapes: ReadonlyMap<string, Shape>,
  routines: Routines,
  precedents: Precedents,
): Graph {
  const { prod, restored, categories, remembered, executionTime } = precedents;
  const base = restored ?? precedents.base;
  const histories = [restored, prod, base];
  const models = new Map<string, Model>();
  const get = (name: string) => required(models.get(name), `model ${name}`);
  const readersStarts = startsOfReaders(
    candidates.map(({ definition }) => definition),
    base ?? prod,
  );

  function draftOf({ definitionId, definition, surroundings }: Candidate, shape: Shape, parents: Model[]): Model {
    const { name } = definition;
    const analysed = fingerprint({ definition, shape, surroundings, parents }, routines);
    const before = base?.find(name);
    const start = startOf(definition, parents, before ?? prod?.find(name), readersStarts.get(name), executionTime);
    const computed = withExtents(analysed.fingerprint, extentsRead(definition, start, parents));
    const { fingerprint: hashes, algorithm } = inDeployedTerms(name, computed, histories, routines);
    const category = categories.get(name);
    const last = base?.node(name)?.version;
    const categorization =
      category && last
        ? categorize(category, hashes, shape.columns, last)
        : ((last?.fingerprint.data === hashes.data ? undefined : remembered.find(({ data }) => data === hashes.data)) ??
          last?.categorization);
    const version = {
      definitionId,
      ...shape,
      surroundings,
      ...analysed,
      ...withCategorization(hashes, categorization),
      algorithm,
      start,
      relation: '',
      inputs: Object.fromEntries(definition.dependencies.map((parent) => [parent, get(parent).version.relation])),
    };
    const forward = forwardOf({ name, definition, version }, parents, histories, precedents.forward);
    return { name, definition, version: { ...version, forward } };
  }

  const live = candidates.flatMap((candidate) => {
    const { definition, unchanged } = candidate;
    const { name } = definition;
    const shape = shapes.get(name);
    if (!shape) return [];
    const parents = definition.parents.map(get);
    const nodes = unchanged
      ? [...new Set([required(base?.node(name), name), unchanged])]
      : place(draftOf(candidate, shape, parents), parents, precedents);
    models.set(name, required(nodes.at(-1), name));
    return nodes;
  });
  return withRetired(live, histories);
}
