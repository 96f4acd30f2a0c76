import type { LogLine } from '../assets/context.ts';
import { isPartitioned } from '../model/model.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Batch } from '../warehouse/writers/writer.ts';
import { rangeText } from './dead-letters.ts';
import type { Occasion } from './evidence.ts';
import { isoText } from './jobs.ts';

/** One call of an asset: one whose rows were committed, or one that failed. Times are ISO text in UTC. */
export interface Materialization {
  readonly model: string;
  /** The plan or run. */
  readonly job: string;
  /** Where it ran. Another environment may share its table. */
  readonly environment: string;
  /** Null for an asset that is replaced whole. */
  readonly intervalStart: string | null;
  readonly intervalEnd: string | null;
  /** How many it gave. Null if it failed. */
  readonly rows: number | null;
  readonly metadata: Readonly<Record<string, unknown>>;
  /** The last 100. */
  readonly logs: readonly LogLine[];
  readonly error: string | null;
  readonly seconds: number;
  readonly finishedAt: string;
}

interface Outcome extends Partial<Pick<Materialization, 'metadata' | 'error'>> {
  readonly logs: readonly LogLine[];
  readonly startedAt: number;
  readonly count?: number;
}

const spanOf = ({ model, span }: Batch) => (isPartitioned(model) ? rangeText(span) : null);

export async function saveMaterialization(tx: Transaction, job: Occasion, batch: Batch, outcome: Outcome) {
  const { count, metadata = {}, logs, error, startedAt } = outcome;
  const { name, version } = batch.model;
  await tx.rows(
    `INSERT INTO tidemark.materializations (job, environment, model, relation, span, row_count, metadata, logs, error, seconds)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
    [
      ...[job.id, job.outlook.environment, name, version.relation, spanOf(batch), count],
      ...[JSON.stringify(metadata), JSON.stringify(logs), error, (Date.now() - startedAt) / 1000],
    ],
  );
}

export async function countFailures(tx: Transaction, job: Occasion, batch: Batch): Promise<number> {
  const { count } = await tx.row<{ count: number }>(
    `SELECT count(*)::int FROM tidemark.materializations
     WHERE job = $1 AND error IS NOT NULL AND relation = $2 AND span IS NOT DISTINCT FROM $3`,
    [job.id, batch.model.version.relation, spanOf(batch)],
  );
  return count;
}

/** Those that filled these tables of a model, and those that the environment made. Newest first. */
export function readMaterializations(
  tx: Transaction,
  of: { readonly model: string; readonly environment: string; readonly relations: readonly string[] },
  limit: number,
): Promise<Materialization[]> {
  return tx.rows(
    `SELECT model, job, environment, ${isoText('lower(span)')} AS "intervalStart", ${isoText('upper(span)')} AS "intervalEnd",
            row_count::float8 AS rows, metadata, logs, error, seconds, ${isoText('finished_at')} AS "finishedAt"
     FROM tidemark.materializations WHERE model = $1 AND (environment = $2 OR (relation = ANY($3) AND error IS NULL))
     ORDER BY id DESC LIMIT $4`,
    [of.model, of.environment, of.relations, limit],
  );
}
