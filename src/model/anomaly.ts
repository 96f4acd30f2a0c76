import type { Template } from '../sql/template.ts';

export const DISTRIBUTION_MEASURES = ['mean', 'null_rate', 'cardinality', 'category_mix'] as const;
export type Measure = 'volume' | 'freshness' | (typeof DISTRIBUTION_MEASURES)[number];

export interface AnomalyTest {
  readonly type: 'anomaly';
  /** Without them, the measures of a distribution that suit the column's type. */
  readonly measures?: readonly Measure[];
  readonly column?: Template;
  readonly where: Template;
  /** Gives intervals to rows that have none of their own. */
  readonly timeColumn?: string;
  readonly sigma: number;
  /** In comparable intervals, or in refreshes. The default depends on the interval unit. */
  readonly window?: number;
  readonly minHistory: number;
  /** A smaller change than this share is never an anomaly. The default depends on the measure. */
  readonly minChange?: number;
  readonly allowsEmpty: boolean;
}

export interface DriftTest {
  readonly type: 'schema_drift';
  /** Default: the source that has the audit, or every source behind the model. */
  readonly source?: string;
  /** A new one takes the columns as they are now for the baseline. */
  readonly stamp?: string;
}

export function isAnomaly({ type }: { readonly type: string }): boolean {
  return type === 'anomaly' || type === 'schema_drift';
}
