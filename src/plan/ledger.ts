import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { merge, subtract, type Span } from '../time/span.ts';
import { windowIn, type Window } from '../time/window.ts';
import { UTC } from '../time/zone.ts';

/** Intervals of one table that are done. A table that is replaced whole has one entry, which begins at DAWN. */
export interface Entry extends Span {
  /** The ids of the checks that these rows went through. */
  readonly checks: readonly string[];
  /** The tables of each feeder that the rows came from, or have been found to agree with. */
  readonly inputs?: Readonly<Record<string, readonly string[]>>;
  /** For a model that is not filled by interval: the revision of each table beneath it, by relation. */
  readonly seen?: Readonly<Record<string, number>>;
  /** The rows are still served, but a parent has changed under them. */
  readonly isStale?: true;
  /** Of a table that carries state: so stale that it is emptied before it is filled again. */
  readonly isVoid?: true;
  /** Stale, and being written by the load with this token. */
  readonly loading?: string;
  /** Copied from the table of an earlier version, whose logic a restatement must not replace. */
  readonly isInherited?: true;
  /** The beginning of an interval that has not ended. It never counts as done. */
  readonly isPartial?: true;
  /** This environment marked it done without computing it, or computed it from intervals so marked. */
  readonly assumedIn?: string;
  /** Computed while a parent lacked its history before this time: the job's start, read in UTC. */
  readonly partialFrom?: number;
  /** Computed, by this environment, before the interval had ended. */
  readonly earlyIn?: string;
}

export interface Ledger {
  /** Sorted, and never overlapping. */
  readonly entries: readonly Entry[];
  /** While prod serves the table, the id of the only writer that may fill it. */
  readonly guardian: string | null;
  /** Counts the batches that changed its rows. */
  readonly revision: number;
  /** The id of the writer whose batch failed, if the last one did. */
  readonly failedAs: string | null;
  /** While prod serves it as a closed era, where that ends. */
  readonly closedAt?: number | null;
  /** For a table that continues another, that one's revision when it was copied. */
  readonly copiedRevision?: number | null;
  /** Prod serves it or once did, so it may hold the only copy of some history. */
  readonly wasServed?: boolean;
}

/** By relation. */
export type Ledgers = ReadonlyMap<string, Ledger>;

export const EMPTY_LEDGER: Ledger = { entries: [], guardian: null, revision: 0, failedAs: null };

export function ledgerOf(ledgers: Ledgers, { version }: Model): Ledger {
  return ledgers.get(version.relation) ?? EMPTY_LEDGER;
}

export interface Situation {
  readonly graph: Graph;
  readonly ledgers: Ledgers;
  readonly outlook: Outlook;
  /** By model, the time up to which its sensors say that its source is ready. */
  readonly holds?: ReadonlyMap<string, number>;
}

/** How a plan or run sees time. It is fixed when the job is made, so that every retry agrees. */
export interface Outlook extends Window {
  readonly environment: string;
  /** The execution time was set in the future. */
  readonly isAhead: boolean;
  readonly ignoreCron: boolean;
  /** Each model's start moves back until it has this many intervals. */
  readonly minIntervals?: number;
}

/** Whether a job may count these intervals as done, rather than compute them again. */
export function isTrusted(entry: Entry, outlook: Outlook): boolean {
  const { isAhead, environment } = outlook;
  const { isStale, assumedIn = PROD, partialFrom, earlyIn } = entry;
  if (isStale || (assumedIn !== PROD && assumedIn !== environment)) return false;
  if (partialFrom !== undefined && (windowIn(outlook, UTC).start ?? -Infinity) < partialFrom) return false;
  return earlyIn === undefined || (isAhead && (environment !== PROD || earlyIn === PROD));
}

export function coverage({ entries }: Pick<Ledger, 'entries'>, outlook: Outlook): Span[] {
  return merge(entries.filter((entry) => isTrusted(entry, outlook) && !entry.isPartial));
}

/** Puts new entries in place of what they overlap. Like neighbours join, so a ledger stays a few entries long. */
export function record(entries: readonly Entry[], added: readonly Entry[]): Entry[] {
  const joined: Entry[] = [];
  for (const entry of [...subtract(entries, merge(added)), ...added].sort((a, b) => a.start - b.start)) {
    if (entry.start >= entry.end) continue;
    const last = joined.at(-1);
    if (last?.end === entry.start && traitsOf(last) === traitsOf(entry))
      joined[joined.length - 1] = { ...last, end: entry.end };
    else joined.push(entry);
  }
  return joined;
}

function traitsOf({ checks, inputs = {}, ...entry }: Entry): string {
  const { isStale, isVoid, isInherited, isPartial, assumedIn, partialFrom, earlyIn, loading } = entry;
  const marks = [isStale, isVoid, loading, isInherited, isPartial, assumedIn, partialFrom, earlyIn];
  return JSON.stringify([checks, Object.entries(inputs).sort(), marks]);
}
