import fc from 'fast-check';
import { renderTimeMacro } from '../../src/sql/time-macros.ts';
import { calendarsOf } from '../../src/time/calendar.ts';
import { lastTick, nextTick } from '../../src/time/cron.ts';
import { describeSpan, toIso } from '../../src/time/instant.ts';
import { DAWN, FOREVER } from '../../src/time/span.ts';
import { advance, ceil, countIntervals, DAY, floor, HOUR, MINUTE, UNITS } from '../../src/time/unit.ts';
import { windowIn } from '../../src/time/window.ts';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 500) });

const CHANGES = [
  ['America/New_York', '2025-03-09T07:00Z', '2025-11-02T06:00Z'],
  // Days that begin at 01:00, and days whose last or first hour repeats.
  ['America/Santiago', '2025-09-07T04:00Z', '2025-04-06T03:00Z'],
  ['America/Havana', '2025-03-09T05:00Z', '2025-11-02T05:00Z'],
  ['America/Nuuk', '2025-03-30T01:00Z', '2025-10-26T01:00Z'],
  ['Australia/Lord_Howe', '2025-10-04T15:30Z', '2025-04-05T15:00Z'],
  ['Pacific/Chatham', '2025-09-27T14:00Z', '2025-04-05T14:00Z'],
  ['Antarctica/Troll', '2025-03-30T01:00Z', '2025-10-26T01:00Z'],
  ['Asia/Kathmandu', '1985-12-31T18:30Z'],
].flatMap(([zone, ...times]) => times.map((time) => [zone, Date.parse(time)]));

const between = (min, max) => fc.noBias(fc.integer({ min, max }));
const moment = fc
  .tuple(
    fc.constantFrom(...CHANGES),
    fc.oneof(between(-12, 12), between(-200, 200), between(-500_000, 500_000)),
    fc.constantFrom(-1, 0, 1),
  )
  .map(([[zone, change], quarters, millis]) => ({ zone, at: change + quarters * 15 * MINUTE + millis }));
const unit = fc.constantFrom(...UNITS);

const dateIn = (timeZone, at) => new Date(at).toLocaleDateString('sv', { timeZone });
const dayOf = (date, zone) => windowIn({ start: date, end: date, executionTime: 0 }, zone);

test('an instant lies in exactly one interval, and counting agrees with stepping', () =>
  holds(moment, unit, between(1, 30), ({ zone, at }, unit, count) => {
    const grid = { unit, zone };
    const [start, end] = [floor(at, grid), advance(at, grid, 1)];
    expect(start <= at && at < end).toBe(true);
    expect([floor(end - 1, grid), ceil(start + 1, grid), ceil(start, grid)]).toEqual([start, end, start]);
    let last = start;
    for (let i = 0; i < count; i++) last = ceil(last + 1, grid);
    expect([advance(at, grid, count), advance(last, grid, -count)]).toEqual([last, start]);
    expect(countIntervals([{ start, end: last }], grid)).toBe(count);
  }));

test('a day is all the instants of one local date, to the parser, the macros and the plan alike', () =>
  holds(moment, ({ zone, at }) => {
    const grid = { unit: 'day', zone };
    const [day, date] = [{ start: floor(at, grid), end: advance(at, grid, 1) }, dateIn(zone, at)];
    const edges = [day.start - 1, day.start, day.end - 1, day.end];
    expect(edges.map((time) => dateIn(zone, time) === date)).toEqual([false, true, true, false]);
    expect([dayOf(date, zone), describeSpan(day, zone)]).toEqual([day, date]);
    const macro = (name) => renderTimeMacro(name, { ...day, execution: at, zone }).slice(1, -1);
    expect([macro('start_ts'), macro('end_ts')]).toEqual([`${date} 00:00:00`, `${date} 23:59:59.999999`]);
    expect(['start_tstz', 'end_tstz', 'execution_tstz'].map((name) => Date.parse(macro(name)))).toEqual([
      day.start,
      day.end - 1,
      at,
    ]);
  }));

test('a week begins with a Monday, and a day with an hour', () =>
  holds(moment, ({ zone, at }) => {
    const week = floor(at, { unit: 'week', zone });
    expect(new Date(dateIn(zone, week)).getUTCDay()).toBe(1);
    expect([floor(week, { unit: 'day', zone }), floor(week, { unit: 'hour', zone })]).toEqual([week, week]);
  }));

test('the ends of time have intervals too', () => {
  for (const grid of UNITS.map((unit) => ({ unit, zone: 'Europe/Berlin' })))
    expect(countIntervals([{ start: ceil(DAWN, grid), end: floor(FOREVER, grid) }], grid)).toBeGreaterThan(500_000);
});

test('relative dates are local, and an offset is kept', () => {
  const executionTime = Date.parse('2025-03-10T02:00Z');
  const { start, end } = windowIn({ start: 'today', end: '2025-03-11 00:00Z', executionTime }, 'America/New_York');
  expect([start, end].map(toIso)).toEqual(['2025-03-09T05:00:00Z', '2025-03-11T00:00:00Z']);
});

test('a repeated hour is shown with its offsets', () => {
  const start = Date.parse('2025-11-02T05:00Z');
  expect(describeSpan({ start, end: start + HOUR }, 'America/New_York')).toBe(
    '2025-11-02 01:00-04:00 to 2025-11-02 01:00-05:00',
  );
});

describe('cron', () => {
  const DAILY = ['@daily', '15 2 * * *', '45 1 * * *', '30 23 * * *'];
  const cron = fc.constantFrom(...DAILY, '@hourly', '*/15 * * * *', '*/20 1-3 * * *', '@monthly');

  test('the last and the next tick enclose an instant, with none between them', () =>
    holds(moment, cron, ({ zone, at }, expression) => {
      const cron = { cron: expression, cronZone: zone };
      const [last, next] = [lastTick(cron, at), nextTick(cron, at + 1)];
      expect(last <= at && at < next).toBe(true);
      expect([nextTick(cron, last), nextTick(cron, last + 1), lastTick(cron, next - 1), lastTick(cron, next)]).toEqual([
        last,
        next,
        last,
        next,
      ]);
    }));

  test('a daily cron ticks once a day through a change of the clocks', () => {
    for (const [cronZone, change] of CHANGES) {
      for (const cron of DAILY) {
        const first = nextTick({ cron, cronZone }, change - 3 * DAY);
        for (let day = 1, tick = first; day < 6; day++) {
          tick = nextTick({ cron, cronZone }, tick + 1);
          expect(Math.abs(tick - first - day * DAY)).toBeLessThanOrEqual(2 * HOUR);
        }
      }
    }
  });

  test('a tick in the half hour that Lord Howe skips comes half an hour later', () => {
    const cron = { cron: '15 2 * * *', cronZone: 'Australia/Lord_Howe' };
    expect(toIso(nextTick(cron, Date.parse('2025-10-04T00:00Z')))).toBe('2025-10-04T15:45:00Z');
    expect(calendarsOf(cron, Date.parse('2025-01-01'))).toContainEqual({ minutes: [45], hours: [2], months: [10] });
  });
});
