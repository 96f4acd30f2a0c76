import fc from 'fast-check';
import { excess, rangeFor } from '../../src/quality/anomalies/baseline.ts';
import { judgeAll } from '../../src/quality/anomalies/judge.ts';
import { forerunnersOn, seasonOf } from '../../src/quality/anomalies/window.ts';
import { DAY } from '../../src/time/unit.ts';

const SETTINGS = { sigma: 3, minHistory: 7, allowsEmpty: false, length: DAY, isRefresh: false };
const holds = (...args) => fc.assert(fc.property(...args), { seed: 20260101, numRuns: 300 });

/** Judges the last of a series of days. */
function judgeLast(measure, profiles, settings = {}) {
  const points = profiles.map((profile, day) => ({ profile, season: day % 7, asOf: day * DAY }));
  return judgeAll([measure], points.at(-1), points.slice(0, -1), { ...SETTINGS, ...settings })[0];
}
const volume = (counts, settings) =>
  judgeLast(
    'volume',
    counts.map((rows) => ({ rows })),
    settings,
  );
const days = fc.integer({ min: 7, max: 56 });
const level = fc.integer({ min: 10, max: 1e9 });

test('a range is finite, holds what it expects, widens with sigma and ignores the order of history', () => {
  const observation = fc.record({ value: fc.integer({ min: 0, max: 1e9 }), season: fc.nat(6) });
  holds(
    observation,
    fc.array(observation, { minLength: 1, maxLength: 60 }),
    fc.boolean(),
    (now, history, isProportional) => {
      const tolerance = { sigma: 2, isProportional, slack: () => 1 };
      const range = rangeFor(now, history, tolerance);
      expect(Object.values(range).every(Number.isFinite)).toBe(true);
      expect(excess(range.expected, range)).toBe(0);
      expect(excess(now.value, rangeFor(now, history.toReversed(), tolerance))).toBe(excess(now.value, range));
      expect(excess(now.value, rangeFor(now, history, { ...tolerance, sigma: 3 }))).toBeLessThanOrEqual(
        excess(now.value, range),
      );
    },
  );
});

test('after a constant history a small change passes and a large one does not', () => {
  holds(level, days, fc.double({ min: -0.09, max: 0.09, noNaN: true }), (rows, length, change) => {
    const history = Array(length).fill(rows);
    expect(volume([...history, Math.round(rows * (1 + change))])).toMatchObject({
      isBreach: false,
      expected: `${rows}`,
    });
    expect(volume([...history, rows * 2]).isBreach).toBe(true);
    expect(volume([...history, Math.floor(rows / 4)]).isBreach).toBe(true);
  });
});

test('a weekly pattern never alerts, and after three weeks a day at the wrong level does', () => {
  holds(level, fc.integer({ min: 3, max: 100 }), days, (quiet, factor, length) => {
    const on = (day) => (day % 7 < 5 ? quiet * factor : quiet);
    const history = Array.from({ length }, (_, day) => on(day));
    expect(volume([...history, on(length)]).isBreach).toBe(false);
    if (length >= 21) expect(volume([...history, quiet + quiet * factor - on(length)]).isBreach).toBe(true);
  });
});

test('one incident or outage in the history neither hides the next nor alerts afterwards', () => {
  holds(level, fc.nat(27), fc.constantFrom(0, 1000), (rows, day, factor) => {
    const history = Array(28)
      .fill(rows)
      .with(day, rows * factor);
    expect([rows, rows * 5].map((now) => volume([...history, now]).isBreach)).toEqual([false, true]);
  });
});

test('no rows never pass, and nothing else is judged without history', () => {
  holds(fc.array(fc.nat(1000), { maxLength: 30 }), (history) => {
    for (const measure of ['volume', 'mean', 'freshness'])
      expect(
        judgeLast(
          measure,
          [...history, 0].map((rows) => ({ rows })),
        ).isBreach,
      ).toBe(true);
    expect(volume([...history.slice(0, 6), 1e9])).toMatchObject({ isBreach: false, expected: null });
  });
  const weekdaysOnly = Array.from({ length: 29 }, (_, day) => (day % 7 < 6 ? 100 : 0));
  expect(volume(weekdaysOnly.slice(0, 28), { allowsEmpty: true }).isBreach).toBe(false);
  expect(volume(weekdaysOnly.with(28, 0), { allowsEmpty: true }).isBreach).toBe(true);
});

test('noise on a growing weekly pattern seldom alerts, and a halving nearly always does', () => {
  let state = 1;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const series = Array.from({ length: 1056 }, (_, day) =>
    Math.round((day % 7 < 5 ? 5000 : 800) * 1.001 ** day * Math.exp(0.08 * normal())),
  );
  const alerts = (factor) =>
    series.slice(56).filter((rows, i) => volume([...series.slice(i, i + 56), rows * factor]).isBreach).length;
  expect(alerts(1)).toBeLessThan(20);
  expect(alerts(0.5)).toBeGreaterThan(990);
});

test('each measure of a distribution sees its own change', () => {
  const usual = { rows: 1000, nulls: 0, mean: '50', stddev: '10', distinct: 3, mix: { a: 500, b: 300, c: 200 } };
  const breaks = (measure, change) => judgeLast(measure, [...Array(14).fill(usual), { ...usual, ...change }]).isBreach;
  expect(['52', '5000', 'NaN', null].map((mean) => breaks('mean', { mean }))).toEqual([false, true, true, true]);
  expect([10, 200].map((nulls) => breaks('null_rate', { nulls }))).toEqual([false, true]);
  expect([4, 1, 30].map((distinct) => breaks('cardinality', { distinct }))).toEqual([false, true, true]);
  const mixes = [
    { a: 520, b: 290, c: 190 },
    { a: 200, b: 300, c: 500 },
    { a: 500, b: 300, d: 200 },
  ];
  expect(mixes.map((mix) => breaks('category_mix', { mix }))).toEqual([false, true, true]);
});

test('an hour is compared with the same local hour, across a change of the clocks', () => {
  const grid = { unit: 'hour', zone: 'Europe/Berlin' };
  const monday = Date.parse('2026-03-30T00:00:00+02:00');
  const earlier = forerunnersOn(grid, 7)(monday);
  expect(earlier.slice(0, 2)).toEqual(['2026-03-29T00:00:00+01:00', '2026-03-28T00:00:00+01:00'].map(Date.parse));
  expect(earlier.map((time) => seasonOf(time, grid) === seasonOf(monday, grid)).indexOf(true)).toBe(6);
});
