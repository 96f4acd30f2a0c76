import { lastTick, nextTick, type Cron } from './cron.ts';
import { FOREVER } from './span.ts';
import { advance, floor, type Grid } from './unit.ts';

export interface Schedule extends Cron, Grid {
  /** As the user wrote it: a relative phrase is resolved once, when the model is first planned. */
  readonly start?: string;
  /** Exclusive. */
  readonly end?: number;
  /** The interval that has not ended is filled too, and never counts as done. */
  readonly allowsPartials?: true;
}

/** The end of the last whole interval that the model will ever have. */
export function finalEnd(schedule: Schedule): number {
  return schedule.end === undefined ? FOREVER : floor(schedule.end, schedule);
}

/** The end of the latest interval that is due at `time`. */
export function dueEnd(schedule: Schedule, time: number, ignoreCron = false): number {
  return Math.min(finalEnd(schedule), floor(ignoreCron ? time : lastTick(schedule, time), schedule));
}

/** How far a model is filled at `time`, which for one that allows partials may be inside an interval. */
export function fillEnd(schedule: Schedule, time: number, ignoreCron: boolean, limit = time): number {
  const end = Math.min(finalEnd(schedule), ignoreCron ? time : lastTick(schedule, time), limit);
  return schedule.allowsPartials ? end : floor(end, schedule);
}

/** The last instant at which a model that is filled up to `end` has nothing more due. */
export function freshUntil(schedule: Schedule, end: number): number {
  return end >= finalEnd(schedule) ? FOREVER : nextTick(schedule, advance(end, schedule, 1)) - 1;
}

/** Where a model with neither a start nor parents begins: one cron period back. */
export function defaultStart(schedule: Schedule, time: number): number {
  return lastTick(schedule, lastTick(schedule, time) - 1);
}
