import type { Problems } from '../errors.ts';
import { placeOfKey } from '../model/definition.ts';
import { isStateful } from '../model/kind.ts';
import { storedColumns, type Model } from '../model/model.ts';
import { identifier, sql } from '../sql/text.ts';
import { SAMPLE_TIMES } from '../sql/time-macros.ts';
import type { Transactions } from './database.ts';
import { isTransient, SqlError } from './errors.ts';
import { columnDefinitions } from './relations.ts';
import { MERGERS } from './writers/index.ts';
import { createStage, mergeStatements } from './writers/staged.ts';

const TARGET = identifier('pg_temp', 'tidemark_target');

/** Tries each model's keys and merge settings on empty tables, so that a mistake in them stops the plan. */
export async function checkMerges(database: Transactions, tables: readonly Model[], problems: Problems): Promise<void> {
  for (const model of tables) {
    const { definition } = model;
    if (!isStateful(definition.kind)) continue;
    const batch = { model, span: SAMPLE_TIMES, bindings: { times: SAMPLE_TIMES } };
    const statements = [
      createStage(model),
      sql`CREATE TABLE ${TARGET} (${columnDefinitions(storedColumns(model))})`,
      ...mergeStatements(MERGERS[definition.kind.name], batch, TARGET).map(
        (statement) => sql`EXPLAIN ${statement.sql}`,
      ),
    ];
    await database
      .transaction((tx) => tx.run(...statements), { isTrial: true })
      .catch((error: unknown) => {
        if (!(error instanceof SqlError) || isTransient(error)) throw error;
        const columns = model.version.columns.map(({ name }) => name).join(', ');
        const message = error.reported.message.replace(/\b(batch|open)\./, '');
        problems.add(
          placeOfKey(definition, 'kind'),
          `in kind ${definition.kind.name}: ${message}`,
          `The columns are ${columns}.`,
        );
      });
  }
}
