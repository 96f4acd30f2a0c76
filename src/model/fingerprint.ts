import type { Node } from 'libpg-query';
import { referenceName } from '../sql/bind.ts';
import { Analysis, type ColumnPath, type Input } from '../sql/lineage/analysis.ts';
import { namesInText, type Path } from '../sql/lineage/calls.ts';
import { findField, wholeRow } from '../sql/lineage/fields.ts';
import type { Routines } from '../sql/lineage/routines.ts';
import { derive, type Field, type Term } from '../sql/lineage/term.ts';
import { displayName, foldIdentifier, splitName } from '../sql/names.ts';
import { parseStatement } from '../sql/parse.ts';
import { findTableReferences } from '../sql/references.ts';
import { modelsIn, timeMacrosIn, type Template } from '../sql/template.ts';
import { tokenize } from '../sql/tokens.ts';
import { canonicalTree, typeOf, type NodeType } from '../sql/tree.ts';
import { unlessUtc } from '../time/zone.ts';
import { sievesOf, templatesIn, templatesOfTest } from './check.ts';
import { queryColumns, readsItself, type Column, type Definition } from './definition.ts';
import { hashOf } from './hash.ts';
import { isIncremental, isScd, keysOf, type Kind } from './kind.ts';
import type { Lineage, Model, Shape, Surroundings, Version } from './model.ts';

/** Goes up whenever a definition would get other hashes than before, be it by this code or by the parser. */
export const HASH_ALGORITHM = 1;

export interface Fingerprint {
  /** The definition alone, without its metadata, parents or sources. */
  readonly own: string;
  /** Everything that is not proven to affect one column only. */
  readonly rows: string;
  /** For each column in order: the rows, and its name, type and expression. */
  readonly columns: readonly string[];
  /** The rows and the columns. Models that agree on it share a table. */
  readonly data: string;
}

export function statementDigest(template: Template): string {
  return hashOf(canonicalTree(parseStatement(template)), timeMacrosIn(template));
}

/** Of SQL that is no whole statement, whatever its layout and the case of its words. */
export function fragmentDigest(template: Template): string {
  const words = tokenize(template).map(({ type, text }) => (type === 'word' ? foldIdentifier(text) : text));
  return hashOf(words, timeMacrosIn(template));
}

function mergeTraits(kind: Kind): unknown {
  if (isScd(kind)) {
    const { validFrom, validTo, timeType, invalidatesHardDeletes, updatedAt, tracked, datesFirstVersion } = kind;
    return [
      validFrom,
      validTo,
      timeType,
      invalidatesHardDeletes,
      updatedAt,
      tracked?.map(fragmentDigest),
      datesFirstVersion,
    ];
  }
  if (kind.name !== 'INCREMENTAL_BY_UNIQUE_KEY' || !(kind.whenMatched ?? kind.mergeFilter)) return undefined;
  return [kind.whenMatched, kind.mergeFilter].map((template) => template && fragmentDigest(template));
}

/** Whether a column can decide which rows the table has: it picks each batch's rows, or matches them with older ones. */
function decidesRows(definition: Definition, column: string): boolean {
  const { kind } = definition;
  if (readsItself(definition) || mergeTraits(kind)) return true;
  if (kind.name === 'INCREMENTAL_BY_TIME_RANGE') return column === kind.timeColumn;
  return keysOf(kind).some((key) => tokenize(key).some(({ text }) => foldIdentifier(text) === column));
}

/** The parts of a definition that affect every row, each under the words that a plan uses for it. */
function rowTraits(definition: Definition): Record<string, unknown> {
  const { kind, schedule } = definition;
  const timeRange = kind.name === 'INCREMENTAL_BY_TIME_RANGE' ? kind : undefined;
  return {
    kind: kind.name,
    code: definition.asset?.digest,
    'time column': timeRange && [timeRange.timeColumn, timeRange.timeFormat],
    key: keysOf(kind).map(fragmentDigest),
    'merge settings': mergeTraits(kind),
    'interval unit': isIncremental(kind) ? schedule.unit : undefined,
    'time zone': unlessUtc(schedule.zone),
    'pre-statements': definition.preStatements.map(statementDigest),
    'post-statements': definition.postStatements.map(statementDigest),
    'session properties': definition.settings,
    stamp: definition.stamp,
    'quarantining audits': sievesOf(definition.checks)
      .map(({ digest }) => digest)
      .sort(),
  };
}

/** Those, and the parts that may affect some columns only. */
export function dataTraits(definition: Definition, { seedRows }: Shape): Record<string, unknown> {
  const { query, declaredColumns } = definition;
  return {
    query: query && statementDigest(query),
    'seed data': seedRows,
    'declared columns': declaredColumns,
    ...rowTraits(definition),
  };
}

export interface Subject {
  readonly definition: Definition;
  readonly shape: Shape;
  readonly surroundings: Surroundings;
  readonly parents: readonly Model[];
}

/** A model's rows, and its columns in order. */
interface Terms {
  readonly rows: Term;
  readonly columns: readonly Term[];
  readonly isExact: boolean;
}

/** Statements that neither change rows nor make anything that a query could read. */
const HARMLESS: ReadonlySet<NodeType> = new Set([
  'CommentStmt',
  'CreateStatsStmt',
  'GrantStmt',
  'IndexStmt',
  'VacuumStmt',
  'VariableSetStmt',
]);

export function hasEffects(statement: Template): boolean {
  return !HARMLESS.has(typeOf(parseStatement(statement)));
}

/** Those of the routines that users defined, with their digests. */
export function functionsAmong(calls: readonly Path[], routines: Routines): Surroundings['functions'] {
  return calls.flatMap((path) => {
    const digest = routines.traits(path)?.digest;
    return digest === undefined ? [] : [[displayName(...path), digest] as const];
  });
}

/** The users' routines that its keys and merge clauses may call. */
export function callsOfKind(kind: Kind, routines: Routines): Path[] {
  const names = templatesIn(kind).flatMap(({ text }) => namesInText(text));
  return names.filter((path) => routines.traits(path)?.digest !== undefined);
}

export function fingerprint(subject: Subject, routines: Routines): Pick<Version, 'fingerprint' | 'reads' | 'lineage'> {
  const { definition, shape, surroundings } = subject;
  const { name, query } = definition;
  const statements = [...definition.preStatements, ...definition.postStatements].map(parseStatement);
  const isOpaque = shape.isUnchecked ?? statements.some((tree) => !HARMLESS.has(typeOf(tree)));
  const inputs = inputsOf(subject, statements);
  // Statements may make functions, so what the catalog says of a name would differ between the first plan and the next.
  const analysis = new Analysis(
    (relation) => inputs.get(relation),
    (path) => (isOpaque ? undefined : routines.traits(path)),
  );
  const terms = query ? queryTerms(query, subject, analysis) : seedTerms(shape);

  // No query shows how a parent under `depends_on` is used, or a table that a statement reads.
  const queried = new Set(query && modelsIn(query));
  const isParent = (relation: string) => definition.parents.includes(relation);
  const sieves = sievesOf(definition.checks);
  const isSieved = (column = '') => sieves.some(({ mentions }) => mentions?.includes(column) ?? true);
  const readWhole = [
    ...definition.checks
      .flatMap(({ sieve, test }) => (sieve ? templatesOfTest(test).flatMap(modelsIn) : []))
      .filter(isParent),
    ...definition.parents.filter((parent) => !queried.has(parent)),
    ...statements
      .flatMap(findTableReferences)
      .flatMap(({ node, isRead }) => (isRead ? referenceName(node, isParent) : [])),
  ];
  const typed = shape.columns.map((column, i) => derive(columnTraits(column), [terms.columns[i]]));
  // A statement may rewrite any column from any other.
  const deciding = typed.filter(
    (_, i) => isOpaque || decidesRows(definition, shape.columns[i]?.name ?? '') || isSieved(shape.columns[i]?.name),
  );
  const hasOtherCalls = isOpaque || sieves.length > 0 || callsOfKind(definition.kind, routines).length > 0;
  const rows = derive(
    [name, rowTraits(definition), hasOtherCalls && surroundings.functions],
    [terms.rows, everythingIn([...new Set(readWhole)], analysis), ...deciding],
  );

  const columns = typed.map(({ hash }) => hashOf(rows.hash, hash));
  const own = hashOf(name, dataTraits(definition, shape));
  const lineage = lineageOf(
    { rows, columns: typed, isExact: terms.isExact && !definition.asset && !isOpaque && readWhole.length === 0 },
    analysis,
  );
  const readOf = (parent: string) =>
    lineage.inputs.filter(([relation]) => relation === parent).map(([, column]) => column);
  return {
    fingerprint: { own, rows: rows.hash, columns, data: hashOf(rows.hash, columns) },
    reads: Object.fromEntries(definition.parents.map((parent) => [parent, readOf(parent)])),
    lineage,
  };
}

function columnTraits({ name, type, collation }: Column): unknown[] {
  return [name, type, collation];
}

function inputsOf({ definition, surroundings, parents }: Subject, statements: readonly Node[]): Map<string, Input> {
  const inputs = new Map<string, Input>();
  const movesSearchPath = /search_path/i.test(canonicalTree([definition.settings, statements]));
  for (const [name, columns] of surroundings.sources) {
    // Its columns were looked up on the default path, where a bare name may be another table or none.
    if (columns.length === 0 || (movesSearchPath && splitName(name)?.length === 1)) continue;
    inputs.set(name, {
      rows: 'source',
      columns: columns.map((column) => ({ name: column.name, hash: hashOf(name, columnTraits(column)) })),
    });
  }
  for (const { name, version } of parents) {
    const { rows, columns: hashes } = version.fingerprint;
    inputs.set(name, {
      rows,
      columns: version.columns.map((column, i) => ({ name: column.name, hash: hashes[i] ?? rows })),
    });
  }
  return inputs;
}

function everythingIn(relations: readonly string[], analysis: Analysis): Term {
  return derive(
    'everything',
    relations.map((name) => analysis.relation(name)).flatMap(({ rows, fields }) => [rows, wholeRow(fields)]),
  );
}

function queryTerms(query: Template, { definition, shape, surroundings }: Subject, analysis: Analysis): Terms {
  const outcome = analysis.query(query, parseStatement(query));
  const columns =
    outcome &&
    matchColumns(outcome.fields, queryColumns(definition, shape.columns), definition.declaredColumns !== undefined);
  if (outcome && columns) return { rows: outcome.rows, columns, isExact: !outcome.hasDoubts };

  const named = [...definition.parents, ...surroundings.sources.map(([name]) => name)];
  const rows = derive([statementDigest(query), surroundings.functions], [everythingIn(named, analysis)]);
  return { rows, columns: [], isExact: false };
}

/** The term of each of the model's columns, unless the analysis and the server disagree on what those are. */
function matchColumns(fields: readonly Field[], columns: readonly Column[], areDeclared: boolean): Term[] | undefined {
  if (areDeclared || fields.some(({ isMany }) => isMany)) {
    const terms = columns.flatMap(({ name }) => findField(fields, name)?.term ?? []);
    return terms.length === columns.length ? terms : undefined;
  }
  const agrees = fields.length === columns.length && columns.every(({ name }, i) => (fields[i]?.name ?? name) === name);
  return agrees ? fields.map(({ term }) => term) : undefined;
}

/** A seed's rows are the lines of its file, so only their number is common to all columns. */
function seedTerms({ seedRows, seedValues }: Shape): Terms {
  return {
    rows: derive(seedValues?.rowCount ?? seedRows),
    columns: seedValues?.columns.map((digest) => derive(digest)) ?? [],
    isExact: true,
  };
}

function lineageOf({ rows, columns, isExact }: Terms, analysis: Analysis): Lineage {
  const inputs = analysis.readBy(derive('all', [rows, ...columns]));
  const positions = new Map<ColumnPath, number>(inputs.map((path, i) => [path, i]));
  const positionsOf = (term: Term) => analysis.readBy(term).flatMap((path) => positions.get(path) ?? []);
  return { inputs, rows: positionsOf(rows), columns: columns.map(positionsOf), isExact };
}
