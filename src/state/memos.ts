import type { Model } from '../model/model.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** What one audit of a model remembers. A table sees its own memos and prod's, so a rebuild keeps the history. */
export interface Series {
  readonly model: Model;
  readonly key: string;
  /** How many are needed. */
  readonly length: number;
}

const VISIBLE = `model = $1 AND key = $2
  AND (relation = $3 OR is_prod OR relation IN (SELECT id FROM tidemark.relations WHERE model = $1 AND was_served))`;

/** The latest before a time, newest first. */
export function readMemos<T>(tx: Transaction, { model, key, length }: Series, before: number) {
  return tx.rows<{ at: number; body: T }>(
    `SELECT DISTINCT ON (memos.at) at::float8 AS at, body FROM tidemark.memos WHERE ${VISIBLE} AND at < $4
     ORDER BY memos.at DESC, relation = $3 DESC, relation LIMIT $5`,
    [model.name, key, model.version.relation, before, length],
  );
}

/** Only prod's table forgets those of others. */
export async function saveMemo(tx: Transaction, { model, key, length }: Series, at: number, body: unknown) {
  await tx.rows(
    `WITH own AS (SELECT EXISTS (SELECT FROM tidemark.relations WHERE id = $3 AND guardian IS NOT NULL) AS is_served),
     forgotten AS (
       DELETE FROM tidemark.memos USING own WHERE model = $1 AND key = $2 AND (relation = $3 OR is_served)
         AND at < (SELECT DISTINCT at FROM tidemark.memos WHERE ${VISIBLE} AND at < $4 ORDER BY at DESC OFFSET $5 LIMIT 1)
     )
     INSERT INTO tidemark.memos SELECT $1, $2, $4, $3, is_served, $6 FROM own
     ON CONFLICT (model, key, at, relation) DO UPDATE SET body = excluded.body, is_prod = excluded.is_prod`,
    [model.name, key, model.version.relation, at, length, JSON.stringify(body)],
  );
}
