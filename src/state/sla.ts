import { DAWN } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { isoText } from './evidence.ts';
import { lockTopic } from './schema.ts';

export type SlaTerm = 'freshness' | 'completeness';

/** Begins the id of a look at another time than the present, which is evidence and yet no part of the history. */
export const PRETENDED = 'whatif';

interface Promised {
  readonly name: string;
  readonly term: SlaTerm;
}

const asJson = (items: readonly (Promised & { isBreach?: boolean })[]) =>
  JSON.stringify(items.map(({ name, term, isBreach }) => ({ name, term, is_breach: isBreach })));

/** The execution time of the job that last wrote a table. */
export async function readRefreshTime(tx: Transaction, node: string, relation: string): Promise<number> {
  const [row] = await tx.rows<{ time: number | null }>(
    `SELECT (request #>> '{outlook,executionTime}')::float8 AS time
     FROM tidemark.batches LEFT JOIN tidemark.jobs ON jobs.id = job
     WHERE model = $1 AND relation = $2 AND span IS NOT NULL ORDER BY batches.finished_at DESC LIMIT 1`,
    [node, relation],
  );
  return row?.time ?? DAWN;
}

/** Gives those that have changed, or were last noted about an hour ago. */
export async function noteSlas(
  tx: Transaction,
  environment: string,
  found: readonly (Promised & { isBreach: boolean })[],
) {
  await lockTopic(tx, `slas ${environment}`);
  return tx.rows<Promised & { hasBegun: boolean }>(
    `INSERT INTO tidemark.sla_states AS old
     SELECT environments.name, found.name, term, CASE WHEN is_breach THEN now() END, now()
     FROM json_to_recordset($2) AS found (name text, term text, is_breach boolean), tidemark.environments
     WHERE environments.name = $1
     ON CONFLICT (environment, subject, term) DO UPDATE
     SET recorded_at = now(),
         breached_since = CASE WHEN excluded.breached_since IS NOT NULL THEN coalesce(old.breached_since, now()) END
     WHERE (old.breached_since IS NULL) <> (excluded.breached_since IS NULL) OR old.recorded_at < now() - interval '58 minutes'
     RETURNING subject AS name, term, coalesce(breached_since = now(), false) AS "hasBegun"`,
    [environment, asJson(found)],
  );
}

export async function forgetSlas(tx: Transaction, environment: string, kept: readonly Promised[]): Promise<void> {
  await tx.rows(
    `DELETE FROM tidemark.sla_states WHERE environment = $1
       AND (subject, term) NOT IN (SELECT * FROM json_to_recordset($2) AS kept (name text, term text))`,
    [environment, asJson(kept)],
  );
}

/** One recorded look. Numbers are exact text: seconds for freshness, and percent for completeness. */
export interface SlaPoint {
  readonly checkedAt: string;
  readonly term: SlaTerm;
  readonly expected: string | null;
  /** Null if there was nothing to measure. */
  readonly actual: string | null;
  readonly isBreach: boolean;
}

/** The latest, oldest first. */
export async function readSlaHistory(tx: Transaction, environment: string, name: string, limit: number) {
  const points = await tx.rows<SlaPoint>(
    `SELECT ${isoText('checked_at')} AS "checkedAt", substr(audit, 5) AS term, expected, actual, status <> 'passed' AS "isBreach"
     FROM tidemark.check_results
     WHERE model = $2 AND environment = $1 AND audit IN ('sla_freshness', 'sla_completeness') AND NOT starts_with(run, '${PRETENDED}')
     ORDER BY checked_at DESC, id DESC LIMIT $3`,
    [environment, name, limit],
  );
  return points.reverse();
}
