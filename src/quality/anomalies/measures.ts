// What is judged of an interval or a refresh, and how much it may move. Pure.
import type { AnomalyTest, Measure } from '../../model/anomaly.ts';
import type { Measurement } from '../evaluators/evaluator.ts';
import { excess, median, rangeFor, type Tolerance } from './baseline.ts';

/** Statistics of some rows. Numbers that PostgreSQL computed are text, since they may be NaN. */
export interface Profile {
  readonly rows: number;
  readonly nulls?: number;
  readonly mean?: string | null;
  readonly stddev?: string | null;
  readonly distinct?: number;
  /** Rows by a hash of their value. Absent if there are too many values to call them categories. */
  readonly mix?: Readonly<Record<string, number>> | null;
  /** In epoch seconds. */
  readonly newest?: string | null;
}

export interface Point {
  readonly profile: Profile;
  readonly season: number;
  /** The end of its interval, or the time of its refresh, in epoch milliseconds. */
  readonly asOf: number;
}

export type Settings = Pick<AnomalyTest, 'sigma' | 'minHistory' | 'minChange' | 'allowsEmpty'> & {
  /** Of an interval, in milliseconds. */
  readonly length: number;
  readonly isRefresh: boolean;
};

interface Gauge extends Omit<Tolerance, 'sigma'> {
  readonly valueOf: (point: Point) => number | undefined;
  readonly limits?: readonly [number, number];
}

export const MEASURE_NAMES: Readonly<Record<Measure, string>> = {
  volume: 'row count',
  freshness: 'lag in seconds',
  mean: 'mean',
  null_rate: 'null rate',
  cardinality: 'count of distinct values',
  category_mix: 'share of a category',
};

const numberOf = (text: string | null | undefined) => (typeof text === 'string' ? Number(text) : undefined);
const show = (value: number, digits: number) => String(Number(value.toPrecision(digits)));

/** Each slack is the larger of `min_change` and what chance alone does to so few rows. */
function gaugesOf(measure: Measure, now: Point, history: readonly Point[], settings: Settings): Gauge[] {
  const { minChange = measure === 'null_rate' ? 0.05 : 0.1, length } = settings;
  const { rows, mix } = now.profile;
  const count = (valueOf: Gauge['valueOf'], chance: number): Gauge => ({
    valueOf,
    isProportional: true,
    limits: [0, Infinity],
    slack: (expected) => Math.max(minChange * expected, chance * Math.sqrt(expected), 1),
  });
  const share = (rowsOf: (profile: Profile) => number | undefined): Gauge => ({
    valueOf: ({ profile }) => {
      const part = rowsOf(profile);
      return part === undefined || profile.rows === 0 ? undefined : part / profile.rows;
    },
    limits: [0, 1],
    slack: (p) => Math.max(minChange, 2 * Math.sqrt((p * (1 - p)) / rows), Math.min(1.001 / rows, 0.5)),
  });
  switch (measure) {
    case 'volume':
      return [count(({ profile }) => profile.rows, 2)];
    case 'cardinality':
      return [count(({ profile }) => profile.distinct, 1)];
    case 'null_rate':
      return [share(({ nulls }) => nulls)];
    case 'category_mix': {
      const categories = new Set([now, ...history].flatMap(({ profile }) => Object.keys(profile.mix ?? {})));
      return mix
        ? Array.from(categories, (key) => share((other) => (other.mix ? (other.mix[key] ?? 0) : undefined)))
        : [];
    }
    case 'mean': {
      const stddev = median(history.map(({ profile }) => Number(profile.stddev)).filter(Number.isFinite));
      const chance = (2 * stddev) / Math.sqrt(Math.max(rows - (now.profile.nulls ?? 0), 1));
      const slack = (expected: number) => Math.max(minChange * Math.abs(expected), chance);
      return [{ valueOf: ({ profile }) => numberOf(profile.mean), slack }];
    }
    case 'freshness': {
      const valueOf = ({ profile: { newest }, asOf }: Point) => (newest ? asOf / 1000 - Number(newest) : undefined);
      return [{ valueOf, slack: (expected) => minChange * Math.max(Math.abs(expected), length / 1000) }];
    }
  }
}

/** Holds one measure of a point against the points before it. Of a mix, it gives the category that is furthest out. */
export function judge(measure: Measure, now: Point, past: readonly Point[], settings: Settings): Measurement[] {
  const { sigma, minHistory, allowsEmpty, isRefresh } = settings;
  const name = MEASURE_NAMES[measure];
  // An outage says nothing of what is usual.
  const history = past.filter(({ profile }) => profile.rows > 0 || allowsEmpty);
  const verdicts = gaugesOf(measure, now, history, settings).map(({ valueOf, limits, ...tolerance }) => {
    const value = valueOf(now);
    const known = history.flatMap((point) => {
      const earlier = valueOf(point);
      return earlier !== undefined && Number.isFinite(earlier) ? [{ value: earlier, season: point.season }] : [];
    });
    const actual = value === undefined ? null : show(value, 15);
    const unjudged = (outcome: string, isBreach: boolean) => ({
      distance: 0,
      measurement: { measure: name, expected: null, actual, variance: null, outcome, isBreach },
    });
    if (value === undefined)
      return unjudged('the column has only NULLs', measure === 'freshness' || known.length >= minHistory);
    if (!Number.isFinite(value)) return unjudged(`the ${name} is ${value}`, true);
    if (known.length < minHistory) return unjudged(`not judged, with a history of ${known.length}`, false);

    const range = rangeFor({ value, season: now.season }, known, { ...tolerance, sigma });
    const [min, max] = limits ?? [-Infinity, Infinity];
    const [low, high] = [Math.max(range.low, min), Math.min(range.high, max)].map((bound) => show(bound, 4));
    // A refresh that is fresher than usual is no fault.
    const isBreach = excess(value, range) > 0 && !(measure === 'freshness' && isRefresh && value < range.low);
    const outcome = `the ${name} is ${show(value, measure === 'volume' ? 15 : 7)}, expected ${low ?? ''} to ${high ?? ''}`;
    const [expected, variance] = [show(range.expected, 15), show(value - range.expected, 12)];
    const distance = excess(value, range) || -1 / (1 + Math.abs(value - range.expected));
    return { distance, measurement: { measure: name, expected, actual, variance, outcome, isBreach } };
  });
  return verdicts
    .sort((a, b) => b.distance - a.distance)
    .slice(0, 1)
    .map(({ measurement }) => measurement);
}

/** No rows is never a pass unless the audit says so, however short the history. */
export function judgeAll(measures: readonly Measure[], now: Point, past: readonly Point[], settings: Settings) {
  if (now.profile.rows > 0) return measures.flatMap((measure) => judge(measure, now, past, settings));
  const { allowsEmpty } = settings;
  const [volume] = measures.includes('volume') ? judge('volume', now, past, settings) : [];
  const empty = { measure: MEASURE_NAMES.volume, expected: null, actual: '0', variance: null, ...volume };
  return [{ ...empty, outcome: 'there are no rows', isBreach: !allowsEmpty || volume?.isBreach === true }];
}
