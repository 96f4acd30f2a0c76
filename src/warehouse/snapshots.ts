import { sql } from '../sql/text.ts';
import type { Transaction } from './transaction.ts';

export interface OldReader {
  /** Its virtual transaction id, which no later transaction of the session shares. */
  readonly transaction: string;
  readonly description: string;
}

/** The transactions whose snapshot may be older than the last write to these tables, and so would find them empty. */
export function findOldReaders(tx: Transaction, relations: readonly string[]): Promise<OldReader[]> {
  return tx.rows(
    `SELECT virtualxid AS transaction, concat('process ', pid, ' (', concat_ws(', ', usename, nullif(application_name, '')), ')') AS description
     FROM pg_stat_activity JOIN pg_locks USING (pid)
     WHERE locktype = 'virtualxid' AND virtualxid = virtualtransaction
       AND datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
       AND application_name !~ '^tidemark (plan|run)_' AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
       AND age(backend_xmin) >= (SELECT min(age(xmin)) FROM tidemark.relations WHERE id = ANY($1))`,
    [relations],
  );
}

/**
 * Finds a table that this transaction has read and that was truncated, rewritten or made anew since its snapshot.
 * Such a table looks empty, as when a batch waits for a loader's TRUNCATE and COPY. The catalog is read under the
 * snapshot, where pg_relation_filenode is current.
 */
export const REWRITTEN_SINCE_SNAPSHOT = sql`
  SELECT FROM pg_locks, pg_relation_filenode(relation) AS filenode
  WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384
    AND filenode IS NOT NULL AND filenode IS DISTINCT FROM (SELECT relfilenode FROM pg_class WHERE oid = relation)`;
