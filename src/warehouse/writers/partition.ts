import { keysOf } from '../../model/kind.ts';
import { join, sql } from '../../sql/text.ts';
import { append } from './append.ts';
import { hashOfKeys, keyColumns, rendered, STAGE, withKeys, type Merger } from './staged.ts';

/** Replaces each partition of which the batch has a row. */
export const replacePartitions: Merger = {
  statements(merge) {
    const keys = rendered(keysOf(merge.model.definition.kind), merge);
    // A join with the distinct keys can go through the index, where EXISTS would scan the table.
    const partitions = sql`SELECT DISTINCT ${join(keyColumns(merge))} FROM ${withKeys(STAGE, merge, sql`batch`)}`;
    const matches = keys.map((key, i) => sql`${key} IS NOT DISTINCT FROM tidemark_key_${i}`);
    return [
      sql`DELETE FROM ${merge.table} USING (${partitions}) AS batch WHERE ${hashOfKeys(merge.model, keys)} = tidemark_hash AND ${join(matches, ' AND ')}`,
      ...append.statements(merge),
    ];
  },
};
