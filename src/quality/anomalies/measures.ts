// What is judged of an interval or a refresh, and how much it may move. Pure.
import type { AnomalyTest, Measure } from '../../model/anomaly.ts';
import { median, type Tolerance } from './baseline.ts';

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

export interface Gauge extends Omit<Tolerance, 'sigma'> {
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

/** Each slack is the larger of `min_change` and what chance alone does to so few rows. */
export function gaugesOf(measure: Measure, now: Point, history: readonly Point[], settings: Settings): Gauge[] {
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
      const categories = new Set<string>();
      for (const { profile } of [now, ...history]) for (const key in profile.mix) categories.add(key);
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
