import { lastTick, nextTick, type Cron } from './cron.ts';
import { FOREVER } from './span.ts';
import { advance, floor, type Unit } from './unit.ts';

export interface Schedule extends Cron {
  readonly unit: Unit;
  /** As the user wrote it: a relative phrase is resolved once, when the model is first planned. */
  readonly start?: string;
  /** Exclusive. */
  readonly end?: number;
}

/** The end of the last whole interval that the model will ever have. */
export function finalEnd({ end, unit }: Schedule): number {
  return end === undefined ? FOREVER : floor(end, unit);
}

/** The end of the latest interval that is due at `time`. */
export function dueEnd(schedule: Schedule, time: number, ignoreCron = false): number {
  return Math.min(finalEnd(schedule), floor(ignoreCron ? time : lastTick(schedule, time), schedule.unit));
}

/** The last instant at which a model that is filled up to `end` has nothing more due. */
export function freshUntil(schedule: Schedule, end: number): number {
  return end >= finalEnd(schedule) ? FOREVER : nextTick(schedule, advance(end, schedule.unit, 1)) - 1;
}

/** Where a model with neither a start nor parents begins: one cron period back. */
export function defaultStart(schedule: Schedule, time: number): number {
  return lastTick(schedule, lastTick(schedule, time) - 1);
}
