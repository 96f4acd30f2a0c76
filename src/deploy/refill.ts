import { PROD } from '../model/environment.ts';
import { ledgerOf, record, type Situation } from '../plan/ledger.ts';
import { verdictOn } from '../plan/reuse.ts';
import { markStale, spreadStaleness, type Restatement, type Upset } from '../plan/staleness.ts';
import { inputsOf } from '../plan/work.ts';
import { sql } from '../sql/text.ts';
import { lockLedgers, readLedgersOf, readTableOutlines, relationsOf, saveEntries } from '../state/ledgers.ts';
import { lockTopic } from '../state/schema.ts';
import { merge, type Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Reuse } from './compare.ts';
import { RELATIONS_LOCK } from './create-relations.ts';

/**
 * Turns what an upset reaches into gaps, and gives whether it reached anything. Prod reaches every version of every
 * model, so that no later promotion or revert brings back what was corrected. Others reach only their own tables, and
 * of those only the ones that prod does not serve.
 */
export async function recordUpset(
  tx: Transaction,
  upset: Upset,
  { graph }: Situation,
  isForProd: boolean,
): Promise<boolean> {
  if (!upset.restatement && !upset.refills?.size) return false;
  await tx.run(sql`SET LOCAL lock_timeout = '3s'`);
  // No table may appear, and be filled from stale rows, between the list and the marks.
  await lockTopic(tx, RELATIONS_LOCK);
  const tables = await readTableOutlines(tx);
  const spread = spreadStaleness(tables, upset, graph);
  const own = new Set(relationsOf(graph.nodes));
  const mayMark = (relation: string, guardian: string | null) => isForProd || (own.has(relation) && guardian === null);
  const markable = async (relations: readonly string[]) =>
    [...(await readLedgersOf(tx, relations))].filter(([relation, { guardian }]) => mayMark(relation, guardian));

  // Batches in flight commit first, and so are marked too.
  const locked = (await markable([...spread.stale.keys()])).map(([relation]) => relation);
  await lockLedgers(tx, locked);
  const ledgers = new Map(await markable(locked));
  await tx.run(
    ...tables.flatMap((table) => {
      const ledger = ledgers.get(table.relation);
      return ledger ? [saveEntries(table.relation, markStale(ledger.entries, table, spread))] : [];
    }),
  );
  return ledgers.size > 0;
}

/**
 * Part of the switch. Each kept reader moves over to its parent's new table. Whatever rested on rows that differ, and
 * whatever the plan restates, becomes a gap. Gives whether anything did.
 */
export async function handOver(
  tx: Transaction,
  { pairings, comparisons, situation }: Reuse,
  restatement?: Restatement,
): Promise<boolean> {
  const isProd = situation.outlook.environment === PROD;
  const refills = new Map<string, Span[]>();
  const moves = pairings.flatMap((pairing) => {
    const { reader, parent, oldRelation } = pairing;
    if (!reader || (!isProd && ledgerOf(situation.ledgers, reader).guardian !== null)) return [];
    const { relation } = reader.version;
    const { differing, unproven } = verdictOn(pairing, reader, comparisons, situation);
    const tables = inputsOf(reader, situation.graph)[parent.name] ?? [];
    // Another environment may have built only a window of the parent, and leaves the rest to a later comparison.
    const stale = merge([...(refills.get(relation) ?? []), ...differing, ...(isProd ? unproven : [])]);
    if (stale.length > 0) refills.set(relation, stale);
    return isProd || unproven.length === 0 ? [{ relation, name: parent.name, tables, oldRelation }] : [];
  });
  const isStale = await recordUpset(tx, { refills, restatement }, situation, isProd);
  if (moves.length === 0) return isStale;

  const relations = moves.map(({ relation }) => relation);
  await lockLedgers(tx, relations);
  const entriesOf = new Map(
    Array.from(await readLedgersOf(tx, relations), ([relation, { entries }]) => [relation, entries]),
  );
  for (const { relation, name, tables, oldRelation } of moves) {
    const moved = (entriesOf.get(relation) ?? []).map((entry) => {
      const recorded = entry.inputs?.[name] ?? [];
      const others = recorded.filter((table) => table !== oldRelation && !tables.includes(table));
      return recorded.includes(oldRelation)
        ? { ...entry, inputs: { ...entry.inputs, [name]: [...others, ...tables] } }
        : entry;
    });
    entriesOf.set(relation, record([], moved));
  }
  await tx.run(...Array.from(entriesOf, ([relation, entries]) => saveEntries(relation, entries)));
  return isStale;
}
