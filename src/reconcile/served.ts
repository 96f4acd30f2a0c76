// Reconciles rows that are already published, outside any batch.
import { setTimeout as sleep } from 'node:timers/promises';
import { readSnapshot } from '../foreign/connect.ts';
import type { Check } from '../model/check.ts';
import { isPartitioned, type Model } from '../model/model.ts';
import { ledgerOf, type Situation } from '../plan/ledger.ts';
import type { CheckResult } from '../quality/result.ts';
import { DAWN, intersect, merge, type Span } from '../time/span.ts';
import type { Database } from '../warehouse/database.ts';
import { setZone } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { measureSubject, narrowed, type Subject } from './subject.ts';

export interface Share {
  readonly table: Model;
  /** Absent for a model that is replaced whole. */
  readonly spans?: Span[];
}

/** The tables behind a model, each with the time that it serves and has computed. */
export function sharesOf(model: Model, { graph, ledgers }: Pick<Situation, 'graph' | 'ledgers'>): Share[] {
  if (!isPartitioned(model)) return [{ table: model }];
  return graph.eras(model).map(({ table, start, end }, i) => {
    const done = ledgerOf(ledgers, table).entries.filter((entry) => !entry.isPartial && entry.assumedIn === undefined);
    return { table, spans: intersect(merge(done), [{ start: i === 0 ? DAWN : start, end }]) };
  });
}

export function inSnapshot<T>(database: Database, { model }: Subject, work: (tx: Transaction) => Promise<T>) {
  return readSnapshot(database, async (tx) => {
    await tx.run(setZone(model.definition.schedule.zone));
    return work(tx);
  });
}

export interface Patience {
  readonly seconds: number;
  readonly signal?: AbortSignal;
}

/** A load that is under way looks like a break. So one counts only if it is still there on a later snapshot. */
export async function compareTwice(
  database: Database,
  subject: Subject,
  { label: audit, blocking }: Pick<Check, 'label' | 'blocking'>,
  { seconds, signal }: Patience,
): Promise<CheckResult[]> {
  const measure = (part: Subject) => inSnapshot(database, part, (tx) => measureSubject(tx, part));
  let found = await measure(subject);
  const suspects = new Set(found.filter(({ isBreach }) => isBreach).map(({ span }) => span?.start));
  if (suspects.size > 0) {
    await sleep(seconds * 1000, undefined, { signal });
    const intervals = subject.intervals?.filter(({ start }) => suspects.has(start));
    found = [
      ...found.filter(({ span }) => !suspects.has(span?.start)),
      ...(await measure(narrowed(subject, intervals))),
    ];
  }
  return found
    .sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0))
    .map(({ isBreach, ...figures }) => {
      const status = !isBreach ? 'passed' : blocking ? 'failed' : 'warned';
      return { model: subject.model.name, audit, status, ...figures };
    });
}
