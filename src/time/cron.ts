import { CronExpressionParser } from 'cron-parser';
import { HOUR, MINUTE, UNIT_LENGTH, UNITS, type Unit } from './unit.ts';

export interface Cron {
  readonly cron: string;
  readonly cronZone: string;
}

/** Longer than the hour that a change of the clocks skips or repeats. */
const CLOCK_CHANGE = 3 * HOUR;

const CACHE_SIZE = 10_000;
const answers = new Map<string, number>();

/** Thousands of models share a few crons and ask about the same instants. */
function remember(key: string, compute: () => number): number {
  const known = answers.get(key);
  if (known !== undefined) return known;
  if (answers.size >= CACHE_SIZE) answers.clear();
  const answer = compute();
  answers.set(key, answer);
  return answer;
}

function ticks({ cron, cronZone }: Cron, from: number) {
  return CronExpressionParser.parse(cron === '@midnight' ? '@daily' : cron, { currentDate: from, tz: cronZone });
}

/**
 * The ticks on either side of a time. Only stepping forwards, from a tick well before, is trusted: around a change of
 * the clocks, what the parser finds depends on the direction and on where it starts.
 */
function ticksAround(cron: Cron, time: number): { last: number; next: number } {
  const earlier = ticks(cron, cron.cronZone === 'UTC' ? time : time - CLOCK_CHANGE).prev();
  const series = ticks(cron, earlier.getTime());
  let [last, next] = [earlier.getTime(), series.next().getTime()];
  while (next <= time) [last, next] = [next, series.next().getTime()];
  return { last, next };
}

/** The latest tick at or before `time`. */
export function lastTick(cron: Cron, time: number): number {
  const minute = Math.floor(time / MINUTE) * MINUTE;
  return remember(`${cron.cron}|${cron.cronZone}|last|${minute}`, () => ticksAround(cron, minute).last);
}

/** The earliest tick at or after `time`. */
export function nextTick(cron: Cron, time: number): number {
  const minute = Math.floor((time - 1) / MINUTE) * MINUTE;
  return remember(`${cron.cron}|${cron.cronZone}|next|${minute}`, () => ticksAround(cron, minute).next);
}

const TICKS_SAMPLED = 14;

/** The largest unit that fits between ticks, or none if they are under five minutes apart. Throws on a bad cron. */
export function unitOfCron(cron: string): Unit | undefined {
  // The parser would fill in missing fields, read a sixth as leading seconds, and pick a random value for H.
  if (!cron.startsWith('@') && cron.trim().split(/\s+/).length !== 5) throw new Error('it needs five fields');
  if (/\bH\b/i.test(cron)) throw new Error('H stands for no fixed time');
  const shortestGap = remember(`${cron}|gap`, () => {
    const times = ticks({ cron, cronZone: 'UTC' }, Date.UTC(2001, 0, 1)).take(TICKS_SAMPLED);
    if (times.length < TICKS_SAMPLED) throw new Error('it never fires');
    return Math.min(...times.slice(1).map((time, i) => time.getTime() - (times[i]?.getTime() ?? 0)));
  });
  return UNITS.find((unit) => UNIT_LENGTH[unit] <= shortestGap);
}
