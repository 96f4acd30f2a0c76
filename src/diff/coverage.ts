import type { Model } from '../model/model.ts';
import { readLedgers } from '../state/ledgers.ts';
import { merge, type Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** The intervals whose rows a model holds. Stale ones count, since they are served; those only marked as done do not. */
export async function coveredIntervals(tx: Transaction, model: Model): Promise<Span[]> {
  const ledger = (await readLedgers(tx, [model])).get(model.version.relation);
  return merge(ledger?.entries.filter(({ assumedIn }) => assumedIn === undefined) ?? []);
}
