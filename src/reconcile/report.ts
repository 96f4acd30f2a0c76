import type { IsoSpan } from '../plan/plan.ts';
import type { CheckResult } from '../quality/result.ts';
import type { KeyDifferences } from './keys.ts';
import type { LayerState } from './layers.ts';

export type BreakCause = 'loss' | 'duplication' | 'changed values' | 'extra rows' | 'late data' | 'imbalance';

export interface BreakExplanation {
  readonly cause: BreakCause;
  /** Null if no key is known that both sides have. */
  readonly keys: KeyDifferences | null;
  /** The models and sources that were looked at, the earliest first. */
  readonly layers: readonly { readonly name: string; readonly state: LayerState }[];
  /** Where the variance first appears. */
  readonly firstLayer: string;
  /** What must be done before the command can help. Null if nothing. */
  readonly prerequisite: string | null;
  /** The restatement that mends it. */
  readonly command: string;
}

export interface BrokenMeasure extends Pick<CheckResult, 'measure' | 'expected' | 'actual' | 'variance'> {
  /** Of the model's total. Null for what is no amount. */
  readonly direction: 'short' | 'over' | null;
}

/** One interval in which one reconciliation does not hold. */
export interface Break {
  readonly model: string;
  readonly audit: string;
  /** The end is excluded. Null for a whole table. */
  readonly interval: IsoSpan | null;
  /** The interval in the model's time zone, for people. */
  readonly period: string;
  /** False for a batch that the audit rolled back, which was computed again to be compared. */
  readonly isPublished: boolean;
  readonly measures: readonly BrokenMeasure[];
  readonly explanation?: BreakExplanation;
}

export interface ReconcileReport {
  /** What its evidence is kept under. */
  readonly run: string;
  readonly environment: string;
  /** There is no break, not even of an audit that only warns, and all could be compared. */
  readonly passed: boolean;
  /** Each measure of each interval. */
  readonly results: readonly CheckResult[];
  readonly breaks: readonly Break[];
  readonly errors: readonly { readonly model: string; readonly message: string }[];
}
