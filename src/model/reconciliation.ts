import type { Template } from '../sql/template.ts';

/** How far a total may be from the source's. The amount is an exact decimal. */
export interface Tolerance {
  readonly amount: string;
  /** Of the source's total. */
  readonly isPercent: boolean;
}

/** An aggregate. */
export interface Total {
  readonly value: Template;
  /** What it adds up, if it is a plain sum. */
  readonly summand?: Template;
}

/** Two totals that must agree. */
export interface Measure {
  readonly label: string;
  readonly actual: Total;
  readonly expected: Total;
  readonly tolerance: Tolerance;
}

export type RecordSource =
  | { readonly connection?: undefined; readonly rows: Template }
  | { readonly connection: string; readonly table: readonly string[] }
  | { readonly connection: string; readonly query: string };

export const SAMPLE_SCALE = 10_000;

export interface Reconciliation {
  readonly type: 'reconcile';
  /** The system of record. A balance needs none. */
  readonly source?: RecordSource;
  readonly measures: readonly Measure[];
  readonly checksum: readonly Template[];
  /** Both of its totals are the model's. */
  readonly balance?: Measure;
  /** The source has measures of its own, so a row of one side need not be a row of the other. */
  readonly isSummary: boolean;
  readonly where: Template;
  /** What tells rows apart. */
  readonly key: readonly Template[];
  /** Without it, the tables are compared whole. */
  readonly time?: Template;
  readonly sourceTime?: Template;
  /** Of the source's dates and clock times. Default: the model's. */
  readonly sourceZone?: string;
  /** How many keys in SAMPLE_SCALE the checksum covers or, if there is none, the measures. */
  readonly sample?: number;
  /** How many earlier intervals are compared again after new ones. */
  readonly window?: number;
  readonly recheckSeconds: number;
}
