// Where a version's rows go: in a table of its own, in a new era, or in a copy of the table that is served.
import { required } from '../errors.ts';
import { areSameColumns, readsItself, type Column } from '../model/definition.ts';
import { fragmentDigest } from '../model/fingerprint.ts';
import type { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import { incrementsOf, isScd, keysOf } from '../model/kind.ts';
import { carriesState, isPartitioned, isRouter, isTimeRange, replayOf, storedColumns } from '../model/model.ts';
import type { Era, Model, Version } from '../model/model.ts';
import { UNIT_LENGTH } from '../time/unit.ts';
import { onBothGrids } from './boundary.ts';
import { widened } from './common-type.ts';
import { isWider, relationName, relationOf } from './relation-names.ts';
import { faceOver, routerOver, type Face } from './router.ts';

export interface Heritage {
  readonly prod?: Graph;
  /** Has the history of the models that prod lacks. */
  readonly base?: Graph;
  /** By name, the last graph of prod that had a model which carries state and has been removed since. */
  readonly former?: ReadonlyMap<string, Graph>;
  /** The deployment that a revert goes back to. */
  readonly restored?: Graph;
  /** The plan is for prod, whose tables that carry state a revert must continue. */
  readonly continuesProd?: boolean;
  /** Goes into the name of a copy, so that one from another day is never found again. */
  readonly salt: string;
  /** Where a new era begins unless it is told: by model, the end of what is done. */
  readonly coverageEnds: ReadonlyMap<string, number>;
  /** The models whose history is computed again under today's logic. */
  readonly reprocessed: ReadonlySet<string>;
}

/** The model, after its open era if it has one. */
export type Placement = readonly [Model] | readonly [open: Model, router: Model];

export interface Forerunner {
  readonly model: Model;
  readonly graph: Graph;
  /** Its only table, or the open era's. */
  readonly table: Model;
}

export function forerunnerIn(name: string, ...graphs: readonly (Graph | undefined)[]): Forerunner | undefined {
  const graph = graphs.find((candidate) => candidate?.find(name));
  return graph && { model: graph.get(name), graph, table: required(graph.node(name), `table of ${name}`) };
}

const amended = (model: Model, version: Partial<Version>): Model => ({
  ...model,
  version: { ...model.version, ...version },
});

/** `draft` is complete but for its relation. */
export function place(draft: Model, parents: readonly Model[], heritage: Heritage): Placement {
  const { prod, base, restored, reprocessed } = heritage;
  const { name, version } = draft;
  const epochs = parents.flatMap((parent) => parent.version.epoch ?? []);
  const model = amended(draft, { epoch: epochs.length > 0 ? hashOf(epochs) : undefined, forward: undefined });
  const before = forerunnerIn(name, restored, prod, base);
  const served = forerunnerIn(name, prod);

  if (restored && heritage.continuesProd && before && served && canContinue(model, served.model))
    return withHashesOf(
      before.model,
      isSameData(model, served) ? keep(model, served) : carryOn(model, served, heritage),
    );
  const removed = before || reprocessed.has(name) ? undefined : forerunnerIn(name, heritage.former?.get(name));
  if (removed && takesUp(model, removed)) return carryOn(model, removed, heritage);
  if (restored && before && isMovedByParents(model, before))
    return addEra(model, before, heritage.coverageEnds.get(name) ?? before.model.version.start);
  if (before && !reprocessed.has(name) && isSameData(model, before)) {
    if (isRouter(before.model) && (carriesState(model) || version.start >= before.model.version.start))
      return keep(model, before);
    if (restored && !isRouter(before.model)) return keep(model, before);
  } else if (before && !reprocessed.has(name) && version.forward) {
    const boundary = boundaryOf(draft, before, parents, heritage);
    const forwarded = amended(model, { forward: { ...version.forward, boundary } });
    if (canContinue(model, before.model)) return carryOn(forwarded, before, heritage);
    if (isTimeRange(model) && isTimeRange(before.model))
      return addEra(forwarded, before, required(boundary, 'boundary'));
    return [amended(forwarded, { relation: relationOf(model, served?.model) })];
  }
  return [amended(model, { relation: relationOf(model, served?.model) })];
}

function isSameData({ version }: Model, { table }: Forerunner): boolean {
  return table.version.fingerprint.data === version.fingerprint.data;
}

/** Whether a model that is added again goes on from its last table, which its hash would not find. */
function takesUp(model: Model, removed: Forerunner): boolean {
  const isContinued = isSameData(model, removed)
    ? isRouter(removed.model)
    : incrementsOf(model.definition.kind).isForwardOnly === true;
  return isContinued && canContinue(model, removed.model);
}

/** A reverted parent that carries state keeps its wider types, which is no reason to compute a reader's history again. */
function isMovedByParents(model: Model, before: Forerunner): boolean {
  return isTimeRange(model) && !isSameData(model, before) && !differsItself(model.version, before.table.version);
}

export function differsItself(a: Version, b: Version): boolean {
  return a.fingerprint.own !== b.fingerprint.own || JSON.stringify(a.surroundings) !== JSON.stringify(b.surroundings);
}

/** Whether the old rows mean the same to the new writer. */
function canContinue(model: Model, before: Model): boolean {
  const layoutOf = ({ definition: { kind, schedule } }: Model) =>
    hashOf(isScd(kind) ? [kind.validFrom, kind.validTo] : kind.name, keysOf(kind).map(fragmentDigest), schedule.zone);
  const [next, old] = [model.definition.schedule.unit, before.definition.schedule.unit];
  const divides = next === old || (next !== 'week' && UNIT_LENGTH[next] < UNIT_LENGTH[old]);
  // Otherwise its first batch is the rest of an interval, of which a query by dates would add the beginning again.
  const fits = divides || isScd(model.definition.kind) || replayOf(model) === 'onward';
  return carriesState(model) && carriesState(before) && layoutOf(model) === layoutOf(before) && fits;
}

function boundaryOf(model: Model, before: Forerunner, parents: readonly Model[], heritage: Heritage) {
  const { effectiveFrom, follows = [] } = model.version.forward ?? {};
  const own = isPartitioned(before.model)
    ? (heritage.coverageEnds.get(model.name) ?? before.model.version.start)
    : undefined;
  if (carriesState(model)) return own;
  const inherited = parents.flatMap(({ name, version }) =>
    follows.includes(name) ? (version.forward?.boundary ?? []) : [],
  );
  const boundary = effectiveFrom ?? (inherited.length > 0 ? Math.min(...inherited) : own);
  return boundary !== undefined && isTimeRange(model) ? onBothGrids(boundary, model, before.model) : boundary;
}

function route(model: Model, table: Partial<Version>, closed: readonly Era[], face: Face): Placement {
  const open = amended(model, { ...table, role: 'open' });
  const { relation, start, inputs } = open.version;
  const router = routerOver(model, [...closed, { relation, from: start }], face);
  // What it reads of itself includes the closed eras.
  const readsRouter = readsItself(model.definition) && closed.length > 0;
  return [readsRouter ? amended(open, { inputs: { ...inputs, [model.name]: router.version.relation } }) : open, router];
}

function keep(model: Model, { model: before, table }: Forerunner): Placement {
  const { eras, columns, fingerprint } = before.version;
  if (!eras) {
    const isView = model.definition.kind.name === 'VIEW';
    return [amended(model, { relation: isView ? relationOf(model, undefined) : table.version.relation })];
  }
  const { start, continues } = table.version;
  const relation =
    !continues && isWider(amended(model, { start }), table)
      ? relationName(model.definition, hashOf(table.version.relation, model.definition.schedule.end))
      : table.version.relation;
  const face = { columns, fingerprint: { ...fingerprint, own: model.version.fingerprint.own } };
  return route(model, { relation, start, continues }, eras.slice(0, -1), face);
}

function addEra(model: Model, before: Forerunner, boundary: number): Placement {
  const { definition, version } = model;
  const eras = before.graph.eras(before.model);
  // An era that would begin at or after the boundary gives way. The first stays, if only to serve nothing.
  const closed = eras
    .filter(({ start }, i) => i === 0 || start < boundary)
    .map(({ table, start }) => ({ relation: table.version.relation, from: start }));
  const start = Math.max(boundary, closed[0]?.from ?? boundary);
  const relation = relationName(definition, hashOf(version.fingerprint.data, version.epoch, closed, start));
  const older = eras.flatMap(({ table }) => table.version.columns);
  const replaced = start >= before.table.version.start ? before.table : before.model;
  return route(model, { relation, start }, closed, faceOver(model, before.model.version, replaced.version, older));
}

function carryOn(model: Model, before: Forerunner, { salt }: Heritage): Placement {
  const { definition, version } = model;
  const [source, older] = [before.table.version, storedColumns(before.table)];
  // A column that is dropped stays in the table, out of sight, so that a revert brings its values back.
  const dormant = older.filter(({ name }) => !version.columns.some((column) => column.name === name));
  const columns: Column[] = [...version.columns.map((column) => widened(column, older)), ...dormant];
  const table = {
    relation: relationName(definition, hashOf(version.fingerprint.data, source.relation, salt)),
    start: source.start,
    continues: { relation: source.relation, columns },
  };
  return route(model, table, [], faceOver(model, before.model.version, source, older));
}

/** So that the readers that a revert restores find their old tables. */
function withHashesOf({ version }: Model, placement: Placement): Placement {
  const [open, router] = placement;
  return router && areSameColumns(router.version.columns, version.columns)
    ? [open, amended(router, { fingerprint: version.fingerprint })]
    : placement;
}
