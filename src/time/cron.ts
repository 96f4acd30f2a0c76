import { CronExpressionParser } from 'cron-parser';
import { UNIT_LENGTH, UNITS, type Unit } from './unit.ts';
import { DAY, MINUTE, offsetsOf, UTC } from './zone.ts';

export interface Cron {
  readonly cron: string;
  readonly cronZone: string;
}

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

/** The parser is only ever given wall times: in a zone, it can miss ticks or loop where the clocks change. */
function wallTicks(cron: string, from: number) {
  return CronExpressionParser.parse(cron === '@midnight' ? '@daily' : cron, { currentDate: from, tz: UTC });
}

/**
 * The nearest tick beyond a time, forwards (1) or backwards (-1). A cron that ticks in every hour follows the clock
 * through a change. Any other ticks once: after a time that is skipped, and at the first of one that repeats.
 */
function tickBeyond({ cron, cronZone }: Cron, time: number, direction: 1 | -1): number {
  const offsets = offsetsOf(cronZone);
  const around = (moment: number) => [offsets(moment - DAY), offsets(moment + DAY)] as const;
  const nearest = (times: readonly number[]) => (direction === 1 ? Math.min(...times) : Math.max(...times));
  const series = wallTicks(cron, nearest(around(time).map((offset) => time + offset)));
  const isHourly = series.fields.hour.values.length === 24;

  // Around a change, wall times are not in the order of their instants, so the first one found may not be the nearest.
  for (let best = direction * Infinity; ;) {
    const wall = (direction === 1 ? series.next() : series.prev()).getTime();
    const [before, after] = around(wall);
    const readings = [wall - before, wall - after];
    const shown = readings.filter((instant) => instant + offsets(instant) === wall);
    const ticks = isHourly ? shown : [shown[0] ?? wall - before];
    best = nearest([best, ...ticks.filter((tick) => (tick - time) * direction > 0)]);
    if ((nearest(readings) - best) * direction >= 0) return best;
  }
}

/** The latest tick at or before `time`. */
export function lastTick(cron: Cron, time: number): number {
  const minute = Math.floor(time / MINUTE) * MINUTE;
  return remember(`${cron.cron}|${cron.cronZone}|last|${minute}`, () => tickBeyond(cron, minute + MINUTE, -1));
}

/** The earliest tick at or after `time`. */
export function nextTick(cron: Cron, time: number): number {
  const minute = Math.floor((time - 1) / MINUTE) * MINUTE;
  return remember(`${cron.cron}|${cron.cronZone}|next|${minute}`, () => tickBeyond(cron, minute, 1));
}

const TICKS_SAMPLED = 14;

/** The largest unit that fits between ticks, or none if they are under five minutes apart. Throws on a bad cron. */
export function unitOfCron(cron: string): Unit | undefined {
  // The parser would fill in missing fields, read a sixth as leading seconds, and pick a random value for H.
  if (!cron.startsWith('@') && cron.trim().split(/\s+/).length !== 5) throw new Error('it needs five fields');
  if (/\bH\b/i.test(cron)) throw new Error('H stands for no fixed time');
  const shortestGap = remember(`${cron}|gap`, () => {
    const times = wallTicks(cron, Date.UTC(2001, 0, 1)).take(TICKS_SAMPLED);
    if (times.length < TICKS_SAMPLED) throw new Error('it never fires');
    return Math.min(...times.slice(1).map((time, i) => time.getTime() - (times[i]?.getTime() ?? 0)));
  });
  // A weekly cron may tick on any day, so it implies days.
  return UNITS.find((unit) => unit !== 'week' && UNIT_LENGTH[unit] <= shortestGap);
}
