import type { Measure } from '../../model/anomaly.ts';
import type { Measurement } from '../evaluators/evaluator.ts';
import { excess, rangeFor, type Observation } from './baseline.ts';
import { gaugesOf, MEASURE_NAMES, type Gauge, type Point, type Settings } from './measures.ts';

const show = (value: number, digits: number) => String(Number(value.toPrecision(digits)));

/** A gauge's range for a point, if it has a value and enough history. */
function assess(
  gauge: Gauge,
  now: Point,
  history: readonly Point[],
  { sigma, minHistory }: Settings,
  isOneOfMany: boolean,
) {
  const value = gauge.valueOf(now);
  const known: Observation[] = [];
  for (const point of history) {
    const earlier = gauge.valueOf(point);
    if (earlier !== undefined && Number.isFinite(earlier)) known.push({ value: earlier, season: point.season });
  }
  if (value === undefined || known.length < minHistory) return { gauge, value, known: known.length, distance: 0 };
  const rangeAt = (width: number) => rangeFor({ value, season: now.season }, known, { ...gauge, sigma: width });
  // Most categories are within their slack, which spares working out their spread.
  const narrow = isOneOfMany ? rangeAt(0) : undefined;
  const range = narrow && excess(value, narrow) === 0 ? narrow : rangeAt(sigma);
  const distance = excess(value, range) || -1 / (1 + Math.abs(value - range.expected));
  return { gauge, value, known: known.length, range, distance };
}

/** Holds one measure of a point against the points before it. Of a mix, it gives the category that is furthest out. */
function judge(measure: Measure, now: Point, past: readonly Point[], settings: Settings): Measurement[] {
  // An outage says nothing of what is usual.
  const history = past.filter(({ profile }) => profile.rows > 0 || settings.allowsEmpty);
  const [worst] = gaugesOf(measure, now, history, settings)
    .map((gauge, _, all) => assess(gauge, now, history, settings, all.length > 1))
    .sort((a, b) => b.distance - a.distance);
  if (!worst) return [];

  const { gauge, value, known, range } = worst;
  const [name, actual] = [MEASURE_NAMES[measure], value === undefined ? null : show(value, 15)];
  const unjudged = (outcome: string, isBreach: boolean) => [
    { measure: name, expected: null, actual, variance: null, outcome, isBreach },
  ];
  if (value === undefined)
    return unjudged('the column has only NULLs', measure === 'freshness' || known >= settings.minHistory);
  if (!Number.isFinite(value)) return unjudged(`the ${name} is ${value}`, true);
  if (!range) return unjudged(`not judged, with a history of ${known}`, false);

  const [min, max] = gauge.limits ?? [-Infinity, Infinity];
  const brief = (number: number, round: (value: number) => number) =>
    gauge.isProportional || Math.abs(number) >= 1000 ? round(number) : show(number, 4);
  const allowed = `${brief(Math.max(range.low, min), Math.ceil)} to ${brief(Math.min(range.high, max), Math.floor)}`;
  // A refresh that is fresher than usual is no fault.
  const isBreach = excess(value, range) > 0 && !(measure === 'freshness' && settings.isRefresh && value < range.low);
  const outcome = `the ${name} is ${brief(value, Math.round)}, expected ${allowed}`;
  const [expected, variance] = [show(range.expected, 15), show(value - range.expected, 12)];
  return [{ measure: name, expected, actual, variance, outcome, isBreach }];
}

/** No rows is never a pass unless the audit says so, however short the history. */
export function judgeAll(measures: readonly Measure[], now: Point, past: readonly Point[], settings: Settings) {
  if (now.profile.rows > 0) return measures.flatMap((measure) => judge(measure, now, past, settings));
  const { allowsEmpty } = settings;
  const [volume] = measures.includes('volume') ? judge('volume', now, past, settings) : [];
  const empty = { measure: MEASURE_NAMES.volume, expected: null, actual: '0', variance: null, ...volume };
  return [{ ...empty, outcome: 'there are no rows', isBreach: !allowsEmpty || volume?.isBreach === true }];
}
