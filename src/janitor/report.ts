// This enters Temporal's history: names and sizes only.

export interface Removed {
  readonly type: 'environment' | 'schema' | 'table' | 'view';
  readonly name: string;
  /** For a table or view. */
  readonly model?: string;
  /** For a table, with its indexes. */
  readonly bytes?: number;
}

/** Something whose time is up, and that stays all the same. */
export interface Kept extends Removed {
  /**
   * - `dependents`: something of the user's rests on it or lies in it.
   * - `history`: prod once served it, and it may hold the only copy of some rows.
   * - `busy`: a job or a transaction is using it, so a later pass tries again.
   * - `refused`: PostgreSQL did not let us drop it.
   */
  readonly cause: 'dependents' | 'history' | 'busy' | 'refused';
  readonly reason: string;
}

export interface Findings {
  readonly removed: readonly Removed[];
  readonly kept: readonly Kept[];
}

/** Rows of our own schema, by table. */
export type RecordCounts = Readonly<Record<string, number>>;

/** What the janitor did or, in a dry run, would do. */
export interface JanitorReport extends Findings {
  readonly bytesFreed: number;
  /** How many more were removed or kept than the lists have room for. */
  readonly unlisted: number;
  readonly records: RecordCounts;
}

/** Keeps a report well under Temporal's limit on a payload. */
const MOST_LISTED = 1000;

export function reportOf({ removed, kept }: Findings, most = MOST_LISTED): JanitorReport {
  return {
    removed: removed.slice(0, most),
    kept: kept.slice(0, most),
    unlisted: Math.max(0, removed.length - most) + Math.max(0, kept.length - most),
    bytesFreed: removed.reduce((sum, { bytes = 0 }) => sum + bytes, 0),
    records: {},
  };
}

export function together(...parts: readonly Findings[]): Findings {
  return { removed: parts.flatMap(({ removed }) => removed), kept: parts.flatMap(({ kept }) => kept) };
}
