// Where a model's history begins and ends, and what that means for its readers.
import type { Definition } from '../model/definition.ts';
import type { Fingerprint } from '../model/fingerprint.ts';
import type { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import type { Model } from '../model/model.ts';
import { parseInstant } from '../time/instant.ts';
import { defaultStart } from '../time/schedule.ts';
import { floor } from '../time/unit.ts';
import { axisOf, firstRead } from './axis.ts';

/** For each model, the earliest start among the deployed models below it. The definitions are in graph order. */
export function startsOfReaders(definitions: readonly Definition[], deployed: Graph | undefined): Map<string, number> {
  const starts = new Map<string, number>();
  for (const { name, parents } of definitions.toReversed()) {
    const earliest = Math.min(starts.get(name) ?? Infinity, deployed?.find(name)?.version.start ?? Infinity);
    for (const parent of parents) starts.set(parent, Math.min(starts.get(parent) ?? Infinity, earliest));
  }
  return starts;
}

/**
 * A start that followed the clock, or a new parent, would quietly drop history at every rebuild. So a relative one is
 * resolved only once, one that is not written never moves later, and a new model begins where its readers do.
 */
export function startOf(
  { schedule }: Definition,
  parents: readonly Model[],
  before: Model | undefined,
  readersStart: number | undefined,
  executionTime: number,
): number {
  if (schedule.start !== undefined) {
    const written = parseInstant(schedule.start, executionTime, schedule.zone);
    const earlier = before?.definition.schedule;
    const isPinned = earlier?.start === schedule.start && (earlier.zone === schedule.zone || written?.isRelative);
    return floor(before && isPinned ? before.version.start : (written?.time ?? executionTime), schedule);
  }
  const inherited =
    parents.length > 0
      ? parents.map(({ version }) => version.start)
      : before
        ? []
        : [defaultStart(schedule, executionTime)];
  return floor(Math.min(...inherited, before?.version.start ?? readersStart ?? Infinity), schedule);
}

/**
 * When the start or end of a time-range model moves, its hashes stay but its readers' rows change. Only a reader of
 * nothing but its own batch, which begins no earlier than the parent, is untouched by the start.
 */
export function extentsRead(
  { boundByStart, schedule: { zone } }: Definition,
  start: number,
  parents: readonly Model[],
): unknown[] {
  return parents.flatMap((parent) => {
    const { name, definition, version } = parent;
    const { kind, schedule } = definition;
    if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE') return [];
    const isInside =
      version.start <= firstRead(start, axisOf(parent), zone) && boundByStart[name]?.includes(kind.timeColumn);
    return isInside && schedule.end === undefined ? [] : [[name, isInside ? null : version.start, schedule.end]];
  });
}

export function withExtents(hashes: Fingerprint, extents: readonly unknown[]): Fingerprint {
  if (extents.length === 0) return hashes;
  const mix = (hash: string) => hashOf(hash, extents);
  return { own: hashes.own, rows: mix(hashes.rows), columns: hashes.columns.map(mix), data: mix(hashes.data) };
}
