// The statistics of anomalies. Pure.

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
  const sorted = values.toSorted((a, b) => a - b);
  const at = (i: number) => sorted[i] ?? 0;
  return at((sorted.length - 1) >> 1) / 2 + at(sorted.length >> 1) / 2;
}

/**
 * The range that history allows a value. Its season gives the level. The spread is pooled over all seasons, since a
 * few weeks have too few Mondays to tell it. Medians keep one incident from hiding the next.
 */
export function rangeFor(now: Observation, history: readonly Observation[], tolerance: Tolerance): Range {
  const { sigma, isProportional, slack } = tolerance;
  const same = (value: number) => value;
  const [scale, unscale] = isProportional ? [Math.log1p, Math.expm1] : [same, same];
  const seasons = new Map<number, number[]>();
  for (const { season, value } of history) seasons.set(season, [...(seasons.get(season) ?? []), value]);
  const overall = median(history.map(({ value }) => value));

  // How far each was from what the others of its season would have foretold.
  const misses = [...seasons.values()].flatMap((values) =>
    values.map((value, i) =>
      Math.abs(scale(value) - scale(values.length > 1 ? median(values.toSpliced(i, 1)) : overall)),
    ),
  );
  // A short history understates the spread as often as not.
  const reach = sigma * MAD_TO_SIGMA * median(misses) * (1 + 4 / Math.max(history.length, 1));

  // Too few peers cannot tell a quiet Sunday from an incident, so any of them, or an ordinary day, will do.
  const peers = seasons.get(now.season) ?? [];
  const ranges = (peers.length >= ENOUGH_PEERS ? [median(peers)] : [overall, ...peers]).map((expected) => ({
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
