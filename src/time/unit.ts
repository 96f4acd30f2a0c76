import { merge, type Span } from './span.ts';
import { DAY, firstReaching, HOUR, MINUTE, offsetsOf, UTC, type Offsets } from './zone.ts';

export { DAY, HOUR, MINUTE };

/** Each unit's shortest length in UTC, longest unit first. */
export const UNIT_LENGTH = {
  year: 365 * DAY,
  month: 28 * DAY,
  week: 7 * DAY,
  day: DAY,
  hour: HOUR,
  half_hour: 30 * MINUTE,
  quarter_hour: 15 * MINUTE,
  five_minute: 5 * MINUTE,
} as const;

export type Unit = keyof typeof UNIT_LENGTH;
export const UNITS = Object.keys(UNIT_LENGTH) as Unit[];

/** How time is cut into intervals. */
export interface Grid {
  readonly unit: Unit;
  readonly zone: string;
}

const A_MONDAY = 4 * DAY;

/** Intervals are numbered, so that counting and stepping never walk through them. */
function numberOfWall(wall: number, unit: Unit): number {
  if (unit === 'week') return Math.floor((wall - A_MONDAY) / UNIT_LENGTH.week);
  if (unit !== 'year' && unit !== 'month') return Math.floor(wall / UNIT_LENGTH[unit]);
  const date = new Date(wall);
  return unit === 'year' ? date.getUTCFullYear() : date.getUTCFullYear() * 12 + date.getUTCMonth();
}

function wallOfNumber(number: number, unit: Unit): number {
  if (unit === 'year') return new Date(0).setUTCFullYear(number);
  if (unit === 'month') return new Date(0).setUTCFullYear(0, number);
  return number * UNIT_LENGTH[unit] + (unit === 'week' ? A_MONDAY : 0);
}

/** Under a day, only the part of the offset that is no whole interval counts, so a repeated hour is two intervals. */
function clockOf({ unit, zone }: Grid): Offsets {
  const [offsets, length] = [offsetsOf(zone), UNIT_LENGTH[unit]];
  return length >= DAY ? offsets : (time) => ((offsets(time) % length) + length) % length;
}

function startOf(number: number, grid: Grid): number {
  const wall = wallOfNumber(number, grid.unit);
  return grid.zone === UTC ? wall : firstReaching(wall, clockOf(grid));
}

function numberAt(time: number, grid: Grid): number {
  if (grid.zone === UTC) return numberOfWall(time, grid.unit);
  const number = numberOfWall(time + clockOf(grid)(time), grid.unit);
  // Clocks that go back over a boundary do not reopen the interval before it.
  return startOf(number + 1, grid) <= time ? number + 1 : number;
}

/** Whether local dates and clock times can fail to tell its intervals apart. */
export function splitsLocalDays({ unit, zone }: Grid): boolean {
  return zone !== UTC && UNIT_LENGTH[unit] < DAY;
}

/** The start of the interval that lies `count` intervals after the one holding `time`. */
export function advance(time: number, grid: Grid, count: number): number {
  return startOf(numberAt(time, grid) + count, grid);
}

export function floor(time: number, grid: Grid): number {
  return advance(time, grid, 0);
}

export function ceil(time: number, grid: Grid): number {
  return advance(time - 1, grid, 1);
}

export function countIntervals(spans: readonly Span[], grid: Grid): number {
  return spans.reduce((sum, { start, end }) => sum + numberAt(end, grid) - numberAt(start, grid), 0);
}

/** The whole intervals that lie inside the spans. */
export function wholeIntervals(spans: readonly Span[], grid: Grid): Span[] {
  return merge(spans.map(({ start, end }) => ({ start: ceil(start, grid), end: floor(end, grid) })));
}

/** The spans cut into intervals. The last of each reaches past its end, if that is inside an interval. */
export function eachInterval(spans: readonly Span[], grid: Grid): Span[] {
  const intervals: Span[] = [];
  for (const span of spans)
    for (let start = span.start, end; start < span.end; start = end)
      intervals.push({ start, end: (end = advance(start, grid, 1)) });
  return intervals;
}

/** The oldest `size` intervals of a gap. */
export function firstBatch(gap: Span, grid: Grid, size: number): Span {
  return countIntervals([gap], grid) <= size ? gap : { start: gap.start, end: advance(gap.start, grid, size) };
}
