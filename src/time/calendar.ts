import { CronExpressionParser } from 'cron-parser';
import { nextTick, type Cron } from './cron.ts';
import { DAY, offsetsOf, toWall, UTC } from './zone.ts';

/** The wall-clock times at which every field matches. A field that is absent matches always. */
export interface Calendar {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  readonly days?: readonly number[];
  /** From 1. */
  readonly months?: readonly number[];
  /** From 0, which is Sunday. */
  readonly weekdays?: readonly number[];
}

/** How far ahead changes of the clocks are looked for. Later ones are taken to fall in the same months. */
const DAYS_AHEAD = 7 * 366;

/**
 * Calendars that hold every tick of a cron. They may hold more, where the cron says what a calendar cannot, such as
 * the last Friday of the month.
 */
export function calendarsOf({ cron, cronZone }: Cron, now: number): Calendar[] {
  const { minute, hour, dayOfMonth, month, dayOfWeek } = CronExpressionParser.parse(
    cron === '@midnight' ? '@daily' : cron,
  ).fields;
  const plain = (values: readonly (number | string)[]) =>
    values.every((value) => typeof value === 'number') ? values : undefined;
  const times = { minutes: minute.values, hours: hour.values };
  const months = month.isWildcard ? undefined : month.values;
  const weekdays = plain(dayOfWeek.values)?.map((day) => day % 7);
  // A cron that names both days and weekdays ticks on either.
  const dates = [
    ...(dayOfMonth.isWildcard ? [] : [{ days: plain(dayOfMonth.values) }]),
    ...(dayOfWeek.isWildcard ? [] : [{ weekdays: weekdays && [...new Set(weekdays)] }]),
  ];
  return [
    ...(dates.length > 0 ? dates : [{}]).map((date) => ({ ...times, months, ...date })),
    ...displacedTicks(times, cronZone, now),
  ];
}

/** A cron moves a tick out of the hour that the clocks skip, where a calendar would lose it. */
function displacedTicks({ minutes, hours }: Calendar, zone: string, now: number): Calendar[] {
  if (zone === UTC || hours.length === 24) return [];
  const offsets = offsetsOf(zone);
  const daily = { cron: `${minutes.join()} ${hours.join()} * * *`, cronZone: zone };
  const found = new Map<string, Calendar>();
  for (let day = now - DAY; day < now + DAYS_AHEAD * DAY; day += DAY) {
    if (offsets(day + DAY) <= offsets(day)) continue;
    for (let tick = nextTick(daily, day); tick < day + 2 * DAY; tick = nextTick(daily, tick + 1)) {
      const wall = new Date(toWall(tick, zone));
      const [minute, hour, month] = [wall.getUTCMinutes(), wall.getUTCHours(), wall.getUTCMonth() + 1];
      if (!minutes.includes(minute) || !hours.includes(hour))
        found.set(`${month} ${hour} ${minute}`, { minutes: [minute], hours: [hour], months: [month] });
    }
  }
  return [...found.values()];
}
