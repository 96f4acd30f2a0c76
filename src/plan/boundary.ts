// Where a new era may begin.
import { fail } from '../errors.ts';
import { placeOfKey } from '../model/definition.ts';
import type { Model } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import { ceil, floor, type Grid } from '../time/unit.ts';

/** Enough for weeks to meet years, and for two zones that agree only in winter. */
const MAX_STEPS = 400;

/** The first time from `time` on at which an interval of both grids begins. */
export function nextCommonStart(time: number, a: Grid, b: Grid): number | undefined {
  for (let step = 0, start = ceil(time, a); step < MAX_STEPS; step++, start = ceil(ceil(start, b), a))
    if (floor(start, b) === start) return start;
  return undefined;
}

/**
 * A boundary that a person gave must begin an interval. Any other moves back to where its old interval begins, and
 * then on to where a new one does too, so that longer intervals take over nothing that readers have.
 */
export function onBothGrids(time: number, { name, definition, version }: Model, before: Model): number {
  const [next, old] = [definition.schedule, before.definition.schedule];
  const place = placeOfKey(definition, 'kind');
  const isGiven = version.forward?.effectiveFrom !== undefined;
  const boundary =
    nextCommonStart(isGiven ? time : floor(time, old), old, next) ??
    fail(
      place,
      `this change of ${name} cannot be forward-only: its intervals in ${old.zone} and in ${next.zone} never begin together`,
      `Keep its time_zone, or compute its history again with --reprocess-model ${name}.`,
    );
  const misfit = isGiven ? [next, old].find((grid) => floor(time, grid) !== time) : undefined;
  if (!misfit) return boundary;
  return fail(
    place,
    `the new logic of ${name} cannot begin at ${toIso(time)}, which is inside an interval of one ${misfit.unit.replace('_', ' ')}`,
    `Give --effective-from a time at which its old and its new intervals begin, such as ${toIso(boundary)}.`,
  );
}
