// Where a version's rows go: in a table of its own, in a new era, or in a copy of the table that is served.
import { fail, required } from '../errors.ts';
import { areSameColumns, placeOfKey, readsItself, type Column } from '../model/definition.ts';
import { fragmentDigest } from '../model/fingerprint.ts';
import type { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import { isScd, keysOf } from '../model/kind.ts';
import { carriesState, isPartitioned, isRouter, isTimeRange, storedColumns } from '../model/model.ts';
import type { Era, Model, Version } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import { ceil, floor } from '../time/unit.ts';
import { widened } from './common-type.ts';
import { isWider, relationName, relationOf } from './relation-names.ts';
import { faceOver, routerOver, type Face } from './router.ts';

export interface Heritage {
  readonly prod?: Graph;
  /** Has the history of the models that prod lacks. */
  readonly base?: Graph;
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

/** Whether the old rows mean the same to the new writer. */
export function canContinue(model: Model, before: Model): boolean {
  const layoutOf = ({ definition: { kind, schedule } }: Model) =>
    hashOf(
      isScd(kind) ? [kind.validFrom, kind.validTo] : kind.name,
      keysOf(kind).map(fragmentDigest),
      schedule.unit,
      schedule.zone,
    );
  return carriesState(model) && carriesState(before) && layoutOf(model) === layoutOf(before);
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

/** A boundary that a person gave must begin an interval. Any other moves back to where one begins. */
function onBothGrids(time: number, model: Model, before: Model): number {
  const { name, definition, version } = model;
  const grids = [definition.schedule, before.definition.schedule];
  const boundary = [...grids, ...grids].reduce(floor, time);
  const isGiven = version.forward?.effectiveFrom !== undefined;
  const misfit = grids.find((grid) => floor(isGiven ? time : boundary, grid) !== (isGiven ? time : boundary));
  if (!misfit) return boundary;
  return fail(
    placeOfKey(definition, 'kind'),
    `the new logic of ${name} cannot begin at ${toIso(time)}, which is inside an interval of one ${misfit.unit.replace('_', ' ')}`,
    `Give --effective-from a time at which its old and its new intervals begin, such as ${toIso(floor(time, misfit))} or ${toIso(ceil(time, misfit))}.`,
  );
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
  return route(model, { relation, start }, closed, faceOver(model, before.model.version, older));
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
  return route(model, table, [], faceOver(model, before.model.version, older));
}

/** So that the readers that a revert restores find their old tables. */
function withHashesOf({ version }: Model, placement: Placement): Placement {
  const [open, router] = placement;
  return router && areSameColumns(router.version.columns, version.columns)
    ? [open, amended(router, { fingerprint: version.fingerprint })]
    : placement;
}
