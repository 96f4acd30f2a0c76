import { placeOfKey } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { hashOf } from '../model/hash.ts';
import { keysOf } from '../model/kind.ts';
import { isView, type Model } from '../model/model.ts';
import { indexedKey } from '../quality/evaluators/unique.ts';
import { foldIdentifier } from '../sql/names.ts';
import { identifier, join, sql, type Sql } from '../sql/text.ts';
import type { Database } from './database.ts';
import { hasCode, INSUFFICIENT_PRIVILEGE, LOCK_NOT_AVAILABLE } from './errors.ts';
import { DATA_SCHEMA, physical } from './relations.ts';
import type { Statement, Transaction } from './transaction.ts';
import { hashOfKeys } from './writers/staged.ts';
import type { Written } from './writers/writer.ts';

/** By name: the time column, the keys that batches must look up, and what the header asks for. */
function indexesOf(model: Model): Map<string, Sql> {
  const { definition, version } = model;
  const { kind, checks, metadata } = definition;
  if (isView(model)) return new Map();
  const keys = checks.flatMap(({ test, source }) =>
    test.type === 'unique' && test.columns && !source ? [test.columns] : [],
  );
  const indexes = [
    ...(kind.name === 'INCREMENTAL_BY_TIME_RANGE'
      ? [
          identifier(kind.timeColumn),
          ...keys.map((names) => join(names.map((name) => indexedKey(identifier(name), name, version.columns)))),
        ]
      : []),
    ...mergeKeyIndex(model),
    ...metadata.indexes.map((names) => join(names.map((name) => identifier(name)))),
  ];
  return new Map(indexes.map((columns) => [`${version.relation}_${hashOf(columns).slice(0, 8)}`, columns]));
}

/** So that a small batch need not scan the table for its keys. An expression may not be fit for an index. */
function mergeKeyIndex(model: Model): Sql[] {
  const { definition, version } = model;
  const names = keysOf(definition.kind).map(({ text }) => foldIdentifier(text));
  const arePlain = names.length > 0 && names.every((name) => version.columns.some((column) => column.name === name));
  return arePlain
    ? [
        hashOfKeys(
          model,
          names.map((name) => identifier(name)),
        ),
      ]
    : [];
}

export function createIndexes(model: Model, existing?: ReadonlySet<string>): Statement[] {
  return Array.from(indexesOf(model))
    .filter(([name]) => !existing?.has(name))
    .map(([name, columns]) => ({
      sql: sql`CREATE INDEX IF NOT EXISTS ${identifier(name)} ON ${physical(model.version.relation)} (${columns})`,
      origin: placeOfKey(model.definition, 'indexes'),
    }));
}

/** For tables that were built before their model asked for an index. Readers are not held up. */
export async function addIndexes(tx: Transaction, models: readonly Model[]): Promise<void> {
  const rows = await tx.rows<{ name: string }>(
    `SELECT relname AS name FROM pg_class WHERE relnamespace = to_regnamespace($1) AND relkind = 'i'`,
    [DATA_SCHEMA],
  );
  const existing = new Set(rows.map(({ name }) => name));
  await tx.run(...models.flatMap((model) => createIndexes(model, existing)));
}

/** Drops the indexes that a kept table's model no longer asks for. One that readers keep busy is left. */
export async function dropIndexes(database: Database, before: Graph, after: Graph): Promise<void> {
  for (const model of after.nodes) {
    const old = before.withRelation(model.version.relation);
    if (!old || old.version.definitionId === model.version.definitionId) continue;
    for (const name of [...indexesOf(old).keys()].filter((index) => !indexesOf(model).has(index))) {
      await database
        .transaction((tx) => tx.run(sql`SET LOCAL lock_timeout = '200ms'`, sql`DROP INDEX IF EXISTS ${physical(name)}`))
        .catch((error: unknown) => {
          if (!hasCode(error, LOCK_NOT_AVAILABLE)) throw error;
        });
    }
  }
}

/** Below this share of a table's rows, a change is left to autovacuum. */
const NOTICEABLE_SHARE = 0.1;
const ROWS_WORTH_A_VACUUM = 10_000;

/** Refreshes statistics before children plan their queries, and frees the space of a large replacement. */
export async function tidyTable(database: Database, { version }: Model, { inserted, deleted }: Written): Promise<void> {
  const table = physical(version.relation);
  const wantsVacuum = await database.transaction(async (tx) => {
    const { known } = await tx.row<{ known: number }>(
      'SELECT reltuples AS known FROM pg_class WHERE oid = $1::regclass',
      [table],
    );
    if (inserted + deleted < known * NOTICEABLE_SHARE) return false;
    await tx.run(sql`SET LOCAL synchronous_commit = off`, sql`ANALYZE ${table}`);
    return deleted > Math.max(ROWS_WORTH_A_VACUUM, known * NOTICEABLE_SHARE);
  });
  if (!wantsVacuum) return;
  // Truncating the file would lock readers out.
  await database
    .withoutTransaction((tx) => tx.run(sql`VACUUM (TRUNCATE false, SKIP_LOCKED) ${table}`))
    .catch((error: unknown) => {
      // Outside a transaction the configured role is not set. If the login lacks its rights, autovacuum does this.
      if (!hasCode(error, INSUFFICIENT_PRIVILEGE)) throw error;
    });
}
