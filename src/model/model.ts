import type { ColumnPath } from '../sql/lineage/analysis.ts';
import type { Path } from '../sql/lineage/calls.ts';
import { modelsIn, timeMacrosIn } from '../sql/template.ts';
import type { Schedule } from '../time/schedule.ts';
import type { Categorization } from './categorization.ts';
import { templatesOfTest, type Check } from './check.ts';
import { readsItself, type Column, type Definition } from './definition.ts';
import type { Fingerprint } from './fingerprint.ts';
import { hashOf } from './hash.ts';
import { isIncremental, isScd, isStateful } from './kind.ts';

/** What a definition's meaning rests on outside the project. */
export interface Surroundings {
  /** The columns of each source that it reads. */
  readonly sources: readonly (readonly [name: string, columns: readonly Column[]])[];
  /** The routines that it calls, kept so that they can be looked up again without parsing. */
  readonly calls: readonly Path[];
  /** Those of them that users defined, each with a digest that covers what it calls in turn. */
  readonly functions: readonly (readonly [name: string, digest: string])[];
}

export interface SeedValues {
  readonly rowCount: number;
  /** For each column, a hash of its values in the file's order. */
  readonly columns: readonly string[];
}

/** What PostgreSQL, or a seed's file, says that a definition yields. */
export interface Shape {
  readonly columns: readonly Column[];
  /** The hash under which a seed's rows are stored. */
  readonly seedRows?: string;
  readonly seedValues?: SeedValues;
  /** The hash of the file and the settings that those came from. */
  readonly seedSource?: string;
  /** Its query could not be compiled without running its pre-statements. */
  readonly isUnchecked?: true;
}

/** The columns of parents and sources that a model rests on. The numbers are positions in `inputs`. */
export interface Lineage {
  readonly inputs: readonly ColumnPath[];
  /** Those that decide which rows there are, and so affect every column. */
  readonly rows: readonly number[];
  /** For each column in order, those that its value is computed from. */
  readonly columns: readonly (readonly number[])[];
  /** False when something was counted among the rows for want of proof that it does not affect them. */
  readonly isExact: boolean;
}

/** The table that serves a model from a time on, until the next era begins. */
export interface Era {
  readonly relation: string;
  readonly from: number;
}

/** How a version came by a forward-only change. */
export interface Forward {
  /** Without it, the boundary is the end of prod's coverage when the plan is promoted. */
  readonly effectiveFrom?: number;
  /** The parents whose forward-only change reaches this model, and whose boundary it takes. */
  readonly follows: readonly string[];
  readonly boundary?: number;
}

/** A definition made concrete: its columns, its hashes, and the relations that it writes and reads. */
export interface Version extends Shape {
  readonly definitionId: string;
  readonly surroundings: Surroundings;
  readonly fingerprint: Fingerprint;
  /** The number of the algorithm that gave those hashes. Absent if some were taken over from another's. */
  readonly algorithm?: number;
  readonly categorization?: Categorization;
  /** For each parent, the columns that can affect this model's data. */
  readonly reads: Readonly<Record<string, readonly string[]>>;
  readonly lineage: Lineage;
  /** The start of its first interval. */
  readonly start: number;
  readonly relation: string;
  /** The relation of each dependency. */
  readonly inputs: Readonly<Record<string, string>>;
  /** With these, its relation is a view over their tables, which do the work. The last one is open. */
  readonly eras?: readonly Era[];
  /** For what works behind such a view: the open era, or a closed one and the ancestors that it was made with. */
  readonly role?: 'open' | 'retired';
  /** A retired table is filled no further than this. */
  readonly until?: number;
  readonly forward?: Forward;
  /** Stands for the boundaries of its ancestors' eras, which its rows depend on and its hashes leave out. */
  readonly epoch?: string;
  /** Its table begins as a copy of another, and has these columns, which hold the values of both without loss. */
  readonly continues?: { readonly relation: string; readonly columns: readonly Column[] };
}

export interface Model {
  readonly name: string;
  readonly definition: Definition;
  readonly version: Version;
}

/** Names a model's work in a job. Only a retired table's is not the model's own name. */
export function nodeId({ name, version }: Model): string {
  return version.role === 'retired' ? `${name}@${version.relation.slice(-8)}` : name;
}

/** The view over a model's eras. */
export function isRouter({ version }: Model): boolean {
  return version.eras !== undefined;
}

export function isView(model: Model): boolean {
  return model.definition.kind.name === 'VIEW' || isRouter(model);
}

/** Filled interval by interval, where the other kinds are replaced whole. */
export function isPartitioned({ definition }: Model): boolean {
  return isIncremental(definition.kind);
}

export function isTimeRange({ definition }: Model): boolean {
  return definition.kind.name === 'INCREMENTAL_BY_TIME_RANGE';
}

export function carriesState({ definition }: Model): boolean {
  return isStateful(definition.kind);
}

/**
 * How done intervals can be done again: each alone, only with all that follow, or not at all, since their rows would
 * count twice or lose their dates.
 */
export type Replay = 'alone' | 'onward' | 'never';

export function replayOf({ definition }: Model): Replay {
  const { kind } = definition;
  if (!isStateful(kind)) return readsItself(definition) ? 'onward' : 'alone';
  const adds = kind.name === 'INCREMENTAL_UNMANAGED' || ('whenMatched' in kind && kind.whenMatched !== undefined);
  return adds || isScd(kind) || readsItself(definition) ? 'never' : 'onward';
}

/** The schedule, with the end that retirement sets. */
export function scheduleOf({ definition: { schedule }, version: { until } }: Model): Schedule {
  return until === undefined ? schedule : { ...schedule, end: Math.min(until, schedule.end ?? until) };
}

/** Its source may be gone for good, which matters only if a closed era has to be computed again. */
export function isExpendable(model: Model): boolean {
  return isView(model) && model.version.role === 'retired';
}

export function storedColumns({ version }: Model): readonly Column[] {
  return version.continues?.columns ?? version.columns;
}

export function usesExecutionTime({ definition: { query } }: Model): boolean {
  return query !== undefined && timeMacrosIn(query).length > 0;
}

/** A view has work of its own only if it has checks to run or an execution time to move. */
export function hasLedger(model: Model): boolean {
  if (!isView(model)) return true;
  const isChecked = model.definition.checks.length > 0 && model.version.role !== 'retired';
  return !isRouter(model) && (isChecked || usesExecutionTime(model));
}

/** How the ledger knows a check. One that reads another model is new when that model's relation is. */
export function checkId({ version }: Model, { digest, test }: Check): string {
  const read = templatesOfTest(test)
    .flatMap(modelsIn)
    .flatMap((name) => version.inputs[name] ?? []);
  return (read.length > 0 ? hashOf(digest, read) : digest).slice(0, 12);
}

export function checkIds(model: Model): string[] {
  return [...new Set(model.definition.checks.map((check) => checkId(model, check)))].sort();
}
