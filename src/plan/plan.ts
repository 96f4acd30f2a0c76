import type { Finding } from '../lint/lint.ts';
import type { Deployment } from '../model/environment.ts';
import type { Outlook } from './ledger.ts';
import type { Scope } from './scope.ts';

/** Types are as PostgreSQL spells them, with the collation if it is not the default. */
export type ColumnChange =
  | { readonly column: string; readonly change: 'added' | 'removed' | 'changed'; readonly type: string }
  | { readonly column: string; readonly change: 'retyped'; readonly type: string; readonly previousType: string };

/** What a forward-only change does to the columns. */
export type SchemaClass = 'destructive' | 'additive' | 'logic_only';

export interface Change {
  readonly model: string;
  readonly change: 'added' | 'removed' | 'direct' | 'indirect' | 'metadata';
  readonly category: 'breaking' | 'non_breaking' | 'forward_only' | 'metadata' | null;
  /** For a forward-only change of a model that keeps history. */
  readonly schemaClass?: SchemaClass;
  /** For a new era, where it begins. Unless it was given, a promotion to prod moves it to the end of prod's coverage. */
  readonly effectiveFrom?: string;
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

export interface Estimate {
  readonly batches: number;
  readonly rows: number;
  readonly seconds: number;
  /** The model's past batches, or PostgreSQL's planner. */
  readonly basis: 'history' | 'planner';
}

export interface Hazard {
  readonly name:
    | 'removes-model'
    | 'breaks-contract'
    | 'loosens-sla'
    | 'drops-column'
    | 'retypes-column'
    | 'recomputes-history'
    | 'drops-history'
    | 'reprocesses-history'
    | 'destructive-change'
    | 'additive-change'
    | 'keeps-state'
    | 'manual-category'
    | 'ungated-view'
    | 'unchecked-query'
    | 'not-computed';
  readonly model: string;
  readonly message: string;
}

export interface Backfill {
  readonly model: string;
  readonly intervals: readonly IsoSpan[];
  /** The zone of the model's intervals. Absent for UTC. */
  readonly timeZone?: string;
  /** The table is replaced whole, whatever the intervals. */
  readonly isWhole: boolean;
  readonly intervalCount: number;
  /** For a closed era, or an old version that one reads, the name under which its work shows. */
  readonly retiredAs?: string;
  /** The table begins as a copy of the one that is served. */
  readonly isCopy?: boolean;
  /** Prod serves this table, so it is filled only once the plan is approved. */
  readonly afterApproval: boolean;
  /** False under an empty backfill, which only marks the intervals as done. */
  readonly isComputed: boolean;
  /** Absent when there is nothing to go by. */
  readonly estimate?: Estimate;
}

/** What a reviewer decides from. */
export interface PlanSummary {
  readonly environment: string;
  /** The environment that the changes are counted from: the target itself, once it exists. */
  readonly comparedWith: string | null;
  readonly executionTime: string;
  /** The models and sources that are restated. The backfills show how far that reaches. */
  readonly restates: readonly string[];
  readonly changes: readonly Change[];
  /** The tables below a change that are kept. */
  readonly spared: readonly string[];
  readonly backfills: readonly Backfill[];
  /** The models whose existing rows go through new checks. */
  readonly audits: readonly string[];
  /** The models whose table or view has vanished, and is made again. */
  readonly repairs: readonly string[];
  /** The views that are made, switched or dropped. */
  readonly views: readonly string[];
  readonly hazards: readonly Hazard[];
  /** The linter's warnings about the models that were edited. */
  readonly lint: readonly Finding[];
  readonly warnings: readonly string[];
  /** Applying it would do nothing. */
  readonly isEmpty: boolean;
}

/** What apply stores and the workers carry out. */
export interface PlanTarget extends Scope {
  readonly deployment: Omit<Deployment, 'id'>;
  /** The plan is superseded if its environment has moved on from this deployment. */
  readonly basedOn: string | null;
  readonly outlook: Outlook;
}
