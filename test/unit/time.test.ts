import fc from 'fast-check';
import { lastTick, nextTick, unitOfCron } from '../../src/time/cron.ts';
import { formatResolution, formatTime } from '../../src/time/format.ts';
import { asEnd, parseDuration, parseInstant, toIso } from '../../src/time/instant.ts';
import { dueEnd, freshUntil } from '../../src/time/schedule.ts';
import { intersect, merge, reach, subtract } from '../../src/time/span.ts';
import { advance, ceil, countIntervals, DAY, firstBatch, floor, HOUR, UNITS } from '../../src/time/unit.ts';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
// fc.integer alone would favour the two ends.
const time = fc.noBias(fc.integer({ min: Date.UTC(1950, 0), max: Date.UTC(2100, 0) }));
const grid = fc.record({ unit: fc.constantFrom(...UNITS), zone: fc.constant('UTC') });

describe('spans', () => {
  const spans = fc.array(fc.record({ start: fc.nat(30), end: fc.nat(30) }), { maxLength: 6 });
  const has = (list, point) => list.some(({ start, end }) => start <= point && point < end);
  const pointsOf = (list) => [...Array(31).keys()].filter((point) => has(list, point));

  test('they behave as sets of points', () =>
    holds(spans, spans, (a, b) => {
      const [left, right] = [merge(a), merge(b)];
      expect(pointsOf(left)).toEqual(pointsOf(a));
      expect(left.every((span, i) => span.start < span.end && span.start > (left[i - 1]?.end ?? -1))).toBe(true);
      const [rest, both] = [subtract(left, right), intersect(left, right)];
      expect(pointsOf(rest)).toEqual(pointsOf(a).filter((point) => !has(b, point)));
      expect(pointsOf(both)).toEqual(pointsOf(a).filter((point) => has(b, point)));
      expect([merge(rest), merge(both)]).toEqual([rest, both]);
    }));

  test('reach stops at the first missing point', () =>
    holds(spans, fc.nat(30), (list, from) => {
      let expected = from;
      while (has(list, expected)) expected++;
      expect(reach(merge(list), from)).toBe(expected);
    }));
});

describe('units', () => {
  test('an instant lies in exactly one interval', () =>
    holds(time, grid, (at, grid) => {
      const [start, end] = [floor(at, grid), advance(at, grid, 1)];
      expect(start <= at && at < end).toBe(true);
      expect([floor(end - 1, grid), ceil(start + 1, grid), ceil(start, grid)]).toEqual([start, end, start]);
    }));

  test('batches cover a gap, all but the last in full', () =>
    holds(time, grid, fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 9 }), (at, grid, count, size) => {
      const end = advance(at, grid, count);
      for (let start = floor(at, grid), left = count; left > 0; left -= size) {
        const batch = firstBatch({ start, end }, grid, size);
        expect([batch.start, countIntervals([batch], grid)]).toEqual([start, Math.min(size, left)]);
        start = batch.end;
      }
    }));
});

describe('cron', () => {
  const CRONS = ['@hourly', '@daily', '@weekly', '@monthly', '30 2 * * *', '30 1 * * *', '*/15 * * * *', '0 6 * * 1-5'];
  const ZONES = ['UTC', 'Europe/Berlin', 'America/New_York', 'Asia/Kolkata', 'America/Santiago'];
  const cron = fc.record({ cron: fc.constantFrom(...CRONS), cronZone: fc.constantFrom(...ZONES) });
  const CLOCK_CHANGES = ['2026-03-08', '2026-03-29', '2026-04-05', '2026-09-06', '2026-10-25', '2026-11-01'];
  const nearClockChange = fc
    .tuple(fc.constantFrom(...CLOCK_CHANGES), fc.integer({ min: -8, max: 120 }), fc.constantFrom(-1, 0, 1))
    .map(([day, quarters, millis]) => Date.parse(day) + (quarters * HOUR) / 4 + millis);
  const instant = fc.oneof(nearClockChange, fc.noBias(fc.integer({ min: Date.UTC(2020, 0), max: Date.UTC(2035, 0) })));

  test('the last and the next tick enclose an instant, with none between them', () =>
    holds(cron, instant, (cron, at) => {
      const [last, next] = [lastTick(cron, at), nextTick(cron, at + 1)];
      expect(last <= at && at < next).toBe(true);
      expect(
        [nextTick(cron, last), nextTick(cron, last + 1), lastTick(cron, next - 1), lastTick(cron, next)].map(toIso),
      ).toEqual([last, next, last, next].map(toIso));
    }));

  test('a model is fresh until exactly the moment when more is due', () =>
    holds(cron, instant, (cron, at) => {
      const schedule = { ...cron, zone: cron.cronZone, unit: unitOfCron(cron.cron) };
      const end = dueEnd(schedule, at);
      const until = freshUntil(schedule, end);
      expect(until).toBeGreaterThanOrEqual(at);
      expect(dueEnd(schedule, until)).toBe(end);
      expect(dueEnd(schedule, until + 1)).toBeGreaterThan(end);
    }));

  test.each([
    ['a skipped hour fires after it', '30 2 * * *', '2026-03-29T12:00Z', '2026-03-29T01:30:00Z'],
    ['a repeated hour fires once', '30 2 * * *', '2026-10-25T12:00Z', '2026-10-25T00:30:00Z'],
  ])('a tick in %s', (_, cron, at, tick) =>
    expect(toIso(lastTick({ cron, cronZone: 'Europe/Berlin' }, Date.parse(at)))).toBe(tick),
  );

  test.each([
    ['@yearly', 'year'],
    ['0 0 1 */3 *', 'month'],
    ['@weekly', 'day'],
    ['0 6 * * THU', 'day'],
    ['0 6,18 * * *', 'hour'],
    ['*/30 * * * *', 'half_hour'],
    ['*/20 * * * *', 'quarter_hour'],
    ['*/5 * * * *', 'five_minute'],
    ['*/7 * * * *', undefined],
  ])('%s has the unit %s', (cron, unit) => expect(unitOfCron(cron)).toBe(unit));

  test('a name ticks as its fields do', () => {
    const FIELDS = { '@hourly': '0 * * * *', '@daily': '0 0 * * *', '@midnight': '0 0 * * *', '@monthly': '0 0 1 * *' };
    holds(fc.constantFrom(...Object.keys(FIELDS)), fc.constantFrom(...ZONES), instant, (name, cronZone, at) => {
      const ticks = (cron) => [lastTick({ cron, cronZone }, at), nextTick({ cron, cronZone }, at), unitOfCron(cron)];
      expect(ticks(name)).toEqual(ticks(FIELDS[name]));
    });
  });
});

describe('instants', () => {
  const NOW = Date.parse('2026-03-31T10:20:00Z');

  test('what is printed reads back', () => holds(time, (at) => expect(parseInstant(toIso(at), 0).time).toBe(at)));

  test.each([
    ['2026/3/4', '2026-03-04T00:00:00Z'],
    ['20260304', '2026-03-04T00:00:00Z'],
    ['Mar 4, 2026', '2026-03-04T00:00:00Z'],
    ['2026-03-04 06:00:01.001999+05:30', '2026-03-04T00:30:01.001Z'],
    ['1772582400000', '2026-03-04T00:00:00Z'],
    ['yesterday', '2026-03-30T00:00:00Z'],
    ['1 month ago', '2026-02-28T00:00:00Z'],
    ['2 hours ago', '2026-03-31T08:20:00Z'],
  ])('%s is %s', (text, iso) => expect(toIso(parseInstant(text, NOW).time)).toBe(iso));

  test.each([
    '03/04/2026',
    '2026-02-29',
    '2026-13-01',
    '2026-03-04 24:00',
    '2026-03-04 06:00+99',
    '1772582400',
    '2 days',
    '',
  ])('%j is not guessed at', (text) => expect(parseInstant(text, NOW)).toBeUndefined());

  test('as an end, a date includes its day and a timestamp does not', () => {
    const ends = ['2026-03-04', '2026-03-04 00:00'].map((text) => toIso(asEnd(parseInstant(text, NOW))));
    expect(ends).toEqual(['2026-03-05T00:00:00Z', '2026-03-04T00:00:00Z']);
  });

  test('durations', () => {
    const read = ['3 days', 'in 1 week', '90s', '1.5h', '5 ms', '2 months', '7'].map(parseDuration);
    expect(read).toEqual([3 * DAY, 7 * DAY, 90_000, 1.5 * HOUR, undefined, undefined, undefined]);
  });

  test('a time format must sort in time order', () => {
    expect(['%Y%m%d', '%Y-%m-%d %H', '%d.%m.%Y'].map(formatResolution)).toEqual([DAY, HOUR, undefined]);
    expect(formatTime(NOW, '%Y%m%d %H:%M')).toBe('20260331 10:20');
  });
});
