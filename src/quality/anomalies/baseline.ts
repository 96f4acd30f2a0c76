// The statistics of anomalies. Pure.
import { groupBy } from '../../groups.ts';

export interface Observation {
  readonly value: number;
  /** Observations of one season, such as a day of the week, are expected to be alike. */
  readonly season: number;
}

export interface Tolerance {
  readonly sigma: number;
  /** Its noise grows with it, as a count's does. It is never negative. */
  readonly isProportional?: boolean;
  /** The change from an expected value that is allowed however steady the history. */
  readonly slack: (expected: number) => number;
}

export interface Range {
  readonly expected: number;
  readonly low: number;
  readonly high: number;
}

/** From this many on, a median shrugs off one outlier. */
const ENOUGH_PEERS = 3;
/** Turns the median absolute deviation of normal noise into its standard deviation. */
const MAD_TO_SIGMA = 1.4826;

export function median(values: readonly number[]): number {
  const sorted = new Float64Array(values).sort();
  const at = (i: number) => sorted[i] ?? 0;
  return at((sorted.length - 1) >> 1) / 2 + at(sorted.length >> 1) / 2;
}

const valuesOf = (history: readonly Observation[]) => history.map(({ value }) => value);

/** The noise of one observation. It is pooled over all seasons, since a few weeks have too few Mondays to tell it. */
function spreadOf(history: readonly Observation[], scale: (value: number) => number): number {
  const seasons = Array.from(groupBy(history, ({ season }) => season).values(), valuesOf);
  // How far each was from what the others of its season would have foretold.
  const misses: number[] = [];
  for (const values of seasons) {
    values.forEach((value, i) => {
      const foretold = median(values.length > 1 ? values.toSpliced(i, 1) : valuesOf(history));
      misses.push(Math.abs(scale(value) - scale(foretold)));
    });
  }
  // A short history understates it as often as not.
  return MAD_TO_SIGMA * median(misses) * (1 + 4 / Math.max(history.length, 1));
}

/** The range that history allows a value. Its season gives the level. Medians keep one incident from hiding the next. */
export function rangeFor(now: Observation, history: readonly Observation[], tolerance: Tolerance): Range {
  const { sigma, isProportional, slack } = tolerance;
  const same = (value: number) => value;
  const [scale, unscale] = isProportional ? [Math.log1p, Math.expm1] : [same, same];
  const reach = sigma && sigma * spreadOf(history, scale);

  // Too few peers cannot tell a quiet Sunday from an incident, so any of them, or an ordinary day, will do.
  const peers = valuesOf(history.filter(({ season }) => season === now.season));
  const levels = peers.length >= ENOUGH_PEERS ? [median(peers)] : [median(valuesOf(history)), ...peers];
  const ranges = levels.map((expected) => ({
    expected,
    low: Math.min(unscale(scale(expected) - reach), expected - slack(expected)),
    high: Math.max(unscale(scale(expected) + reach), expected + slack(expected)),
  }));
  return ranges.reduce((best, range) => (excess(now.value, range) < excess(now.value, best) ? range : best));
}

/** How far a value lies outside a range. Inside it, 0. */
export function excess(value: number, { low, high }: Range): number {
  return Math.max(low - value, value - high, 0);
}
