import type { Transaction } from '../warehouse/transaction.ts';
import { isoText } from './jobs.ts';
import type { StepFailure } from './progress.ts';

/** A plan that was never promoted says nothing about what its environment serves. */
const SERVES = `jobs.environment = $1 AND (jobs.type = 'run' OR jobs.promoted_at IS NOT NULL)`;

export interface AssetFailure extends StepFailure {
  readonly jobId: string;
  readonly at: string;
}

/** By the name of a table's work, its latest failure in an environment, unless a batch has since made up for it. */
export async function readStandingFailures(
  tx: Transaction,
  environment: string,
  relations: readonly string[],
): Promise<Map<string, AssetFailure>> {
  const rows = await tx.rows<{ model: string; jobId: string; at: string; failure: StepFailure }>(
    `SELECT model, job AS "jobId", ${isoText('ended')} AS at, failure
     FROM (SELECT DISTINCT ON (model) model, job, failure, created_at, coalesce(finished_at, created_at) AS ended
           FROM tidemark.job_steps JOIN tidemark.jobs ON id = job
           WHERE failure IS NOT NULL AND ${SERVES} ORDER BY model, created_at DESC) AS latest
     WHERE NOT EXISTS (
       SELECT FROM tidemark.batches AS later
       WHERE later.model = latest.model AND later.finished_at > created_at AND later.job <> latest.job AND relation = ANY($2)
         AND (span IS NULL OR span && tstzrange((failure #>> '{interval,0}')::timestamptz, (failure #>> '{interval,1}')::timestamptz)))`,
    [environment, relations],
  );
  return new Map(rows.map(({ model, failure, ...job }) => [model, { ...failure, ...job }]));
}

export interface AssetBatch {
  readonly jobId: string;
  readonly start: string;
  /** Excluded. */
  readonly end: string;
  readonly intervals: number;
  readonly rows: number;
  readonly seconds: number;
  readonly finishedAt: string;
}

/** Newest first: those that wrote the tables served now, and those of the environment's earlier versions. */
export function readBatches(
  tx: Transaction,
  environment: string,
  tables: { readonly names: readonly string[]; readonly relations: readonly string[] },
  limit: number,
): Promise<AssetBatch[]> {
  return tx.rows(
    `SELECT job AS "jobId", ${isoText('lower(span)')} AS start, ${isoText('upper(span)')} AS end, intervals,
            row_count::float8 AS rows, extract(epoch FROM batches.finished_at - started_at)::float8 AS seconds,
            ${isoText('batches.finished_at')} AS "finishedAt"
     FROM tidemark.batches LEFT JOIN tidemark.jobs ON id = job
     WHERE model = ANY($2) AND NOT isempty(span) AND (relation = ANY($3) OR ${SERVES})
     ORDER BY batches.finished_at DESC LIMIT $4`,
    [environment, tables.names, tables.relations, limit],
  );
}

export interface JobTotals {
  /** For a plan, the first model that it changes or restates, and how many models it changes. */
  readonly firstModel: string | null;
  readonly changes: number;
  readonly models: number;
  readonly failedModels: number;
  /** In intervals. */
  readonly total: number;
  readonly done: number;
  readonly rows: number;
}

export async function readJobTotals(tx: Transaction, ids: readonly string[]): Promise<Map<string, JobTotals>> {
  const rows = await tx.rows<JobTotals & { id: string }>(
    `SELECT id, coalesce(summary #>> '{changes,0,model}', summary #>> '{restates,0}') AS "firstModel",
            coalesce(json_array_length(summary -> 'changes'), 0) AS changes, steps.*, batches.*
     FROM tidemark.jobs,
       LATERAL (SELECT count(*)::int AS models, count(failure)::int AS "failedModels", coalesce(sum(intervals), 0)::int AS total
                FROM tidemark.job_steps WHERE job = id) AS steps,
       LATERAL (SELECT coalesce(sum(intervals), 0)::int AS done, coalesce(sum(row_count), 0)::float8 AS rows
                FROM tidemark.batches WHERE job = id) AS batches
     WHERE id = ANY($1)`,
    [ids],
  );
  return new Map(rows.map(({ id, ...totals }) => [id, totals]));
}
