import type { Template } from '../sql/template.ts';

export interface CsvSettings {
  readonly delimiter?: string;
  readonly quote: string;
  readonly escape: string;
  readonly skipInitialSpace: boolean;
  readonly lineTerminator?: string;
  readonly encoding: string;
  /** Besides the empty field. A rule without a column holds for all. */
  readonly nullValues: readonly { readonly column?: string; readonly value: string }[];
}

export interface SeedKind {
  readonly name: 'SEED';
  /** Relative to the project. */
  readonly path: string;
  /** Of the file's bytes. */
  readonly digest: string;
  readonly csv: CsvSettings;
}

/** What a forward-only change of the columns does. `ignore` leaves the columns that readers see as they are. */
export type ChangePolicy = 'error' | 'warn' | 'allow' | 'ignore';

/** The settings of the kinds that are filled interval by interval. None of them affects a hash. */
export interface Increments {
  readonly batchSize?: number;
  /** How many done intervals are done again before each new one. */
  readonly lookback?: number;
  readonly disablesRestatement?: boolean;
  readonly isForwardOnly?: boolean;
  readonly onDestructiveChange?: ChangePolicy;
  readonly onAdditiveChange?: ChangePolicy;
  /** Without a number of intervals, all of them. */
  readonly autoRestatement?: { readonly cron: string; readonly intervals?: number };
}

export interface TimeRangeKind extends Increments {
  readonly name: 'INCREMENTAL_BY_TIME_RANGE';
  readonly timeColumn: string;
  /** For a text or integer time column. */
  readonly timeFormat: string;
}

export interface UniqueKeyKind extends Increments {
  readonly name: 'INCREMENTAL_BY_UNIQUE_KEY';
  /** Expressions over the model's columns. */
  readonly keys: readonly Template[];
  readonly whenMatched?: Template;
  readonly mergeFilter?: Template;
  /** A match computes from what the row has, so an interval that is merged again counts twice. */
  readonly addsUp?: true;
}

export interface PartitionKind extends Increments {
  readonly name: 'INCREMENTAL_BY_PARTITION';
  readonly keys: readonly Template[];
}

export interface AppendKind extends Increments {
  readonly name: 'INCREMENTAL_UNMANAGED';
}

export interface ScdKind extends Increments {
  readonly name: 'SCD_TYPE_2_BY_TIME' | 'SCD_TYPE_2_BY_COLUMN';
  readonly keys: readonly Template[];
  readonly validFrom: string;
  readonly validTo: string;
  readonly timeType: string;
  readonly invalidatesHardDeletes: boolean;
  /** The column that dates a change. Without it, the execution time does. */
  readonly updatedAt?: string;
  /** By column: the expressions whose change makes a new version. Without them, every column. */
  readonly tracked?: readonly Template[];
  /** A key's first version begins at its own time rather than in 1970. */
  readonly datesFirstVersion: boolean;
}

/** Each batch builds on what the earlier ones left, which the sources may no longer have. */
export type StatefulKind = UniqueKeyKind | PartitionKind | AppendKind | ScdKind;

export type IncrementalKind = TimeRangeKind | StatefulKind;

export type Kind = { readonly name: 'VIEW' } | { readonly name: 'FULL' } | SeedKind | IncrementalKind;

export function isIncremental(kind: Kind): kind is IncrementalKind {
  return kind.name.startsWith('INCREMENTAL_') || isScd(kind);
}

export function isStateful(kind: Kind): kind is StatefulKind {
  return isIncremental(kind) && kind.name !== 'INCREMENTAL_BY_TIME_RANGE';
}

export function isScd(kind: Kind): kind is ScdKind {
  return kind.name.startsWith('SCD_');
}

/** Empty for a kind that is replaced whole. */
export function incrementsOf(kind: Kind | undefined): Increments {
  return kind && isIncremental(kind) ? kind : {};
}

/** Whether writing an interval again would count its rows twice. */
export function countsRepeats(kind: Kind): boolean {
  return kind.name === 'INCREMENTAL_UNMANAGED' || (kind.name === 'INCREMENTAL_BY_UNIQUE_KEY' && kind.addsUp === true);
}

/** What a batch's rows are matched with the table's by. */
export function keysOf(kind: Kind): readonly Template[] {
  return 'keys' in kind ? kind.keys : [];
}
