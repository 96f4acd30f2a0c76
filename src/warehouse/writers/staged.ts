// What the writers of tables that carry state share: the batch is staged, and then matched with the table by key.
import { DataError } from '../../errors.ts';
import { placeOfKey, queryColumns, type Column } from '../../model/definition.ts';
import { keysOf } from '../../model/kind.ts';
import { storedColumns, type Model } from '../../model/model.ts';
import { foldIdentifier } from '../../sql/names.ts';
import { render, type Template } from '../../sql/template.ts';
import { identifier, join, sql, type Sql } from '../../sql/text.ts';
import { columnDefinitions, columnList, physical } from '../relations.ts';
import { selectAs } from '../routing.ts';
import type { Statement } from '../transaction.ts';
import { batchQuery, refuseDrift } from './query.ts';
import type { Batch, Writer } from './writer.ts';

export const STAGE = identifier('pg_temp', 'tidemark_batch');
const LOADED = identifier('pg_temp', 'tidemark_loaded');

export interface Merge extends Batch {
  readonly table: Sql;
  /** Those of the stage. */
  readonly columns: readonly Column[];
}

/** Moves the staged rows into the table. The last statement's count is that of the rows written. */
export interface Merger {
  readonly statements: (merge: Merge) => Sql[];
  readonly needsUniqueKeys?: boolean;
}

/** The query's columns, in the table's types. */
export function stagedColumns(model: Model): Column[] {
  const stored = storedColumns(model);
  return queryColumns(model.definition, model.version.columns).map(
    (column) => stored.find(({ name }) => name === column.name) ?? column,
  );
}

export function createStage(model: Model): Sql {
  return sql`CREATE TABLE ${STAGE} (${columnDefinitions(stagedColumns(model))})`;
}

export function mergeStatements({ statements }: Merger, batch: Batch, table: Sql): Statement[] {
  const origin = placeOfKey(batch.model.definition, 'kind');
  return statements({ ...batch, table, columns: stagedColumns(batch.model) }).map((text) => ({ sql: text, origin }));
}

export function stagedWriter(merger: Merger): Writer {
  return async (tx, batch) => {
    const { model } = batch;
    await refuseDrift(tx, batch);
    // Cast as the copied rows were, or a value that has not changed could seem to have.
    const staged = selectAs(stagedColumns(model), model.version.columns, model.definition.schedule.zone);
    if (batch.load) {
      await tx.run(sql`CREATE TABLE ${LOADED} (${columnDefinitions(model.version.columns)})`);
      await batch.load(LOADED);
    }
    const rows = batch.load ? LOADED : sql`(${batchQuery(batch)})`;
    const staging = [
      createStage(model),
      {
        sql: sql`INSERT INTO ${STAGE} SELECT ${staged} FROM ${rows} AS batch`,
        origin: model.definition.query,
      },
      ...(batch.load ? [sql`DROP TABLE ${LOADED}`] : []),
      sql`ANALYZE ${STAGE}`,
    ];
    if (batch.sift) {
      await tx.run(...staging.splice(0));
      await batch.sift(STAGE);
    }
    const probed = await tx.run(...staging, ...(merger.needsUniqueKeys ? [firstRepeatedKey(batch)] : []));
    const repeated = probed[staging.length];
    const [key, copies] = repeated?.rows[0] ?? [];
    if (key) {
      const keys = keysOf(model.definition.kind)
        .map(({ text }) => text)
        .join(', ');
      const remedy = batch.load
        ? 'Yield one row for each key.'
        : 'Make the query keep one row for each key, as with DISTINCT ON, or set batch_size 1 if each interval has one.';
      throw new DataError(
        `${batch.load ? 'it' : 'its query'} yields a key more than once`,
        `: (${keys}) = ${key} comes ${copies ?? ''} times. Nothing was written. ${remedy}`,
      );
    }
    const results = await tx.run(
      ...mergeStatements(merger, batch, physical(model.version.relation)),
      sql`DROP TABLE ${STAGE}`,
    );
    const counts = results.slice(0, -1).map(({ rowCount }) => rowCount ?? 0);
    return { inserted: counts.pop() ?? 0, deleted: counts.reduce((sum, count) => sum + count, 0) };
  };
}

function firstRepeatedKey(batch: Batch): Sql {
  const keys = join(rendered(keysOf(batch.model.definition.kind), batch));
  return sql`SELECT left(ROW(${keys})::text, 200), count(*) FROM ${STAGE} GROUP BY ${keys} HAVING count(*) > 1 LIMIT 1`;
}

export function rendered(expressions: readonly Template[], { bindings }: Pick<Batch, 'bindings'>): Sql[] {
  return expressions.map((expression) => sql`(${render(expression, bindings)})`);
}

/** Unlike the keys themselves it is never NULL or too long, so a join can hash it and an index can hold it. */
export function hashOfKeys(model: Model, keys: readonly Sql[]): Sql {
  const [only, another] = keysOf(model.definition.kind).map(({ text }) => foldIdentifier(text));
  const type = storedColumns(model).find(({ name }) => name === only)?.type ?? '';
  // An integer stands for itself, so that new ids go to the end of the index rather than all over it.
  if (another === undefined && /^(integer|bigint)$/.test(type)) return sql`coalesce(${join(keys)}, 0)`;
  return sql`hash_record_extended(ROW(${join(keys)}), 0)`;
}

/** A relation's rows with their keys worked out, under names that `isSameKey` knows. */
export function withKeys(relation: Sql, merge: Merge, alias: Sql, selected = columnList(merge.columns)): Sql {
  const keys = rendered(keysOf(merge.model.definition.kind), merge);
  const named = keys.map((key, i) => sql`${key} AS tidemark_key_${i}`);
  return sql`(SELECT ${selected}, ${join(named)}, ${hashOfKeys(merge.model, keys)} AS tidemark_hash FROM ${relation}) AS ${alias}`;
}

export function keyColumns({ model }: Merge): Sql[] {
  return [sql`tidemark_hash`, ...keysOf(model.definition.kind).map((_, i) => sql`tidemark_key_${i}`)];
}

/** A NULL matches a NULL, or such a row would be added again by every batch. */
export function isSameKey(merge: Merge, a: Sql, b: Sql): Sql {
  return join(
    keyColumns(merge).map((key, i) => sql`${a}.${key} ${i === 0 ? sql`=` : sql`IS NOT DISTINCT FROM`} ${b}.${key}`),
    ' AND ',
  );
}
