import type { Reader, Row } from '../foreign/dialect.ts';
import type { IsoSpan } from '../plan/plan.ts';

export interface Sides<T> {
  readonly source: T;
  readonly target: T;
}

export const SIDES = ['source', 'target'] as const;
export type SideName = (typeof SIDES)[number];

export function bothSides<T>(make: (side: SideName) => T): Sides<T> {
  return { source: make('source'), target: make('target') };
}

/** One after the other. */
export async function awaitSides<T>(make: (side: SideName) => Promise<T>): Promise<Sides<T>> {
  return { source: await make('source'), target: await make('target') };
}

/** At the same time, if they are in different databases. */
export async function readSides<T>(
  tables: Sides<{ readonly reader: Reader }>,
  read: (side: SideName) => Promise<T>,
): Promise<Sides<T>> {
  if (tables.source.reader === tables.target.reader) return awaitSides(read);
  const { source, target } = bothSides(read);
  // Even if one fails, so that no query outlives its transaction.
  await Promise.allSettled([source, target]);
  return { source: await source, target: await target };
}

/** From the source to the target. */
export interface SchemaDiff {
  readonly added: readonly { readonly name: string; readonly type: string }[];
  readonly removed: readonly { readonly name: string; readonly type: string }[];
  /** With each side's type. */
  readonly retyped: readonly ({ readonly name: string } & Sides<string>)[];
  /** The common columns that are not in the same place among each other. */
  readonly reordered: readonly string[];
}

/** `matching`, `different` and a side's own rows add up to that side's count. */
export interface RowCounts extends Sides<number> {
  readonly matching: number;
  readonly different: number;
  readonly onlyInSource: number;
  readonly onlyInTarget: number;
  /** The keys that more than one row has, on either side. */
  readonly duplicateKeys: number;
}

/** Its values are in the order of the diff's `columns`. A side that lacks the row is null. */
export interface Sample extends Sides<Row | null> {
  readonly status: 'different' | 'onlyInSource' | 'onlyInTarget';
  readonly differing: readonly string[];
}

export interface ColumnFigures {
  readonly rows: number;
  readonly nulls: number;
  readonly distinct: number;
  readonly min: string | null;
  readonly max: string | null;
}

/** A side that lacks the column is null. */
export interface ColumnStats extends Sides<ColumnFigures | null> {
  readonly name: string;
  /** The target's counts less the source's, and whether the extremes differ. */
  readonly difference: (Omit<ColumnFigures, 'min' | 'max'> & Record<'min' | 'max', boolean>) | null;
}

export interface IntervalScope {
  readonly compared: readonly IsoSpan[];
  /** Left out, since only that side covers them. */
  readonly onlyInSource: readonly IsoSpan[];
  readonly onlyInTarget: readonly IsoSpan[];
  /** Absent for UTC. */
  readonly timeZone?: string;
}

export interface TableDiff {
  /** For two tables, their names as given. */
  readonly model: string;
  /** The columns and the compared rows are the same. */
  readonly equal: boolean;
  readonly schema: SchemaDiff;
  /** Empty when the rows are compared as multisets. */
  readonly grain: readonly string[];
  /** Null when none were read; `reason` says why. */
  readonly rows: RowCounts | null;
  readonly reason: string | null;
  /** The compared columns, the grain first, each with the number of pairs of rows that differ in it. */
  readonly columns: readonly { readonly name: string; readonly mismatches: number }[];
  readonly intervals?: IntervalScope;
  readonly samples?: readonly Sample[];
  readonly stats?: readonly ColumnStats[];
  /** Across databases: how many rows left them. */
  readonly fetchedRows?: number;
}

export interface DiffReport extends Sides<string> {
  readonly equal: boolean;
  readonly diffs: readonly TableDiff[];
  /** The models that only one side has. */
  readonly onlyInSource: readonly string[];
  readonly onlyInTarget: readonly string[];
}

export function unread(model: string, reason: string, equal = false): TableDiff {
  const schema = { added: [], removed: [], retyped: [], reordered: [] };
  return { model, equal, schema, grain: [], rows: null, reason, columns: [] };
}

export function reportOf(parts: Omit<DiffReport, 'equal'>): DiffReport {
  const { diffs, onlyInSource, onlyInTarget } = parts;
  return { equal: diffs.every(({ equal }) => equal) && onlyInSource.length + onlyInTarget.length === 0, ...parts };
}
