import { required } from '../errors.ts';
import { categorize, withCategorization, type Categorization, type Category } from '../model/categorization.ts';
import { statementsOf, type Column, type Definition } from '../model/definition.ts';
import { fingerprint } from '../model/fingerprint.ts';
import { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import type { Model, Shape, Surroundings } from '../model/model.ts';
import { callsIn, routinesCreatedBy, type Path } from '../sql/lineage/calls.ts';
import { Routines, type Routine } from '../sql/lineage/routines.ts';
import { displayName } from '../sql/names.ts';
import { parseStatement } from '../sql/parse.ts';
import { finalEnd } from '../time/schedule.ts';
import { extentsRead, startOf, startsOfReaders, withExtents } from './extent.ts';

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
): Candidate[] {
  const touched = new Set<string>();
  return Array.from(definitions, ([definitionId, definition]) => {
    const surroundingsWith = (calls: readonly Path[]): Surroundings => ({
      sources: definition.sources.map(({ name }) => [name, sourceColumns.get(name) ?? []] as const),
      calls,
      functions: calls.flatMap((path) => {
        const digest = routines.traits(path)?.digest;
        return digest === undefined ? [] : [[displayName(...path), digest] as const];
      }),
    });
    const before = deployed?.find(definition.name);
    if (before?.version.definitionId === definitionId && !definition.dependencies.some((name) => touched.has(name))) {
      const { surroundings } = before.version;
      if (JSON.stringify(surroundings) === JSON.stringify(surroundingsWith(surroundings.calls)))
        return { definitionId, definition, surroundings, unchanged: before };
    }
    touched.add(definition.name);
    return { definitionId, definition, surroundings: surroundingsWith(callsOf(definition, routines)) };
  });
}

function callsOf(definition: Definition, routines: Routines): Path[] {
  return distinctPaths(
    statementsOf(definition).flatMap((template) => {
      const { written, possible } = callsIn(parseStatement(template));
      return [...written, ...possible.filter((path) => routines.traits(path)?.digest !== undefined)];
    }),
  );
}

function distinctPaths(paths: readonly Path[]): Path[] {
  const byName = new Map(paths.map((path) => [displayName(...path), path]));
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

/** What came before a plan's versions, and what people have said of them. */
export interface Precedents {
  readonly base?: Graph;
  readonly prod?: Graph;
  /** By model, for this plan. */
  readonly categories: ReadonlyMap<string, Category>;
  /** Those that environments have deployed, so that promoting a change asks nothing again. */
  readonly remembered: readonly Categorization[];
  readonly executionTime: number;
}

export function buildGraph(
  candidates: readonly Candidate[],
  shapes: ReadonlyMap<string, Shape>,
  routines: Routines,
  { base, prod, categories, remembered, executionTime }: Precedents,
): Graph {
  const models = new Map<string, Model>();
  const get = (name: string) => required(models.get(name), `model ${name}`);
  const readersStarts = startsOfReaders(
    candidates.map(({ definition }) => definition),
    base ?? prod,
  );
  for (const { definitionId, definition, surroundings, unchanged } of candidates) {
    const { name } = definition;
    if (unchanged) {
      models.set(name, unchanged);
      continue;
    }
    const shape = required(shapes.get(name), `columns of ${name}`);
    const parents = definition.parents.map(get);
    const analysed = fingerprint({ definition, shape, surroundings, parents }, routines);
    const before = base?.find(name);
    const start = startOf(definition, parents, before ?? prod?.find(name), readersStarts.get(name), executionTime);
    const hashes = withExtents(analysed.fingerprint, extentsRead(definition, start, parents));
    const category = categories.get(name);
    const isSameData = before?.version.fingerprint.data === hashes.data;
    const categorization =
      category && before
        ? categorize(category, hashes, shape.columns, before.version)
        : ((isSameData ? undefined : remembered.find(({ data }) => data === hashes.data)) ??
          before?.version.categorization);
    const version = {
      definitionId,
      ...shape,
      surroundings,
      ...analysed,
      ...withCategorization(hashes, categorization),
      start,
      relation: relationOf(definition, hashes.data, start, parents, prod?.find(name)),
      inputs: Object.fromEntries(definition.dependencies.map((parent) => [parent, get(parent).version.relation])),
    };
    models.set(name, { name, definition, version });
  }
  return new Graph([...models.values()]);
}

/** A table outlives a change of its parents' relations; a view is bound to them. */
function relationOf(
  definition: Definition,
  data: string,
  start: number,
  parents: readonly Model[],
  served: Model | undefined,
): string {
  const { kind, schedule } = definition;
  if (kind.name === 'VIEW')
    return relationName(
      definition,
      hashOf(
        data,
        parents.map(({ version }) => version.relation),
      ),
    );
  if (served?.version.fingerprint.data !== data) return relationName(definition, data);
  // More time than prod's definition has would be a write to prod's table before the promotion.
  const isWider = start < served.version.start || finalEnd(schedule) > finalEnd(served.definition.schedule);
  return kind.name === 'INCREMENTAL_BY_TIME_RANGE' && isWider
    ? relationName(definition, hashOf(data, start, schedule.end))
    : served.version.relation;
}

/** The first letters are only a help to people who browse the schema. */
function relationName({ table }: Definition, key: string): string {
  return `${table
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '_')
    .replace(/^\d/, '_')
    .slice(0, 20)}_${key.slice(0, 16)}`;
}
