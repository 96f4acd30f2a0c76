import { CronExpressionParser } from 'cron-parser';
import { UNIT_LENGTH, UNITS, type Unit } from './unit.ts';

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

function ticks({ cron, cronZone }: Cron, from: number) {
  return CronExpressionParser.parse(cron === '@midnight' ? '@daily' : cron, { currentDate: from, tz: cronZone });
}

/** The latest tick at or before `time`. */
export function lastTick(cron: Cron, time: number): number {
  const justAfter = Math.floor(time / 1000) * 1000 + 1000;
  return remember(`${cron.cron}|${cron.cronZone}|last|${justAfter}`, () => ticks(cron, justAfter).prev().getTime());
}

/** The earliest tick at or after `time`. */
export function nextTick(cron: Cron, time: number): number {
  const justBefore = Math.ceil(time / 1000) * 1000 - 1000;
  return remember(`${cron.cron}|${cron.cronZone}|next|${justBefore}`, () => ticks(cron, justBefore).next().getTime());
}

const TICKS_SAMPLED = 14;

/** The largest unit that fits between ticks, or none if they are under five minutes apart. Throws on a bad cron. */
export function unitOfCron(cron: string): Unit | undefined {
  const shortestGap = remember(`${cron}|gap`, () => {
    const times = ticks({ cron, cronZone: 'UTC' }, Date.UTC(2001, 0, 1)).take(TICKS_SAMPLED);
    if (times.length < TICKS_SAMPLED) throw new Error('it never fires');
    return Math.min(...times.slice(1).map((time, i) => time.getTime() - (times[i]?.getTime() ?? 0)));
  });
  return UNITS.find((unit) => UNIT_LENGTH[unit] <= shortestGap);
}
