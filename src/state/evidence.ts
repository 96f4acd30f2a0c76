import type { CheckResult, CheckStatus } from '../quality/result.ts';
import { literal, sql, type Sql } from '../sql/text.ts';
import { toIso } from '../time/instant.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** A plan, a run, or a call of `tidemark audit`. */
export interface Occasion {
  readonly id: string;
  readonly outlook: { readonly environment: string };
}

/** Statements to send along with others, so that evidence costs no round trip. Samples are left out: they are data. */
export function recordEvidence(
  { id, outlook }: Occasion,
  results: readonly CheckResult[],
  isRolledBack = false,
): Sql[] {
  if (results.length === 0) return [];
  const rows = results.map(({ span, sample, query, outcome, ...figures }) => ({
    ...figures,
    interval_start: span && toIso(span.start),
    interval_end: span && toIso(span.end),
  }));
  const columns = sql`model, source, audit, interval_start, interval_end, measure, expected, actual, variance, status`;
  return [
    sql`INSERT INTO tidemark.check_results (run, environment, rolled_back, ${columns})
        SELECT ${literal(id)}, ${literal(outlook.environment)}, ${isRolledBack ? sql`TRUE` : sql`FALSE`}, ${columns}
        FROM json_populate_recordset(CAST(NULL AS tidemark.check_results), ${literal(JSON.stringify(rows))})`,
  ];
}

/** A row of the view `tidemark.evidence`. Times are ISO text in UTC, and numbers are exact text. */
export interface EvidenceRecord {
  readonly id: string;
  readonly checkedAt: string;
  readonly run: string;
  readonly environment: string;
  readonly model: string;
  readonly source: string | null;
  readonly audit: string;
  readonly intervalStart: string | null;
  readonly intervalEnd: string | null;
  readonly measure: string;
  readonly expected: string | null;
  readonly actual: string | null;
  readonly variance: string | null;
  readonly status: CheckStatus;
  readonly rolledBack: boolean;
}

export interface EvidenceFilter {
  readonly environment?: string;
  /** A model, a source or a standalone audit. */
  readonly model?: string;
  readonly run?: string;
  readonly status?: CheckStatus;
  /** Of the time of checking, the end excluded. */
  readonly since?: string;
  readonly until?: string;
}

export const isoText = (column: string) => `(to_json(${column} AT TIME ZONE 'UTC') #>> '{}') || 'Z'`;

export const EVIDENCE_COLUMNS = `id, ${isoText('checked_at')} AS "checkedAt", run, environment, model, source, audit,
  ${isoText('interval_start')} AS "intervalStart", ${isoText('interval_end')} AS "intervalEnd",
  measure, expected, actual, variance, status, rolled_back AS "rolledBack"`;

/** The records after an id, oldest first. */
export function readEvidence(
  tx: Transaction,
  { environment, model, run, status, since, until }: EvidenceFilter,
  after: string,
  limit: number,
): Promise<EvidenceRecord[]> {
  return tx.rows(
    `SELECT ${EVIDENCE_COLUMNS}
     FROM tidemark.evidence
     WHERE id > $1 AND ($3::text IS NULL OR environment = $3) AND ($4::text IS NULL OR $4 IN (model, source))
       AND ($5::text IS NULL OR run = $5) AND ($6::text IS NULL OR status = $6)
       AND ($7::timestamptz IS NULL OR checked_at >= $7) AND ($8::timestamptz IS NULL OR checked_at < $8)
     ORDER BY id LIMIT $2`,
    [after, limit, environment, model, run, status, since, until],
  );
}
