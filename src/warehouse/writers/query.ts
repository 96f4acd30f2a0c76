import { TidemarkError } from '../../errors.ts';
import { queryColumns, type Column } from '../../model/definition.ts';
import type { Bindings } from '../../sql/template.ts';
import { identifier, join, sql, verbatim, type Sql } from '../../sql/text.ts';
import { columnList, physical, querySql, typedNull, uncastSql } from '../relations.ts';
import { timeColumnOf, timeFilter } from '../time-column.ts';
import type { Transaction } from '../transaction.ts';
import type { Batch, Writer } from './writer.ts';

/** Replaces a span of the table, or all of it, with the query's rows for that span. */
export const writeQuery: Writer = async (tx, batch) => {
  const { model, span } = batch;
  const table = physical(model.version.relation);
  await refuseDrift(tx, batch);
  // DELETE, since TRUNCATE would show an empty table to readers with an older snapshot.
  const clear = sql`DELETE FROM ${table} WHERE ${timeFilter(model, span) ?? sql`TRUE`}`;
  if (batch.load) return { deleted: (await tx.run(clear))[0]?.rowCount ?? 0, inserted: await batch.load(table) };
  const [deleted, inserted] = await tx.run(clear, {
    sql: sql`INSERT INTO ${table} ${batchQuery(batch)}`,
    origin: model.definition.query,
  });
  return { inserted: inserted?.rowCount ?? 0, deleted: deleted?.rowCount ?? 0 };
};

export function batchQuery(batch: Batch): Sql {
  const { model, span } = batch;
  const { definition, version } = model;
  const columns = queryColumns(definition, version.columns);
  const query = querySql(definition, queryBindings(batch), definition.declaredColumns && columns.map(withoutLength));
  return sql`SELECT ${columnList(columns)} FROM (${query}) AS batch WHERE ${timeFilter(model, span) ?? sql`TRUE`}`;
}

/** A model that reads itself sees only what lies before the batch, so that a restatement gives what the first run did. */
function queryBindings({ model, span, bindings }: Batch): Bindings {
  const { name, version } = model;
  const time = timeColumnOf(model);
  const earlier = time ? sql`${time.column} < ${time.bound(span.start)}` : sql`TRUE`;
  // Its eras may have wider types than those that the query was compiled over.
  const own = version.columns.map(
    (column) => sql`CAST(${identifier(column.name)} AS ${verbatim(column.type)}) AS ${identifier(column.name)}`,
  );
  const itself = sql`(SELECT ${join(own)} FROM ${physical(version.inputs[name] ?? version.relation)} WHERE ${earlier})`;
  const { relation } = bindings;
  return { ...bindings, relation: relation && ((hole) => (hole.model === name ? itself : relation(hole))) };
}

/** A cast cuts a long string without a word, where the INSERT refuses it. */
function withoutLength(column: Column): Column {
  return {
    ...column,
    type: column.type.replace(/^character( varying)?\(\d+\)/, 'text').replace(/^bit( varying)?\(\d+\)/, 'bit varying'),
  };
}

/** When a source's types change under a model, the INSERT would round or convert silently. */
export async function refuseDrift(tx: Transaction, batch: Batch): Promise<void> {
  const { definition, version } = batch.model;
  const isPromised = definition.contract?.isEnforced;
  if (definition.declaredColumns && !isPromised) return;
  const results = await tx.run(
    {
      sql: sql`SELECT * FROM (${uncastSql(definition, queryBindings(batch))}) AS batch WHERE FALSE`,
      origin: definition.query,
    },
    sql`SELECT ${join(queryColumns(definition, version.columns).map(typedNull))} WHERE FALSE`,
  );
  const [yielded = [], stored = []] = results.map(({ fields }) =>
    fields.map((field) => ({ name: field.name, key: `${field.dataTypeID}/${field.dataTypeModifier}/${field.name}` })),
  );
  const drifted = [
    ...yielded.filter(({ key }) => !stored.some((field) => field.key === key)),
    ...stored.filter(({ name }) => !yielded.some((field) => field.name === name)),
  ];
  if (drifted.length === 0) return;
  const names = drifted.map(({ name }) => name).join(', ');
  throw new TidemarkError(
    `its query no longer yields the columns of its ${isPromised ? 'contract' : 'table'} (${names}), because a source has changed. Run \`tidemark plan\` to ${isPromised ? 'see how' : 'rebuild it'}.`,
  );
}
