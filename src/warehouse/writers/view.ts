import { usesExecutionTime } from '../../model/model.ts';
import { sql } from '../../sql/text.ts';
import { physical, querySql } from '../relations.ts';
import type { Writer } from './writer.ts';

/** A view has no rows to write. One that names the execution time has that time moved on. */
export const writeView: Writer = async (tx, { model, bindings }) => {
  if (usesExecutionTime(model)) {
    const { definition, version } = model;
    await tx.run(
      // Readers queue behind a waiting lock, so give up soon and let the batch be retried.
      sql`SET LOCAL lock_timeout = '400ms'`,
      {
        sql: sql`CREATE OR REPLACE VIEW ${physical(version.relation)} AS ${querySql(definition, bindings)}`,
        origin: definition.query,
      },
    );
  }
  return { inserted: 0, deleted: 0 };
};
