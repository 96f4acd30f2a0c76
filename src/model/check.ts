import type { Place } from '../errors.ts';
import type { Template } from '../sql/template.ts';
import type { AnomalyTest, DriftTest } from './anomaly.ts';
import type { Code } from './code.ts';
import type { Reconciliation } from './reconciliation.ts';

/** Either may be left out. */
export interface Bounds {
  readonly min?: Template;
  readonly max?: Template;
  readonly inclusive: boolean;
}

/** What a check looks for, as plain data. Each type has one evaluator in src/quality/evaluators. */
export type Test =
  | AnomalyTest
  | DriftTest
  | { readonly type: 'columns'; readonly columns: readonly { readonly name: string; readonly type: string }[] }
  | Reconciliation
  | {
      readonly type: 'rows';
      readonly failsWhen: Template;
      /** It has a subquery, which PostgreSQL can plan as a join only in a WHERE clause. */
      readonly isJoin?: true;
    }
  | {
      readonly type: 'unique';
      readonly keys: readonly Template[];
      readonly where: Template;
      /** Present when the keys are plain columns, which an index can serve. */
      readonly columns?: readonly string[];
    }
  | {
      readonly type: 'query';
      readonly query: Template;
      /** It selects `*`, so what it finds can be told among the model's rows. */
      readonly givesWholeRows?: boolean;
    }
  | {
      readonly type: 'statistic';
      readonly measure: string;
      /** An aggregate over the batch. NULL, as of no rows, passes. */
      readonly value: Template;
      /** The value is a whole query instead. */
      readonly isQuery?: true;
      readonly bounds: Bounds;
    }
  | {
      readonly type: 'code';
      readonly code: Code;
      /** It judges each row, and so can quarantine. */
      readonly isByRow: boolean;
      /** A query that names its deps. */
      readonly reads: Template;
      readonly sources: readonly string[];
    }
  | { readonly type: 'row_count'; readonly where: Template; readonly bounds: Bounds }
  | { readonly type: 'recency'; readonly column: Template; readonly where: Template; readonly maxAge: string };

export type TestOf<Type extends Test['type']> = Extract<Test, { type: Type }>;

/** A number of bad rows or, with `per`, a share of the batch: 2.5% is 25 per 1000. */
export interface Threshold {
  readonly amount: number;
  readonly per?: number;
  /** Reached only above the amount. */
  readonly isStrict?: boolean;
}

export interface Severity {
  /** It can roll a batch back. One that quarantines does so when too many rows fail. */
  readonly blocking: boolean;
  /** Below it, bad rows pass. Default: the first. */
  readonly warnIf?: Threshold;
  /** Below it, bad rows only warn or are quarantined. */
  readonly errorIf?: Threshold;
}

/** What the rows of a model rest on, when a check takes some of them out. */
export interface Sieve {
  /** Of the test alone, since its limits change no row. */
  readonly digest: string;
  /** The names that the test mentions. Absent if it may read any column. */
  readonly mentions?: readonly string[];
}

export interface Check extends Place, Severity {
  /** The audit with what it is about: `not_null(id)`. */
  readonly label: string;
  readonly test: Test;
  /** Present if it quarantines. */
  readonly sieve?: Sieve;
  /** The source that it looks at, in place of the model. */
  readonly source?: string;
  /** Of what it tests and what a failure does, whatever the layout. */
  readonly digest: string;
}

/** Wherever in a part of a definition they are. */
export function templatesIn(value: unknown): Template[] {
  if (typeof value !== 'object' || value === null) return [];
  return 'holes' in value ? [value as Template] : Object.values(value).flatMap(templatesIn);
}

export const templatesOfTest: (test: Test) => Template[] = templatesIn;

/** Whether it counts bad rows, and so can have thresholds. */
export function countsRows({ type }: Test): boolean {
  return type === 'rows' || type === 'unique' || type === 'query' || type === 'code';
}

export function canQuarantine(test: Test): boolean {
  if (test.type === 'code') return test.isByRow;
  return test.type === 'query' ? test.givesWholeRows === true : countsRows(test);
}

/** Whether a view's check must pass before the tables beneath it commit. No batch of theirs can change a source. */
export function isGate({ blocking, source }: Check): boolean {
  return blocking && source === undefined;
}

export function sievesOf(checks: readonly Check[]): Sieve[] {
  return checks.flatMap(({ sieve }) => sieve ?? []);
}

/** The SQL of the checks that quarantine, as statements to parse. */
export function sievingStatements(checks: readonly Check[]): Template[] {
  return checks
    .flatMap(({ sieve, test }) => (sieve ? templatesOfTest(test) : []))
    .map((template) => ({ ...template, text: `SELECT (${template.text})`, holes: [] }));
}

export function reaches({ amount, per, isStrict }: Threshold, bad: number, total: number): boolean {
  const [found, limit] = [BigInt(bad) * BigInt(per ?? 1), BigInt(amount) * BigInt(per ? total : 1)];
  return bad > 0 && (isStrict ? found > limit : found >= limit);
}
