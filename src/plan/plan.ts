import type { Deployment } from '../model/environment.ts';
import type { Outlook } from './ledger.ts';

/** Types are as PostgreSQL spells them, with the collation if it is not the default. */
export type ColumnChange =
  | { readonly column: string; readonly change: 'added' | 'removed' | 'changed'; readonly type: string }
  | { readonly column: string; readonly change: 'retyped'; readonly type: string; readonly previousType: string };

export interface Change {
  readonly model: string;
  readonly change: 'added' | 'removed' | 'direct' | 'indirect' | 'metadata';
  readonly category: 'breaking' | 'non_breaking' | 'metadata' | null;
  readonly reasons: readonly string[];
  /** Empty for a model that is added or removed. A column counts as `changed` only where the rows stay the same. */
  readonly columns: readonly ColumnChange[];
  /** False when it is breaking only because nothing proves it harmless. */
  readonly isProven: boolean;
  /** A unified diff of the model's file, if its text changed. */
  readonly diff?: string;
}

/** Start and end in ISO form, the end excluded. */
export type IsoSpan = readonly [start: string, end: string];

export interface Backfill {
  readonly model: string;
  readonly intervals: readonly IsoSpan[];
  /** The table is replaced whole, whatever the intervals. */
  readonly isWhole: boolean;
  readonly intervalCount: number;
  /** Prod serves this table, so it is filled only once the plan is approved. */
  readonly afterApproval: boolean;
}

/** What a reviewer decides from. */
export interface PlanSummary {
  readonly environment: string;
  /** The environment that the changes are counted from: the target itself, once it exists. */
  readonly comparedWith: string | null;
  readonly executionTime: string;
  readonly changes: readonly Change[];
  readonly backfills: readonly Backfill[];
  /** The models whose existing rows go through new checks. */
  readonly audits: readonly string[];
  /** The models whose table or view has vanished, and is made again. */
  readonly repairs: readonly string[];
  /** The views that are made, switched or dropped. */
  readonly views: readonly string[];
  readonly warnings: readonly string[];
  /** Applying it would do nothing. */
  readonly isEmpty: boolean;
}

/** What apply stores and the workers carry out. */
export interface PlanTarget {
  readonly deployment: Omit<Deployment, 'id'>;
  /** The plan is superseded if its environment has moved on from this deployment. */
  readonly basedOn: string | null;
  readonly outlook: Outlook;
  /** The models whose remaining gaps are filled after the switch. Without it, all. */
  readonly refresh?: readonly string[];
}
