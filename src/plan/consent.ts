// What a plan may do to history only if someone has allowed it by name.
import type { Problems } from '../errors.ts';
import { placeOfKey, type Column } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { incrementsOf, isScd, type ChangePolicy } from '../model/kind.ts';
import { carriesState, isPartitioned, isRouter, type Model } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import { listSome } from '../words.ts';
import { commonType } from './common-type.ts';
import type { Change, Hazard, SchemaClass } from './plan.ts';
import { forerunnerIn, type Forerunner } from './succession.ts';

export interface Consent {
  /** By model. */
  readonly destructive: ReadonlySet<string>;
  readonly additive: ReadonlySet<string>;
  readonly reprocessed: ReadonlySet<string>;
  readonly isRevert: boolean;
}

type Effects = Readonly<Record<Exclude<SchemaClass, 'logic_only'>, string[]>>;

function effectsOf(before: Model, after: Model): Effects {
  const old = new Map(before.version.columns.map(({ name, type }) => [name, type]));
  const effects: Effects = { destructive: [], additive: [] };
  for (const { name, type } of after.version.columns) {
    const was = old.get(name);
    old.delete(name);
    if (was === undefined) effects.additive.push(`adds column ${name}`);
    else if (was !== type)
      effects[commonType(was, type) === type ? 'additive' : 'destructive'].push(
        `changes ${name} from ${was} to ${type}`,
      );
  }
  effects.destructive.push(...Array.from(old.keys(), (name) => `drops column ${name}`));
  return effects;
}

/** Whether the model's history stays with the tables that have it, as eras or through a copy. */
function keepsHistory(graph: Graph, model: Model, before: Forerunner): boolean {
  const [first, ...later] = before.graph.eras(before.model).map(({ table }) => table.version.relation);
  // An ordinary change back to the first era's logic finds that table, and would fill it over the other closed eras.
  if (!isRouter(model) && later.length > 1) return false;
  return graph
    .eras(model)
    .some(({ table: { version } }) => [version.relation, version.continues?.relation].includes(first));
}

function whatIsLost(model: Model, { model: before }: Forerunner, { isRevert }: Consent): string | undefined {
  const { kind } = before.definition;
  const isForwardOnly = model.version.forward !== undefined || incrementsOf(kind).isForwardOnly === true;
  if (carriesState(before))
    return isRevert || isForwardOnly || isRouter(before) || isScd(kind) || kind.name === 'INCREMENTAL_UNMANAGED'
      ? 'build it anew from its sources, without the history that it has captured'
      : undefined;
  if (isRevert || !isPartitioned(before)) return undefined;
  if (isRouter(before)) return 'compute its closed eras again under the new logic';
  return model.version.forward && 'compute its history again, since a change of kind cannot be forward-only';
}

/** A table that carries state has one logic at a time, so the new one begins where its rows end. */
function weighDate({ name, definition, version }: Model, graph: Graph, problems: Problems): Hazard[] {
  const { boundary, follows = [], effectiveFrom: given } = version.forward ?? {};
  if (boundary === undefined) return [];
  const inherited = follows.flatMap((parent) => graph.get(parent).version.forward?.boundary ?? []);
  const effectiveFrom = given ?? Math.min(boundary, ...inherited);
  if (effectiveFrom === boundary) return [];
  const message = `${name} carries state, so its new logic begins where its rows end, at ${toIso(boundary)}, and not at ${toIso(effectiveFrom)}`;
  if (effectiveFrom < boundary) return [{ name: 'keeps-state', model: name, message: `${message}.` }];
  problems.add(
    placeOfKey(definition, 'kind'),
    message,
    'Plan this change once prod has got that far, or without --effective-from.',
  );
  return [];
}

/** Classes each forward-only change. What is not allowed becomes a problem, and what is allowed with a warning a hazard. */
export function weighChanges(
  changes: readonly Change[],
  graph: Graph,
  histories: readonly (Graph | undefined)[],
  consent: Consent,
  problems: Problems,
): { changes: Change[]; hazards: Hazard[] } {
  const hazards: Hazard[] = [];

  function weigh(model: Model, before: Forerunner): SchemaClass | undefined {
    const { name, definition, version } = model;
    const place = placeOfKey(definition, 'kind');
    const table = graph.node(name) ?? model;
    if (table.version.relation === before.table.version.relation) return undefined;
    if (!keepsHistory(graph, model, before)) {
      const loss = whatIsLost(model, before, consent);
      if (!loss) return undefined;
      if (consent.destructive.has(name) || consent.reprocessed.has(name))
        hazards.push({ name: 'reprocesses-history', model: name, message: `For ${name}, this will ${loss}.` });
      else {
        const keep =
          version.forward || consent.isRevert
            ? 'Keep its kind, key, interval_unit and time_zone as they are'
            : 'Plan it with --forward-only';
        problems.add(
          place,
          `this change of ${name} is destructive: it would ${loss}`,
          `${keep}, or allow it with --allow-destructive-model ${name}.`,
        );
      }
      return undefined;
    }
    if (consent.isRevert) {
      const message = `${name} goes on from its rows as they are now, so those that the later logic wrote stay.`;
      if (table.version.continues) hazards.push({ name: 'keeps-state', model: name, message });
      return undefined;
    }

    if (table.version.continues) hazards.push(...weighDate(table, graph, problems));
    const isHidden = (column: Column) => !model.version.columns.some((shown) => shown.name === column.name);
    if (table.version.inputs[name] !== undefined && table.version.columns.some(isHidden))
      problems.add(
        place,
        `${name} reads itself, and on_additive_change ignore would hide a column from its own query`,
        'Use on_additive_change allow.',
      );
    const effects = effectsOf(before.table, table);
    const { onDestructiveChange = 'error', onAdditiveChange = 'warn' } = incrementsOf(definition.kind);
    const policies = { destructive: onDestructiveChange, additive: onAdditiveChange } satisfies Record<
      string,
      ChangePolicy
    >;
    for (const type of ['destructive', 'additive'] as const) {
      if (effects[type].length === 0 || consent[type].has(name)) continue;
      const message = `forward-only change of ${name} is ${type}: it ${listSome(effects[type])}`;
      const remedy = `Allow it with --allow-${type}-model ${name}, or with on_${type}_change in the kind.`;
      if (policies[type] === 'error') problems.add(place, `this ${message}`, remedy);
      if (policies[type] === 'warn') hazards.push({ name: `${type}-change`, model: name, message: `The ${message}.` });
    }
    return effects.destructive.length > 0 ? 'destructive' : effects.additive.length > 0 ? 'additive' : 'logic_only';
  }

  return {
    changes: changes.map((change) => {
      const [model, before] = [graph.find(change.model), forerunnerIn(change.model, ...histories)];
      const schemaClass = model && before && weigh(model, before);
      return schemaClass ? { ...change, schemaClass } : change;
    }),
    hazards,
  };
}
