import type { Definition } from '../model/definition.ts';
import { hashOf } from '../model/hash.ts';
import { incrementsOf } from '../model/kind.ts';
import { isPartitioned, replayOf, type Model } from '../model/model.ts';
import { finalEnd } from '../time/schedule.ts';

/** The first letters are only a help to people who browse the schema. */
export function relationName({ table }: Definition, key: string): string {
  return `${table
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '_')
    .replace(/^\d/, '_')
    .slice(0, 20)}_${key.slice(0, 16)}`;
}

/** A table outlives a change of its parents' relations; a view is bound to them. */
export function relationOf(model: Model, served: Model | undefined): string {
  const { definition, version } = model;
  const { kind, schedule, parents } = definition;
  const { data } = version.fingerprint;
  const inputs = parents.map((name) => version.inputs[name]);
  if (kind.name === 'VIEW') return relationName(definition, hashOf(data, inputs));
  const key = version.epoch === undefined ? data : hashOf(data, version.epoch);
  if (served?.version.fingerprint.data !== data) return relationName(definition, key);
  return isWider(model, served)
    ? relationName(definition, hashOf(key, version.start, schedule.end))
    : served.version.relation;
}

/**
 * More time than prod's definition has would be a write to prod's table before the promotion. History that cannot be
 * computed again stays where it is, and begins where it did.
 */
export function isWider(model: Model, served: Model): boolean {
  const { definition, version } = model;
  const isRebuildable =
    definition.kind.name === 'INCREMENTAL_BY_TIME_RANGE' ||
    (isPartitioned(model) && replayOf(model) !== 'never' && !incrementsOf(definition.kind).isForwardOnly);
  return (
    isRebuildable &&
    (version.start < served.version.start || finalEnd(definition.schedule) > finalEnd(served.definition.schedule))
  );
}
