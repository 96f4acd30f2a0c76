// Which intervals an interval is compared with. Pure.
import type { AnomalyTest } from '../../model/anomaly.ts';
import { advance, DAY, floor, UNIT_LENGTH, type Grid } from '../../time/unit.ts';
import { offsetsOf, toWall } from '../../time/zone.ts';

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

/** The starts of the intervals before one. If it is shorter than a day, of those at its time of day. */
export function forerunners(start: number, grid: Grid, count: number): number[] {
  const offsetAt = offsetsOf(grid.zone);
  return Array.from({ length: count }, (_, i) => {
    if (UNIT_LENGTH[grid.unit] >= DAY) return advance(start, grid, -1 - i);
    const then = start - (i + 1) * DAY;
    return floor(then + offsetAt(start) - offsetAt(then), grid);
  });
}
