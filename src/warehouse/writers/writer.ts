import type { Model } from '../../model/model.ts';
import type { Bindings } from '../../sql/template.ts';
import type { Sql } from '../../sql/text.ts';
import type { Span } from '../../time/span.ts';
import type { Transaction } from '../transaction.ts';

export interface Batch {
  readonly model: Model;
  readonly span: Span;
  readonly bindings: Bindings;
  /** Takes the bad rows out of a staged batch, before it is merged. */
  readonly sift?: (stage: Sql) => Promise<void>;
  /** For an asset, in place of a query: copies its rows into a table, and gives their number. */
  readonly load?: (table: Sql) => Promise<number>;
}

export interface Written {
  readonly inserted: number;
  readonly deleted: number;
}

/** Puts a batch's rows in place. Locks, checks and the ledger are the caller's. */
export type Writer = (tx: Transaction, batch: Batch) => Promise<Written>;
