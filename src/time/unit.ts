import { merge, type Span } from './span.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Each unit's shortest length, longest unit first. */
export const UNIT_LENGTH = {
  year: 365 * DAY,
  month: 28 * DAY,
  day: DAY,
  hour: HOUR,
  half_hour: 30 * MINUTE,
  quarter_hour: 15 * MINUTE,
  five_minute: 5 * MINUTE,
} as const;

export type Unit = keyof typeof UNIT_LENGTH;
export const UNITS = Object.keys(UNIT_LENGTH) as Unit[];

/** Intervals are numbered, so that counting and stepping never walk through them. */
function numberAt(time: number, unit: Unit): number {
  if (unit !== 'year' && unit !== 'month') return Math.floor(time / UNIT_LENGTH[unit]);
  const date = new Date(time);
  return unit === 'year' ? date.getUTCFullYear() : date.getUTCFullYear() * 12 + date.getUTCMonth();
}

function startOf(number: number, unit: Unit): number {
  if (unit === 'year') return new Date(0).setUTCFullYear(number);
  if (unit === 'month') return new Date(0).setUTCFullYear(0, number);
  return number * UNIT_LENGTH[unit];
}

/** The start of the interval that lies `count` intervals after the one holding `time`. */
export function advance(time: number, unit: Unit, count: number): number {
  return startOf(numberAt(time, unit) + count, unit);
}

export function floor(time: number, unit: Unit): number {
  return advance(time, unit, 0);
}

export function ceil(time: number, unit: Unit): number {
  return advance(time - 1, unit, 1);
}

export function countIntervals(spans: readonly Span[], unit: Unit): number {
  return spans.reduce((sum, { start, end }) => sum + numberAt(end, unit) - numberAt(start, unit), 0);
}

/** The whole intervals that lie inside the spans. */
export function wholeIntervals(spans: readonly Span[], unit: Unit): Span[] {
  return merge(spans.map(({ start, end }) => ({ start: ceil(start, unit), end: floor(end, unit) })));
}

/** The oldest `size` intervals of a gap. */
export function firstBatch(gap: Span, unit: Unit, size: number): Span {
  return countIntervals([gap], unit) <= size ? gap : { start: gap.start, end: advance(gap.start, unit, size) };
}
