import type { Test } from '../../model/check.ts';
import { sql, type Sql } from '../../sql/text.ts';
import type { TextResult, Transaction } from '../../warehouse/transaction.ts';
import { plural } from '../../words.ts';
import type { Figures } from '../result.ts';
import type { CheckScope } from '../scope.ts';

export type Cells = readonly (string | null)[];

/** What a test asks of PostgreSQL. The probes of all of a model's checks go in one round trip. */
export interface Probe {
  /** Computed over the batch, in the one scan that all checks share. */
  readonly aggregates?: readonly Sql[];
  readonly statements?: readonly Sql[];
}

/** The answers to a probe. */
export interface Reading {
  readonly aggregates: Cells;
  readonly results: readonly TextResult[];
  /** The batch's transaction, for whatever cannot be asked up front. */
  readonly tx: Transaction;
}

/** Without `span`, it is of the whole batch. */
export interface Measurement extends Figures {
  /** The check's severity decides what follows from that. */
  readonly isBreach: boolean;
  /** How many rows or keys are bad, for thresholds. They are sampled from `findings`, unless `sample` is given. */
  readonly count?: number;
}

/** All that one type of test needs. Severity, display and evidence are the same for every type. */
export interface Evaluator<T extends Test> {
  /** The query that shows what is wrong. A plan compiles it, and a failure prints it. */
  findings(test: T, scope: CheckScope): Sql;
  probe(test: T, scope: CheckScope): Probe;
  measure(test: T, reading: Reading, scope: CheckScope): Measurement[] | Promise<Measurement[]>;
  /** Selects the `ctid` of each bad row of the batch. Only a test that can quarantine has it. */
  culprits?(test: T, scope: CheckScope): Sql;
}

export function countOf(query: Sql): Sql {
  return sql`SELECT count(*) FROM (${query}) AS found`;
}

/** The one row that a probe gave, from the shared scan or from its own statement. */
export function cellsOf({ aggregates, results }: Reading): Cells {
  return results[0]?.rows[0] ?? aggregates;
}

export function counted(measure: string, count: number, one: string, many: string): Measurement {
  const [actual, outcome] = [String(count), plural(count, one, many)];
  return { measure, expected: '0', actual, variance: actual, outcome, isBreach: count > 0, count };
}

export function badRows(reading: Reading): Measurement[] {
  return [counted('bad rows', Number(cellsOf(reading)[0]), 'row fails', 'rows fail')];
}
