// Which intervals an interval is compared with. Pure.
import type { AnomalyTest } from '../../model/anomaly.ts';
import { advance, DAY, floor, UNIT_LENGTH, type Grid } from '../../time/unit.ts';
import { fromWall, toWall } from '../../time/zone.ts';

/** Eight of each day of the week, or thirteen longer intervals. */
export function windowOf({ window, minHistory }: AnomalyTest, { unit }: Grid): number {
  return window ?? Math.max(minHistory, UNIT_LENGTH[unit] > DAY ? 13 : 56);
}

/** The local day of the week, as a number. Longer intervals have one season. */
export function seasonOf(start: number, grid: Grid): number {
  return UNIT_LENGTH[grid.unit] > DAY ? 0 : ((Math.floor(toWall(start, grid.zone) / DAY) % 7) + 7) % 7;
}

/** The local time of day at which an interval shorter than a day starts. */
export function clockOf(start: number, grid: Grid): number {
  return UNIT_LENGTH[grid.unit] < DAY ? ((toWall(start, grid.zone) % DAY) + DAY) % DAY : 0;
}

/** Gives the starts of the intervals before one. If it is shorter than a day, of those at its time of day. */
export function forerunnersOn(grid: Grid, count: number): (start: number) => number[] {
  const steps = Array.from({ length: count }, (_, i) => i + 1);
  if (UNIT_LENGTH[grid.unit] >= DAY) return (start) => steps.map((step) => advance(start, grid, -step));
  // Each is asked for `count` times, and time zones are slow.
  const known = new Map<number, number>();
  const startAt = (wall: number) => {
    const start = known.get(wall) ?? floor(fromWall(wall, grid.zone), grid);
    known.set(wall, start);
    return start;
  };
  return (start) => {
    const wall = toWall(start, grid.zone);
    return steps.map((step) => startAt(wall - step * DAY));
  };
}
