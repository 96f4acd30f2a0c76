// The evidence, by feed and by day of the data.
import type { Reach } from '../plan/lateness.ts';
import type { CheckResult, CheckStatus } from '../quality/result.ts';
import { sql } from '../sql/text.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { EVIDENCE_COLUMNS, type EvidenceRecord } from './evidence.ts';
import { millis } from './jobs.ts';

export interface Feed {
  readonly model: string;
  readonly zone: string;
  /** The intervals that are not done, as a multirange. Null for a model that is not filled by interval. */
  readonly gaps: string | null;
}

export interface QualityScope {
  readonly environment: string;
  /** The tables that it serves, some of which another environment built and checked. */
  readonly relations: readonly string[];
  readonly feeds: readonly Feed[];
  /** Dates, both included. */
  readonly first: string;
  readonly last: string;
  readonly model?: string;
}

const valuesOf = ({ environment, relations, feeds, first, last, model }: QualityScope) => [
  environment,
  relations,
  JSON.stringify(feeds),
  first,
  last,
  model,
];

/** `results` has the evidence near these days. Plans that were never promoted are left out. */
const RESULTS = `
  WITH feeds AS (SELECT * FROM json_to_recordset($3) AS feed (model text, zone text, gaps tstzmultirange)),
  adopted AS (
    SELECT DISTINCT job AS run, model FROM tidemark.batches JOIN tidemark.jobs ON id = job
    WHERE relation = ANY($2) AND (environment <> $1 OR type = 'plan')
  ),
  results AS NOT MATERIALIZED (
    SELECT evidence.*, coalesce(zone, 'UTC') AS zone, gaps, starts, ends, tstzrange(starts, ends) AS span
    FROM tidemark.evidence LEFT JOIN feeds USING (model) LEFT JOIN adopted USING (run, model),
      LATERAL (SELECT coalesce(interval_start, date_bin('1 minute', checked_at, 'epoch')) AS starts) AS first,
      LATERAL (SELECT coalesce(interval_end, starts + interval '1 minute') AS ends) AS last
    WHERE ($6::text IS NULL OR model = $6)
      AND coalesce(interval_end, checked_at) > $4::date - 1 AND coalesce(interval_start, checked_at) < $5::date + 2
      AND (environment = $1 AND run NOT IN (SELECT id FROM tidemark.jobs WHERE type = 'plan' AND promoted_at IS NULL)
           OR NOT rolled_back AND adopted.run IS NOT NULL)
  )`;

const DAYS_OF_SPAN = `generate_series(greatest((starts AT TIME ZONE zone)::date, $4::date)::timestamp,
  least(((ends - interval '1 microsecond') AT TIME ZONE zone)::date, $5::date)::timestamp, '1 day') AS day`;

/**
 * `daily` has each of these results once for each day that it covers; one without an interval counts on the day of its
 * check. A result stands until later ones of the same check cover its part of the day, and one that was rolled back
 * stands only while its intervals are still not done. A quarantine of several days is a break only on the days of its rows.
 */
const dailyOf = (results: string) => `
  caught AS (
    SELECT DISTINCT model, (lower(span) AT TIME ZONE zone)::date AS caught_on FROM tidemark.dead_letters JOIN feeds USING (model)
  ),
  parts AS (
    SELECT results.*, day::date, span <@ whole AS is_within_day,
           multirange(CASE WHEN interval_start IS NULL THEN whole ELSE whole * span END) AS part
    FROM ${results} AS results, ${DAYS_OF_SPAN},
      tstzrange(day AT TIME ZONE zone, (day + interval '1 day') AT TIME ZONE zone) AS whole
  ),
  daily AS (
    SELECT parts.*, NOT isempty(CASE WHEN rolled_back AND gaps IS NOT NULL AND interval_start IS NOT NULL THEN part * gaps ELSE part END
                - coalesce(range_agg(part) FILTER (WHERE NOT (rolled_back AND status = 'passed')) OVER later, '{}'))
              AND NOT (rolled_back AND status = 'passed') AS stands,
           CASE WHEN status = 'quarantined' AND NOT is_within_day AND caught_on IS NULL THEN 'passed' ELSE status END AS verdict
    FROM parts LEFT JOIN caught ON caught.model = parts.model AND caught_on = day
    WINDOW later AS (PARTITION BY parts.model, day, source, audit, measure ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
  )`;

export interface DayRecord {
  readonly model: string;
  readonly day: string;
  /** The worst of the results that stand. */
  readonly status: CheckStatus | null;
  readonly checks: number;
  readonly breaks: number;
  readonly variance: number | null;
}

const VARIANCE = `CASE WHEN status = 'passed' AND audit NOT LIKE 'reconcile%' THEN NULL WHEN variance = 0 THEN 0
  WHEN expected ~ '^-?\\d+(\\.\\d+)?$' THEN round(abs(variance / nullif(expected::numeric, 0)), 12) END`;

/** Nearly all results are passes that are days from any break of their audit. Those are only counted. */
export function readQualityDays(tx: Transaction, scope: QualityScope): Promise<DayRecord[]> {
  // Otherwise they are sorted on disk.
  tx.defer(sql`SET LOCAL work_mem = '64MB'`);
  return tx.rows(
    `${RESULTS}, troubled AS (
       SELECT model, audit, range_agg(tstzrange(starts - interval '26 hours', ends + interval '26 hours')) AS near
       FROM results WHERE status <> 'passed' GROUP BY 1, 2
     ), ${dailyOf('(SELECT results.* FROM results JOIN troubled USING (model, audit) WHERE span && near)')},
     quiet AS (
       SELECT model, zone, starts, ends, count(*) AS checks, NOT bool_and(rolled_back) AS stands, max(${VARIANCE}) AS variance
       FROM results LEFT JOIN troubled USING (model, audit) WHERE (span && near) IS NOT TRUE GROUP BY 1, 2, 3, 4
     ), counted AS (
       SELECT model, day::date, 'passed' AS verdict, stands, checks, variance FROM quiet, ${DAYS_OF_SPAN}
       UNION ALL SELECT model, day, verdict, stands, 1, ${VARIANCE} FROM daily
     ), ranks AS (SELECT ARRAY['passed', 'quarantined', 'warned', 'failed'] AS ranked)
     SELECT model, day::text, ranked[max(array_position(ranked, verdict)) FILTER (WHERE stands)] AS status,
            sum(checks)::int AS checks, count(*) FILTER (WHERE verdict <> 'passed')::int AS breaks, max(variance)::float8 AS variance
     FROM counted, ranks GROUP BY model, day, ranked`,
    valuesOf(scope),
  );
}

export interface DayEvidence extends EvidenceRecord {
  /** False once a later check, or a later batch, has taken its place. */
  readonly stands: boolean;
}

/** The breaks that stand first, then the other breaks, then the passes, each newest first. */
export function readDayEvidence(tx: Transaction, scope: QualityScope, limit: number): Promise<DayEvidence[]> {
  return tx.rows(
    `${RESULTS}, ${dailyOf('results')} SELECT ${EVIDENCE_COLUMNS}, stands FROM daily ORDER BY status = 'passed', NOT stands, daily.id DESC LIMIT $7`,
    [...valuesOf(scope), limit],
  );
}

/** What these jobs kept of a model's checks that did not pass, with sample rows. */
export async function readFindings(tx: Transaction, jobs: readonly string[], model: string) {
  const rows = await tx.rows<{ job: string; finding: CheckResult }>(
    `SELECT job, finding
     FROM (SELECT job, failure -> 'checks' AS found FROM tidemark.job_steps WHERE job = ANY($1)
           UNION ALL SELECT job, warnings FROM tidemark.batches WHERE job = ANY($1) AND warnings IS NOT NULL) AS kept,
       json_array_elements(found) AS finding
     WHERE finding ->> 'model' = $2`,
    [jobs, model],
  );
  return rows.map(({ job, finding }) => ({ ...finding, run: job }));
}

/** By feed and day, how many rows are in quarantine. */
export function readQuarantineDays(tx: Transaction, { environment, feeds, model }: QualityScope) {
  return tx.rows<{ model: string; day: string; count: number }>(
    `SELECT model, (coalesce(interval_start, quarantined_at) AT TIME ZONE zone)::date::text AS day, count(*)::float8
     FROM tidemark.quarantine JOIN json_to_recordset($2) AS feed (model text, zone text) USING (model)
     WHERE environment = $1 AND ($3::text IS NULL OR model = $3) GROUP BY 1, 2`,
    [environment, JSON.stringify(feeds), model],
  );
}

/** By model, how far its data reached by the end of each UTC day on which it was written, oldest first. */
export function readReaches(tx: Transaction, { environment, relations, model }: QualityScope) {
  return tx.rows<Reach>(
    `SELECT model, batches.finished_at::date::text AS day, ${millis('max(upper(span))')} AS reach
     FROM tidemark.batches LEFT JOIN tidemark.jobs ON id = job
     WHERE NOT isempty(span) AND ($3::text IS NULL OR model = $3)
       AND (relation = ANY($2) OR environment = $1 AND (type = 'run' OR promoted_at IS NOT NULL))
     GROUP BY 1, 2 ORDER BY 2`,
    [environment, relations, model],
  );
}

export interface CheckTally {
  readonly model: string;
  readonly source: string | null;
  readonly audit: string;
  /** How many of its results had each status. */
  readonly counts: Readonly<Partial<Record<CheckStatus, number>>>;
}

/** The checks of one plan or run, and those that earlier jobs ran on the tables that a plan takes over. */
export function readCheckTallies(tx: Transaction, jobId: string, models: readonly string[]): Promise<CheckTally[]> {
  return tx.rows(
    `WITH taken AS (
       SELECT DISTINCT job, model FROM tidemark.batches
       WHERE model = ANY($2) AND relation IN (SELECT unnest(relations) FROM tidemark.deployments WHERE id = $1)
         AND started_at < (SELECT created_at FROM tidemark.jobs WHERE id = $1)
     ), found AS (
       SELECT * FROM tidemark.evidence WHERE run = $1
       UNION ALL SELECT evidence.* FROM tidemark.evidence JOIN taken USING (model) WHERE run = job AND NOT rolled_back
     )
     SELECT model, source, audit, json_object_agg(status, count) AS counts
     FROM (SELECT model, source, audit, status, count(*) FROM found GROUP BY 1, 2, 3, 4) AS counted
     GROUP BY 1, 2, 3 ORDER BY bool_and(status = 'passed'), 1, 2, 3`,
    [jobId, models],
  );
}
