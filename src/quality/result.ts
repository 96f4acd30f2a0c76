import { TidemarkError } from '../errors.ts';
import type { Span } from '../time/span.ts';

export const CHECK_STATUSES = ['passed', 'warned', 'quarantined', 'failed'] as const;
export type CheckStatus = (typeof CHECK_STATUSES)[number];

/** A few rows, as text. */
export interface Sample {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly (string | null)[])[];
}

/** One number that a check took, held against what it should be. Values are text, as PostgreSQL prints them. */
export interface Figures {
  /** What was measured: "bad rows", "mean". */
  readonly measure: string;
  /** In epoch milliseconds. Absent for a whole table. */
  readonly span?: Span;
  readonly expected: string | null;
  readonly actual: string | null;
  /** A number: actual less expected. */
  readonly variance: string | null;
  /** In words, and without any row's data: "3 rows fail". */
  readonly outcome: string;
  readonly sample?: Sample;
  /** Finds the offending rows, also after their batch was rolled back. */
  readonly query?: string;
}

export interface CheckResult extends Figures {
  readonly model: string;
  readonly audit: string;
  /** The source that was checked, on the model's behalf. */
  readonly source?: string;
  readonly status: CheckStatus;
}

export const hasFailed = ({ status }: CheckResult) => status === 'failed';
export const isNoteworthy = ({ status }: CheckResult) => status !== 'passed';

/** Without its arguments, which are SQL. */
export const auditName = (label: string) => label.replace(/\(.*/s, '');

export function describeResult({ model, source, audit, outcome }: CheckResult): string {
  return `audit ${audit} of ${source === undefined ? model : `source ${source}`}: ${outcome}`;
}

const FAILURES_IN_MESSAGE = 10;

/** A blocking check failed, so the batch rolls back. */
export class ChecksFailed extends TidemarkError {
  override name = 'ChecksFailed';

  /** `results` has all that the transaction found, passes too. */
  constructor(readonly results: readonly CheckResult[]) {
    super(results.filter(hasFailed).slice(0, FAILURES_IN_MESSAGE).map(describeResult).join('; '));
  }

  get failures(): CheckResult[] {
    return this.results.filter(hasFailed);
  }
}
