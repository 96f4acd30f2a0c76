import type { Place } from '../errors.ts';
import { modelsIn, type Template } from '../sql/template.ts';
import type { Schedule } from '../time/schedule.ts';
import type { Check } from './check.ts';
import type { Contract, SourceContract } from './contract.ts';
import type { AssetCode, Code, SensorCode } from './code.ts';
import { isScd, type Kind } from './kind.ts';

export interface Column {
  readonly name: string;
  /** As PostgreSQL spells it, except in a definition, which has the user's spelling. */
  readonly type: string;
  /** Quoted. Present when it is not the type's default. */
  readonly collation?: string;
}

export interface Grant {
  readonly privilege: string;
  readonly role: string;
}

/** What cannot affect a model's rows. */
export interface Metadata {
  readonly owner?: string;
  readonly description?: string;
  readonly tags: readonly string[];
  readonly grains: readonly (readonly string[])[];
  readonly references: readonly (readonly string[])[];
  readonly columnDescriptions: readonly (readonly [column: string, text: string])[];
  readonly grants: readonly Grant[];
  readonly grantsLayer: 'virtual' | 'physical' | 'all';
  readonly indexes: readonly (readonly string[])[];
  readonly ignoredRules: readonly string[];
}

/** A model as its files define it: plain data, stored whole, and all that a worker needs to run it. */
export interface Definition extends Place {
  readonly name: string;
  readonly schema: string;
  readonly table: string;
  /** The file as written, for diffs. */
  readonly text: string;
  readonly kind: Kind;
  readonly schedule: Schedule;
  /** A seed has none, nor has an asset. */
  readonly query?: Template;
  /** The TypeScript that gives its rows. */
  readonly asset?: AssetCode;
  readonly sensors?: readonly SensorCode[];
  readonly preStatements: readonly Template[];
  readonly postStatements: readonly Template[];
  /** They run when its view has been switched. In them, the name of a model stands for its view. */
  readonly onVirtualUpdate?: readonly Template[];
  /** The files of the EMBEDDED models that its SQL holds, for diffs. */
  readonly embeds?: readonly Pick<Definition, 'name' | 'file' | 'text'>[];
  readonly settings: readonly (readonly [name: string, value: string])[];
  readonly declaredColumns?: readonly Column[];
  readonly contract?: Contract;
  /** Of the sources that it reads. */
  readonly sourceContracts?: readonly SourceContract[];
  readonly stamp?: string;
  readonly checks: readonly Check[];
  /** It stands for a standalone audit, and has neither data nor a public view. */
  readonly isAudit?: true;
  readonly metadata: Metadata;
  /** The line of each header key, for errors found later. */
  readonly lines: Readonly<Record<string, number>>;
  /** The models that its rows come from. */
  readonly parents: readonly string[];
  /** Its parents, and the models that only its checks read. */
  readonly dependencies: readonly string[];
  /** The tables it reads that are not models, each with its first mention. */
  readonly sources: readonly (Place & { readonly name: string })[];
  /** For each parent, the columns by which every read of it begins at the batch's start. */
  readonly boundByStart: Readonly<Record<string, readonly string[]>>;
}

export function placeOfKey({ file, line, lines }: Definition, key: string): Place {
  return { file, line: lines[key] ?? line };
}

/** Those of a model's columns that its query yields. A slowly changing dimension has two more. */
export function queryColumns({ kind }: Pick<Definition, 'kind'>, columns: readonly Column[]): readonly Column[] {
  return isScd(kind) ? columns.filter(({ name }) => name !== kind.validFrom && name !== kind.validTo) : columns;
}

export function readsItself({ name, query }: Definition): boolean {
  return query !== undefined && modelsIn(query).includes(name);
}

export function statementsOf({ preStatements, query, postStatements }: Definition): Template[] {
  return [...preStatements, ...(query ? [query] : []), ...postStatements];
}

/** The TypeScript of its asset, sensors and checks. */
export function codeFilesOf({ asset, checks, sensors = [] }: Definition): Code['texts'] {
  const codes = [asset ?? [], sensors, checks.flatMap(({ test }) => (test.type === 'code' ? test.code : []))].flat();
  return [...new Map(codes.flatMap(({ texts }) => texts).map((text) => [text.file, text])).values()];
}

export function isSameColumn(a: Column, b: Column | undefined): boolean {
  return a.name === b?.name && a.type === b.type && a.collation === b.collation;
}

export function areSameColumns(a: readonly Column[], b: readonly Column[]): boolean {
  return a.length === b.length && a.every((column, i) => isSameColumn(column, b[i]));
}
