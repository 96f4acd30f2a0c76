import { CronExpressionParser } from 'cron-parser';
import type { Cron } from './cron.ts';
import { DAY } from './unit.ts';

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
  if (zone === 'UTC' || hours.length === 24) return [];
  const clock = wallClock(zone);
  const found = new Map<string, Calendar>();
  for (let day = now - DAY, offset = clock(day).getTime() - day; day < now + DAYS_AHEAD * DAY; day += DAY) {
    const before = offset;
    offset = clock(day + DAY).getTime() - (day + DAY);
    if (offset <= before) continue;
    const options = { currentDate: day - DAY, endDate: day + 2 * DAY, tz: zone };
    for (const tick of CronExpressionParser.parse(`${minutes.join()} ${hours.join()} * * *`, options)) {
      const wall = clock(tick.getTime());
      const [minute, hour, month] = [wall.getUTCMinutes(), wall.getUTCHours(), wall.getUTCMonth() + 1];
      if (!minutes.includes(minute) || !hours.includes(hour))
        found.set(`${month} ${hour} ${minute}`, { minutes: [minute], hours: [hour], months: [month] });
    }
  }
  return [...found.values()];
}

/** Gives the Date whose UTC fields are what a clock in the zone shows. */
function wallClock(timeZone: string): (time: number) => Date {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (time) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
    return new Date(time + (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000);
  };
}
