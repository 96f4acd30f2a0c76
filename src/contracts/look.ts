import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { ledgerOf, type Ledgers } from '../plan/ledger.ts';
import type { Figures } from '../quality/result.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** An environment at one moment. */
export interface Look {
  readonly tx: Transaction;
  readonly graph: Graph;
  readonly ledgers: Ledgers;
  readonly now: number;
}

export type Finding = Figures & { readonly isBreach: boolean };

/** The intervals that were computed. One that is stale still has its rows. */
export function computed({ ledgers }: Look, table: Model) {
  return ledgerOf(ledgers, table).entries.filter(({ assumedIn }) => assumedIn === undefined);
}
