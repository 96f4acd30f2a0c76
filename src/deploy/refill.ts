import { PROD } from '../model/environment.ts';
import { record } from '../plan/ledger.ts';
import { verdictOn } from '../plan/reuse.ts';
import { markStale, spreadStaleness } from '../plan/staleness.ts';
import { ledgerOf } from '../plan/work.ts';
import { lockLedgers, readLedgersOf, readTableOutlines, saveEntries } from '../state/ledgers.ts';
import { merge, type Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Reuse } from './compare.ts';

/**
 * Part of the switch. Each kept reader moves over to its parent's new table, and whatever rested on rows that differ
 * becomes a gap: in the reader, and in every version of all below it. Outside prod, the tables that prod serves are
 * left alone. Gives whether anything became stale.
 */
export async function handOverReaders(tx: Transaction, { pairings, comparisons, situation }: Reuse): Promise<boolean> {
  const isProd = situation.outlook.environment === PROD;
  const seeds = new Map<string, Span[]>();
  const moves = pairings.flatMap((pairing) => {
    const { reader, parent, oldRelation } = pairing;
    if (!reader || (!isProd && ledgerOf(situation.ledgers, reader).guardian !== null)) return [];
    const { relation } = reader.version;
    const { differing, unproven } = verdictOn(pairing, reader, comparisons, situation);
    // Another environment may have built only a window of the parent, and leaves the rest to a later comparison.
    const stale = merge([...(seeds.get(relation) ?? []), ...differing, ...(isProd ? unproven : [])]);
    if (stale.length > 0) seeds.set(relation, stale);
    return isProd || unproven.length === 0 ? [{ relation, parent, oldRelation }] : [];
  });
  if (moves.length + seeds.size === 0) return false;

  const stale = seeds.size > 0 ? spreadStaleness(await readTableOutlines(tx, { isServedToo: isProd }), seeds) : seeds;
  const relations = [...new Set([...stale.keys(), ...moves.map(({ relation }) => relation)])];
  // Batches in flight commit first, and so are marked too.
  await lockLedgers(tx, relations);
  const entriesOf = new Map(
    Array.from(await readLedgersOf(tx, relations), ([relation, { entries }]) => [
      relation,
      markStale(entries, stale.get(relation) ?? []),
    ]),
  );
  for (const { relation, parent, oldRelation } of moves) {
    const moved = (entriesOf.get(relation) ?? []).map((entry) =>
      entry.inputs?.[parent.name] === oldRelation
        ? { ...entry, inputs: { ...entry.inputs, [parent.name]: parent.version.relation } }
        : entry,
    );
    entriesOf.set(relation, record([], moved));
  }
  await tx.run(...Array.from(entriesOf, ([relation, entries]) => saveEntries(relation, entries)));
  return stale.size > 0;
}
