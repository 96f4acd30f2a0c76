import type { ColumnPath } from '../sql/lineage/analysis.ts';
import type { Path } from '../sql/lineage/calls.ts';
import { modelsIn, timeMacrosIn } from '../sql/template.ts';
import type { Categorization } from './categorization.ts';
import { templatesOfTest, type Check, type Column, type Definition } from './definition.ts';
import type { Fingerprint } from './fingerprint.ts';
import { hashOf } from './hash.ts';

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

/** A definition made concrete: its columns, its hashes, and the relations that it writes and reads. */
export interface Version extends Shape {
  readonly definitionId: string;
  readonly surroundings: Surroundings;
  readonly fingerprint: Fingerprint;
  readonly categorization?: Categorization;
  /** For each parent, the columns that can affect this model's data. */
  readonly reads: Readonly<Record<string, readonly string[]>>;
  readonly lineage: Lineage;
  /** The start of its first interval. */
  readonly start: number;
  readonly relation: string;
  /** The relation of each dependency. */
  readonly inputs: Readonly<Record<string, string>>;
}

export interface Model {
  readonly name: string;
  readonly definition: Definition;
  readonly version: Version;
}

export function isView({ definition }: Model): boolean {
  return definition.kind.name === 'VIEW';
}

/** Filled interval by interval, where the other kinds are replaced whole. */
export function isPartitioned({ definition }: Model): boolean {
  return definition.kind.name === 'INCREMENTAL_BY_TIME_RANGE';
}

export function usesExecutionTime({ definition: { query } }: Model): boolean {
  return query !== undefined && timeMacrosIn(query).length > 0;
}

/** A view has work of its own only if it has checks to run or an execution time to move. */
export function hasLedger(model: Model): boolean {
  return !isView(model) || model.definition.checks.length > 0 || usesExecutionTime(model);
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
