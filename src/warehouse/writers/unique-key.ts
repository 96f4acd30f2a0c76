import { render } from '../../sql/template.ts';
import { identifier, join, sql } from '../../sql/text.ts';
import { columnList } from '../relations.ts';
import { isSameKey, STAGE, withKeys, type Merger } from './staged.ts';

/** Updates the rows whose key is there, and adds the others. */
export const mergeByKey: Merger = {
  needsUniqueKeys: true,
  statements(merge) {
    const { model, table, columns, bindings } = merge;
    const { kind } = model.definition;
    const { whenMatched, mergeFilter } = kind.name === 'INCREMENTAL_BY_UNIQUE_KEY' ? kind : {};
    const names = columns.map(({ name }) => identifier(name));
    const values = names.map((name) => sql`source.${name}`);
    // The keys may be expressions, which MERGE's own condition could not tell between source and target.
    const source = sql`SELECT ${join(names.map((name) => sql`batch.${name}`))}, old.tidemark_row FROM ${withKeys(STAGE, merge, sql`batch`)} LEFT JOIN ${withKeys(table, merge, sql`old`, sql`ctid AS tidemark_row`)} ON ${isSameKey(merge, sql`old`, sql`batch`)}`;
    // In the join condition, as SQLMesh has it, the filter would add a second row for the key.
    const filtered = mergeFilter
      ? sql`WHEN MATCHED AND (${render(mergeFilter, bindings)}) IS NOT TRUE THEN DO NOTHING`
      : sql``;
    const matched = whenMatched
      ? render(whenMatched, bindings)
      : sql`WHEN MATCHED THEN UPDATE SET ${join(names.map((name) => sql`${name} = source.${name}`))}`;
    return [
      sql`MERGE INTO ${table} AS target USING (${source}) AS source ON target.ctid = source.tidemark_row ${filtered} ${matched} WHEN NOT MATCHED THEN INSERT (${columnList(columns)}) VALUES (${join(values)})`,
    ];
  },
};
