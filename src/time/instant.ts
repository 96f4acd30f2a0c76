import type { Span } from './span.ts';
import { DAY, describeOffset, fromWall, HOUR, MINUTE, toWall, UTC, wallSpan } from './zone.ts';

export interface Instant {
  readonly time: number;
  /** A bare date stands for its whole day when it is used as an end. */
  readonly isDate: boolean;
  readonly isRelative: boolean;
}

export const INSTANT_FORMS = "Write 2026-03-01, 2026-03-01 06:00:00, epoch milliseconds, 'yesterday' or '2 weeks ago'.";

const LENGTHS = { second: 1000, minute: MINUTE, hour: HOUR, day: DAY, week: 7 * DAY };
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const NAMED_DAYS = new Map([
  ['yesterday', -1],
  ['today', 0],
  ['tomorrow', 1],
]);
const CALENDAR =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ t](\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?(z|utc|([+-])(\d\d):?(\d\d)?)?)?$/;

/** Reads a date, a timestamp, epoch milliseconds or a relative phrase. Those without an offset are local to the zone. */
export function parseInstant(written: string, now: number, zone = UTC): Instant | undefined {
  const text = written.trim().toLowerCase();
  if (/^\d{11,14}$/.test(text)) return { time: Number(text), isDate: false, isRelative: false };
  return parseCalendar(toIsoOrder(text), zone) ?? parseRelative(text, now, zone);
}

/** The exclusive end that an instant stands for. */
export function asEnd({ time, isDate }: Instant, zone = UTC): number {
  return isDate ? fromWall(wallDate(time, zone) + DAY, zone) : time;
}

function wallDate(time: number, zone: string): number {
  return Math.floor(toWall(time, zone) / DAY) * DAY;
}

function toIsoOrder(text: string): string {
  const [, name, day, year] = /^([a-z]{3,9})\.? (\d\d?),? (\d{4})$/.exec(text) ?? [];
  if (name) return `${year ?? ''}-${MONTHS.findIndex((month) => month.startsWith(name)) + 1}-${day ?? ''}`;
  return text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3');
}

function parseCalendar(text: string, zone: string): Instant | undefined {
  const match = CALENDAR.exec(text);
  if (!match) return undefined;
  const part = (index: number) => Number(match[index] ?? 0);
  const midnight = new Date(0).setUTCFullYear(part(1), part(2) - 1, part(3));
  const rolledOver = new Date(midnight).getUTCMonth() !== part(2) - 1;
  if (rolledOver || part(4) > 23 || part(5) > 59 || part(6) > 59 || part(10) > 15 || part(11) > 59) return undefined;
  const offset = (match[9] === '-' ? -1 : 1) * (part(10) * HOUR + part(11) * MINUTE);
  const millis = Number((match[7] ?? '.').padEnd(4, '0').slice(1, 4));
  const clock = part(4) * HOUR + part(5) * MINUTE + part(6) * 1000 + millis;
  const time = match[8] ? midnight + clock - offset : fromWall(midnight + clock, zone);
  return { time, isDate: match[4] === undefined, isRelative: false };
}

function parseRelative(text: string, now: number, zone: string): Instant | undefined {
  if (text === 'now') return { time: now, isDate: false, isRelative: true };
  const days = NAMED_DAYS.get(text);
  if (days !== undefined)
    return { time: fromWall(wallDate(now, zone) + days * DAY, zone), isDate: true, isRelative: true };

  const [, ahead, amount, unit, ago] =
    /^(in )?(\d{1,4}|an?) (second|minute|hour|day|week|month|year)s?( ago)?$/.exec(text) ?? [];
  if (!unit || !ahead === !ago) return undefined;
  const count = (amount?.startsWith('a') ? 1 : Number(amount)) * (ago ? -1 : 1);
  const isDate = !['second', 'minute', 'hour'].includes(unit);
  const from = isDate ? wallDate(now, zone) : now;
  const time =
    unit === 'month' || unit === 'year'
      ? addMonths(from, unit === 'year' ? count * 12 : count)
      : from + count * LENGTHS[unit as keyof typeof LENGTHS];
  return { time: isDate ? fromWall(time, zone) : time, isDate, isRelative: true };
}

function addMonths(time: number, months: number): number {
  const date = new Date(time);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth() + months];
  return Math.min(Date.UTC(year, month, date.getUTCDate()), Date.UTC(year, month + 1, 0));
}

/** Milliseconds in "3 days", "in 1 week" or "90s". */
export function parseDuration(text: string): number | undefined {
  const [, amount, word = ''] = /^(?:in )?(\d+(?:\.\d+)?) ?([a-z]+?)s?$/.exec(text.trim().toLowerCase()) ?? [];
  if (amount === undefined || /\d ?ms$/.test(text)) return undefined;
  const [, length] = Object.entries(LENGTHS).find(([unit]) => unit.startsWith(word)) ?? [];
  return length && Number(amount) * length;
}

export function toIso(time: number): string {
  return new Date(time).toISOString().replace('.000Z', 'Z');
}

/** "2026-03-01..2026-03-31" for whole days, both included; otherwise clock times, the end excluded. */
export function describeSpan(span: Span, zone: string): string {
  const { start, end } = wallSpan(span, zone);
  // With the offset, since clocks repeat an hour.
  const minute = (time: number) =>
    toIso(toWall(time, zone)).slice(0, 16).replace('T', ' ') + (zone === UTC ? '' : describeOffset(time, zone));
  if (start % DAY !== 0 || end % DAY !== 0) return `${minute(span.start)} to ${minute(span.end)}`;
  const [first, last] = [toIso(start).slice(0, 10), toIso(end - DAY).slice(0, 10)];
  return first === last ? first : `${first}..${last}`;
}
