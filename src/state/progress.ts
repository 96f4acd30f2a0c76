import { nodeId, type Model } from '../model/model.ts';
import type { IsoSpan } from '../plan/plan.ts';
import { isNoteworthy, type CheckResult } from '../quality/result.ts';
import { literal, literalOrNull, sql, type Sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { rangeOf } from './dead-letters.ts';

export interface StepFailure {
  readonly message: string;
  /** What the failed batch was to write, if it got that far. */
  readonly interval?: IsoSpan;
  /** The checks that did not pass, in a batch that was rolled back. */
  readonly checks?: readonly CheckResult[];
}

/** Sets each model's total to what the job has done of it, plus what is left. */
export async function announceSteps(tx: Transaction, jobId: string, left: ReadonlyMap<string, number>): Promise<void> {
  if (left.size === 0) return;
  await tx.rows(
    `INSERT INTO tidemark.job_steps (job, model, position, intervals)
     SELECT $1, model, position + (SELECT count(*) FROM tidemark.job_steps WHERE job = $1), intervals + coalesce(done, 0)
     FROM unnest($2::text[], $3::int[]) WITH ORDINALITY AS step (model, intervals, position)
     LEFT JOIN (SELECT model, sum(intervals) AS done FROM tidemark.batches WHERE job = $1 GROUP BY model) AS so_far USING (model)
     ON CONFLICT (job, model) DO UPDATE SET intervals = excluded.intervals`,
    [jobId, [...left.keys()], [...left.values()]],
  );
}

export async function saveFailure(tx: Transaction, jobId: string, model: string, failure: StepFailure): Promise<void> {
  await tx.rows(
    `INSERT INTO tidemark.job_steps VALUES ($1, $2, 0, 1, $3) ON CONFLICT (job, model) DO UPDATE SET failure = excluded.failure`,
    [jobId, model, JSON.stringify(failure)],
  );
}

export interface BatchRecord {
  /** Absent when the batch computed no rows. */
  readonly span?: Span;
  readonly intervals: number;
  readonly rows: number;
  readonly results: readonly CheckResult[];
}

export function logBatch(jobId: string, model: Model, { span, intervals, rows, results }: BatchRecord): Sql {
  const range = span ? rangeOf(span) : sql`NULL`;
  const warnings = results.filter(isNoteworthy);
  const warned = literalOrNull(warnings.length > 0 ? JSON.stringify(warnings) : undefined);
  return sql`INSERT INTO tidemark.batches (job, model, relation, span, intervals, row_count, warnings) VALUES (${literal(jobId)}, ${literal(nodeId(model))}, ${literal(model.version.relation)}, ${range}, ${intervals}, ${rows}, ${warned})`;
}

export interface StepRecord {
  readonly model: string;
  /** In intervals. A model that is replaced whole counts as one. */
  readonly total: number;
  readonly done: number;
  readonly rows: number;
  readonly failure: StepFailure | null;
  /** The checks that warned or quarantined in the first batch that had any. */
  readonly warnings: readonly CheckResult[];
  readonly batchesWithWarnings: number;
}

export function readSteps(tx: Transaction, jobId: string): Promise<StepRecord[]> {
  return tx.rows(
    `SELECT model, intervals AS total, coalesce(done, 0) AS done, coalesce(rows, 0) AS rows, failure,
            coalesce(warnings, '[]') AS warnings, coalesce(warned, 0) AS "batchesWithWarnings"
     FROM tidemark.job_steps
     LEFT JOIN (SELECT model, sum(intervals)::int AS done, sum(row_count)::float8 AS rows, count(warnings)::int AS warned,
                       (array_agg(warnings) FILTER (WHERE warnings IS NOT NULL))[1] AS warnings
                FROM tidemark.batches WHERE job = $1 GROUP BY model) AS so_far USING (model)
     WHERE job = $1 ORDER BY position`,
    [jobId],
  );
}

export interface Pace {
  readonly rowsPerInterval: number;
  readonly secondsPerInterval: number;
}

/** Over each model's latest batches, in any version and environment. */
export async function readPaces(tx: Transaction, models: readonly Model[]): Promise<Map<string, Pace>> {
  if (models.length === 0) return new Map();
  const rows = await tx.rows<Pace & { name: string }>(
    `SELECT name, (sum(row_count) / sum(intervals))::float8 AS "rowsPerInterval",
            (extract(epoch FROM sum(finished_at - started_at)) / sum(intervals))::float8 AS "secondsPerInterval"
     FROM unnest($1::text[]) AS name,
       LATERAL (SELECT * FROM tidemark.batches WHERE model = name AND span IS NOT NULL ORDER BY finished_at DESC LIMIT 30) AS latest
     GROUP BY name`,
    [models.map(({ name }) => name)],
  );
  return new Map(rows.map((row) => [row.name, row]));
}
