import type { Model } from '../model/model.ts';
import { literal, sql } from '../sql/text.ts';
import type { Database } from './database.ts';
import { hasCode, INSUFFICIENT_PRIVILEGE } from './errors.ts';
import { dropSpentSummary, listIndexes, namesIn } from './indexes.ts';
import { physical } from './relations.ts';
import type { Transaction } from './transaction.ts';
import type { Written } from './writers/writer.ts';

/** Below this share of a table's rows, a change is left to autovacuum. */
const NOTICEABLE_SHARE = 0.1;
const ROWS_WORTH_A_VACUUM = 10_000;

/** Refreshes statistics before children plan their queries. Gives whether the table also wants a vacuum. */
export async function analyseTable(database: Database, model: Model, { inserted, deleted }: Written): Promise<boolean> {
  const table = physical(model.version.relation);
  const analyse = async (tx: Transaction) => {
    const [facts, indexes] = await tx.run(
      sql`SELECT reltuples, pg_relation_size(oid) > pg_size_bytes(current_setting('shared_buffers'))
          FROM pg_class WHERE oid = ${literal(table)}::regclass`,
      listIndexes([model]),
    );
    const [known, isLarge] = facts?.rows[0] ?? [];
    const noticeable = Number(known) * NOTICEABLE_SHARE;
    if (inserted + deleted >= noticeable) tx.defer(sql`SET LOCAL synchronous_commit = off`, sql`ANALYZE ${table}`);
    // The first reader of new rows marks them as committed, which in a large table means writing it all again.
    const spares = isLarge === 't' && inserted > noticeable;
    return { indexes, wantsVacuum: spares || deleted > Math.max(ROWS_WORTH_A_VACUUM, noticeable) };
  };
  const { indexes, wantsVacuum } = await database.transaction(analyse, { beginsWithOurs: true });
  await dropSpentSummary(database, model, namesIn(indexes));
  return wantsVacuum;
}

/** Follows a model's batches. */
export async function tidyTable(database: Database, model: Model, written: Written): Promise<void> {
  if (!(await analyseTable(database, model, written))) return;
  // Truncating the file would lock readers out.
  await database
    .withoutTransaction((tx) => tx.run(sql`VACUUM (TRUNCATE false, SKIP_LOCKED) ${physical(model.version.relation)}`))
    .catch((error: unknown) => {
      // Outside a transaction the configured role is not set. If the login lacks its rights, autovacuum does this.
      if (!hasCode(error, INSUFFICIENT_PRIVILEGE)) throw error;
    });
}
