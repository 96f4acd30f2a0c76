import { CronExpressionParser } from 'cron-parser';
import { remembering } from '../remember.ts';
import { advance, UNIT_LENGTH, UNITS, type Unit } from './unit.ts';
import { DAY, MINUTE, offsetsOf, UTC } from './zone.ts';

export interface Cron {
  readonly cron: string;
  readonly cronZone: string;
}

/** Thousands of models share a few crons and ask about the same instants. */
const remember = remembering<number>(10_000);

/** These tick where an interval begins. They are most crons, and spare a command the parser's slow start. */
const BOUNDARIES = new Map<string, Unit>([
  ['@hourly', 'hour'],
  ['@daily', 'day'],
  ['@midnight', 'day'],
  ['@monthly', 'month'],
]);

/** The parser is only ever given wall times: in a zone, it can miss ticks or loop where the clocks change. */
function wallTicks(cron: string, from: number, direction: 1 | -1): { isHourly: boolean; step: () => number } {
  const unit = BOUNDARIES.get(cron);
  if (unit) {
    const grid = { unit, zone: UTC };
    let wall = from;
    return {
      isHourly: unit === 'hour',
      step: () => (wall = direction === 1 ? advance(wall, grid, 1) : advance(wall - 1, grid, 0)),
    };
  }
  const series = CronExpressionParser.parse(cron, { currentDate: from, tz: UTC });
  return {
    isHourly: series.fields.hour.values.length === 24,
    step: () => (direction === 1 ? series.next() : series.prev()).getTime(),
  };
}

/**
 * The nearest tick beyond a time, forwards (1) or backwards (-1). A cron that ticks in every hour follows the clock
 * through a change. Any other ticks once: after a time that is skipped, and at the first of one that repeats.
 */
function tickBeyond({ cron, cronZone }: Cron, time: number, direction: 1 | -1): number {
  const offsets = offsetsOf(cronZone);
  const around = (moment: number) => [offsets(moment - DAY), offsets(moment + DAY)] as const;
  const nearest = (times: readonly number[]) => (direction === 1 ? Math.min(...times) : Math.max(...times));
  const { isHourly, step } = wallTicks(cron, nearest(around(time).map((offset) => time + offset)), direction);

  // Around a change, wall times are not in the order of their instants, so the first one found may not be the nearest.
  for (let best = direction * Infinity; ;) {
    const wall = step();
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
  if (BOUNDARIES.has(cron)) return BOUNDARIES.get(cron);
  const shortestGap = remember(`${cron}|gap`, () => {
    const times = CronExpressionParser.parse(cron, { currentDate: Date.UTC(2001, 0, 1), tz: UTC }).take(TICKS_SAMPLED);
    if (times.length < TICKS_SAMPLED) throw new Error('it never fires');
    return Math.min(...times.slice(1).map((time, i) => time.getTime() - (times[i]?.getTime() ?? 0)));
  });
  // A weekly cron may tick on any day, so it implies days.
  return UNITS.find((unit) => unit !== 'week' && UNIT_LENGTH[unit] <= shortestGap);
}
