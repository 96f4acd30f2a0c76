// A "wall" time is what a zone's clocks show, as the number whose UTC fields read the same.
import type { Span } from './span.ts';

export const UTC = 'UTC';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** How far a clock is ahead of UTC at an instant. No clock changes twice in two days. */
export type Offsets = (time: number) => number;

const CACHED_DAYS = 100_000;
const zones = new Map<string, Offsets>([[UTC, () => 0]]);

export function offsetsOf(zone: string): Offsets {
  let offsets = zones.get(zone);
  if (!offsets) zones.set(zone, (offsets = lookUp(zone)));
  return offsets;
}

/** Intl is slow, so it is asked about the two ends of a day, and about an instant only if those differ. */
function lookUp(timeZone: string): Offsets {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const exact: Offsets = (time) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(format.format(time)) ?? [];
    const size = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * 1000;
    return sign === '-' ? -size : size;
  };
  const days = new Map<number, number>();
  const atStartOf = (day: number) => {
    if (days.size >= CACHED_DAYS) days.clear();
    let offset = days.get(day);
    if (offset === undefined) days.set(day, (offset = exact(day * DAY)));
    return offset;
  };
  return (time) => {
    const day = Math.floor(time / DAY);
    const offset = atStartOf(day);
    return offset === atStartOf(day + 1) ? offset : exact(time);
  };
}

/** The first instant at which a clock shows `wall`, or skips past it. */
export function firstReaching(wall: number, offsets: Offsets): number {
  const [before, after] = [offsets(wall - DAY), offsets(wall + DAY)];
  if (before === after || offsets(wall - before) === before) return wall - before;
  if (offsets(wall - after) === after) return wall - after;
  let [early, late] = [wall - after, wall - before];
  while (late - early > 1) {
    const middle = early + Math.floor((late - early) / 2);
    if (offsets(middle) === before) early = middle;
    else late = middle;
  }
  return late;
}

export function toWall(time: number, zone: string): number {
  return time + offsetsOf(zone)(time);
}

export function fromWall(wall: number, zone: string): number {
  return firstReaching(wall, offsetsOf(zone));
}

/** The wall time of a boundary. A day that begins at 01:00 still holds the values that say midnight. */
export function boundaryWall(time: number, zone: string): number {
  const wall = toWall(time, zone);
  const midnight = Math.floor(wall / DAY) * DAY;
  return toWall(time - 1, zone) < midnight ? midnight : wall;
}

/** A span in wall times. One that ends as the clocks change ends by the clock that it began with. */
export function wallSpan({ start, end }: Span, zone: string): Span {
  const last = boundaryWall(end, zone);
  return { start: boundaryWall(start, zone), end: last % DAY === 0 ? last : toWall(end - 1, zone) + 1 };
}

/** "+05:30", with seconds only if it has any. */
export function describeOffset(time: number, zone: string): string {
  const offset = offsetsOf(zone)(time);
  return (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, offset % MINUTE === 0 ? 16 : 19);
}

/** For JSON and hashes, where no zone means UTC. */
export function unlessUtc(zone: string): string | undefined {
  return zone === UTC ? undefined : zone;
}
