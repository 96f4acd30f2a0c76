import { TidemarkError } from '../errors.ts';
import { groupBy } from '../groups.ts';
import { carriesState, isTimeRange } from '../model/model.ts';
import { toIsoSpans } from '../plan/build-plan.ts';
import {
  findPairings,
  spansToCompare,
  verdictOn,
  type Comparison,
  type Comparisons,
  type Pairing,
} from '../plan/reuse.ts';
import type { Situation } from '../plan/ledger.ts';
import { readComparisons, saveComparisons, type Difference } from '../state/comparisons.ts';
import { readLedgersOf } from '../state/ledgers.ts';
import { describeSpan } from '../time/instant.ts';
import { merge } from '../time/span.ts';
import { unlessUtc } from '../time/zone.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import { compareTables } from '../warehouse/checksums.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { listSome } from '../words.ts';
import { readSituation } from './agenda.ts';
import type { Job, Workplace } from './store.ts';

export interface Reuse {
  readonly pairings: readonly Pairing[];
  readonly comparisons: Comparisons;
  /** With the ledgers of the old tables too. */
  readonly situation: Situation;
}

export async function readReuse(tx: Transaction, job: Job, situation: Situation): Promise<Reuse> {
  const pairings = findPairings(situation, job);
  if (pairings.length === 0) return { pairings, comparisons: {}, situation };
  const old = await readLedgersOf(
    tx,
    pairings.map(({ oldRelation }) => oldRelation),
    await readOwnRelations(tx),
  );
  return {
    pairings,
    comparisons: await readComparisons(tx, job.id),
    situation: { ...situation, ledgers: new Map([...situation.ledgers, ...old]) },
  };
}

export function hasComparisonsLeft({ pairings, comparisons, situation }: Reuse): boolean {
  return pairings.some((pairing) => spansToCompare(pairing, comparisons, situation).length > 0);
}

/** Compares each rebuilt table with the one that its kept readers were computed from, and records what differs. */
export async function compareRebuilt({ database, store, job }: Workplace): Promise<void> {
  const { graph } = await store.deployments.get(job.id);
  const reuse = await database.read(async (tx) => readReuse(tx, job, await readSituation(tx, job, graph)));
  const comparisons = { ...reuse.comparisons };

  for (const group of groupBy(
    reuse.pairings,
    ({ oldRelation, parent }) => `${oldRelation} ${parent.version.relation}`,
  ).values()) {
    const sets = [...new Map(group.map((pairing) => [pairing.key, pairing])).values()];
    const [{ parent, oldRelation }] = group;
    for (const span of merge(sets.flatMap((pairing) => spansToCompare(pairing, comparisons, reuse.situation)))) {
      const results = await database.read((tx) =>
        compareTables(
          tx,
          parent,
          oldRelation,
          span,
          sets.map(({ columns }) => columns),
        ),
      );
      sets.forEach(({ key }, i) => (comparisons[key] = joined(comparisons[key], results[i])));
    }
  }
  const compared = { ...reuse, comparisons };
  refusePurges(compared);
  await database.transaction((tx) => saveComparisons(tx, job.id, comparisons, differencesIn(compared)));
}

function joined(...parts: (Comparison | undefined)[]): Comparison {
  const all = (field: keyof Comparison) => merge(parts.flatMap((part) => part?.[field] ?? []));
  return { compared: all('compared'), differing: all('differing'), emptied: all('emptied') };
}

function refusePurges({ pairings, comparisons }: Reuse): void {
  const purged = pairings.flatMap(({ key, parent, reader }) => {
    const emptied = reader ? [] : (comparisons[key]?.emptied ?? []);
    const spans = emptied.map((span) => describeSpan(span, parent.definition.schedule.zone));
    return emptied.length > 0
      ? [
          carriesState(parent)
            ? `${parent.name} came out without keys that prod has.`
            : `${parent.name} came out empty for ${listSome(spans, 3)}, where prod has rows.`,
        ]
      : [];
  });
  if (purged.length === 0) return;
  throw new TidemarkError(
    [
      'This change is destructive: the source no longer has history that a rebuild needs.',
      ...purged,
      'Plan the change with --forward-only, which keeps the history as it is, or restore the source. To give those rows up, name the model with --allow-destructive-model.',
    ].join('\n  '),
  );
}

function differencesIn({ pairings, comparisons, situation }: Reuse): Difference[] {
  const differing = pairings.filter(({ key, reader }) => reader && comparisons[key]?.differing.length);
  return Array.from(groupBy(differing, ({ parent }) => parent.name).values(), (group) => {
    const [{ parent }] = group;
    const refilled = group.flatMap((pairing) => {
      const { reader } = pairing;
      return reader && verdictOn(pairing, reader, comparisons, situation).differing.length > 0 ? [reader.name] : [];
    });
    const spans = isTimeRange(parent) ? merge(group.flatMap(({ key }) => comparisons[key]?.differing ?? [])) : [];
    const timeZone = unlessUtc(parent.definition.schedule.zone);
    return { model: parent.name, intervals: toIsoSpans(spans), timeZone, refills: [...new Set(refilled)] };
  });
}
