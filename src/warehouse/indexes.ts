import { required } from '../errors.ts';
import { placeOfKey } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import { keysOf } from '../model/kind.ts';
import { isView, type Model } from '../model/model.ts';
import { indexedKey } from '../quality/evaluators/unique.ts';
import { foldIdentifier } from '../sql/names.ts';
import { identifier, join, literal, sql, type Sql } from '../sql/text.ts';
import type { Database } from './database.ts';
import { hasCode, LOCK_NOT_AVAILABLE } from './errors.ts';
import { DATA_SCHEMA, physical } from './relations.ts';
import { timeColumnOf } from './time-column.ts';
import type { Statement, TextResult, Transaction } from './transaction.ts';
import { hashOfKeys } from './writers/staged.ts';

/** The columns of each, by its name. */
type Indexes = ReadonlyMap<string, Sql>;

function named({ version }: Model, indexes: readonly Sql[]): Indexes {
  return new Map(indexes.map((columns) => [`${version.relation}_${hashOf(columns).slice(0, 8)}`, columns]));
}

/** What the header asks for. */
function declaredIndexes(model: Model): Indexes {
  const lists = isView(model) ? [] : model.definition.metadata.indexes;
  return named(
    model,
    lists.map((names) => join(names.map((name) => identifier(name)))),
  );
}

/** Those, and the time column and keys that a small batch looks up. */
function allIndexes(model: Model): Indexes {
  const { definition, version } = model;
  const { kind, checks } = definition;
  if (isView(model)) return new Map();
  const keys = checks.flatMap(({ test, source }) =>
    test.type === 'unique' && test.columns && !source ? [test.columns] : [],
  );
  const lookups =
    kind.name === 'INCREMENTAL_BY_TIME_RANGE'
      ? [
          identifier(kind.timeColumn),
          ...keys.map((names) => join(names.map((name) => indexedKey(identifier(name), name, version.columns)))),
        ]
      : mergeKeyIndex(model);
  return new Map([...named(model, lookups), ...declaredIndexes(model)]);
}

/** An expression may not be fit for an index. */
function mergeKeyIndex(model: Model): Sql[] {
  const { definition, version } = model;
  const names = keysOf(definition.kind).map(({ text }) => foldIdentifier(text));
  const arePlain = names.length > 0 && names.every((name) => version.columns.some((column) => column.name === name));
  if (!arePlain) return [];
  return [
    hashOfKeys(
      model,
      names.map((name) => identifier(name)),
    ),
  ];
}

/** A BRIN index of the time column. It stands in for the lookups of a table that has only been loaded in time order. */
export const SUMMARY_SUFFIX = '_summary';
const summaryOf = ({ version }: Model) => version.relation + SUMMARY_SUFFIX;

function creations(model: Model, indexes: Indexes, existing: ReadonlySet<string>): Statement[] {
  return Array.from(indexes)
    .filter(([name]) => !existing.has(name))
    .map(([name, columns]) => ({
      sql: sql`CREATE INDEX IF NOT EXISTS ${identifier(name)} ON ${physical(model.version.relation)} (${columns})`,
      origin: placeOfKey(model.definition, 'indexes'),
    }));
}

/** Asked first, since IF NOT EXISTS would lock the table all the same, and cancel its autovacuum. */
export function listIndexes(models: readonly Model[]): Sql {
  const names = models.flatMap((model) => [summaryOf(model), ...allIndexes(model).keys()]).map(literal);
  return sql`SELECT name FROM unnest(ARRAY[${join(names)}]::text[]) AS name WHERE to_regclass(${literal(`${DATA_SCHEMA}.`)} || quote_ident(name)) IS NOT NULL`;
}

export function namesIn(listed: TextResult | undefined): Set<string> {
  return new Set(listed?.rows.flatMap(([name]) => name ?? []));
}

export async function readIndexes(tx: Transaction, models: readonly Model[]): Promise<Set<string>> {
  return namesIn((await tx.run(listIndexes(models)))[0]);
}

export function missingIndexes(model: Model, existing: ReadonlySet<string> = new Set()): Statement[] {
  return creations(model, allIndexes(model), existing);
}

/**
 * B-trees take as long to build as the rows did to write, and many a table never has a second batch. So a load leaves
 * them to the first batch that needs them.
 */
export function indexesAfterLoad(model: Model, existing: ReadonlySet<string>): (Statement | Sql)[] {
  if (missingIndexes(model, existing).length === 0) return [];
  const name = summaryOf(model);
  return [
    existing.has(name)
      ? sql`SELECT brin_summarize_new_values(${literal(physical(name))})`
      : sql`CREATE INDEX IF NOT EXISTS ${identifier(name)} ON ${physical(model.version.relation)} USING brin (${required(timeColumnOf(model), 'time column').column}) WITH (pages_per_range = 32)`,
    ...creations(model, declaredIndexes(model), existing),
  ];
}

/** For tables that were built before their model asked for an index, or became an era. Readers are not held up. */
export async function addIndexes(tx: Transaction, models: readonly Model[]): Promise<void> {
  const existing = await readIndexes(tx, models);
  const mayWait = (model: Model) => model.version.role === undefined && existing.has(summaryOf(model));
  await tx.run(
    ...models.flatMap((model) =>
      creations(model, mayWait(model) ? declaredIndexes(model) : allIndexes(model), existing),
    ),
  );
}

/** Drops the indexes that a kept table's model no longer asks for. */
export async function dropIndexes(database: Database, before: Graph, after: Graph): Promise<void> {
  for (const model of after.nodes) {
    const old = before.withRelation(model.version.relation);
    if (!old || old.version.definitionId === model.version.definitionId) continue;
    for (const name of allIndexes(old).keys()) if (!allIndexes(model).has(name)) await dropIndex(database, name);
  }
}

/** Once rows are replaced they are no longer in order, and the planner might still prefer it. */
export async function dropSpentSummary(database: Database, model: Model, existing: ReadonlySet<string>): Promise<void> {
  if (existing.has(summaryOf(model)) && missingIndexes(model, existing).length === 0)
    await dropIndex(database, summaryOf(model));
}

/** One that readers keep busy is left. */
async function dropIndex(database: Database, name: string): Promise<void> {
  await database
    .transaction((tx) => tx.run(sql`SET LOCAL lock_timeout = '200ms'`, sql`DROP INDEX IF EXISTS ${physical(name)}`))
    .catch((error: unknown) => {
      if (!hasCode(error, LOCK_NOT_AVAILABLE)) throw error;
    });
}
