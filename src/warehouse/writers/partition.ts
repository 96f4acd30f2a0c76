import { sql } from '../../sql/text.ts';
import { append } from './append.ts';
import { isSameKey, STAGE, withKeys, type Merger } from './staged.ts';

/** Replaces each partition of which the batch has a row. */
export const replacePartitions: Merger = {
  statements(merge) {
    const old = withKeys(merge.table, merge, sql`old`, sql`ctid AS tidemark_row`);
    const isReplaced = sql`EXISTS (SELECT FROM ${withKeys(STAGE, merge, sql`batch`)} WHERE ${isSameKey(merge, sql`old`, sql`batch`)})`;
    return [
      sql`DELETE FROM ${merge.table} WHERE ctid IN (SELECT tidemark_row FROM ${old} WHERE ${isReplaced})`,
      ...append.statements(merge),
    ];
  },
};
