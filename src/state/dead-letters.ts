// A dead letter belongs to the table that its row was meant for, and so to the environments that have that table.
import type { Model } from '../model/model.ts';
import { literal, sql, type Sql } from '../sql/text.ts';
import { toIso } from '../time/instant.ts';
import { DAWN, FOREVER, merge, type Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { isoText } from './evidence.ts';
import { millis } from './jobs.ts';

/** Without a span, all time. */
export const rangeText = (span: Span | undefined) => (span ? `[${toIso(span.start)},${toIso(span.end)})` : '(,)');

export const rangeOf = (span: Span | undefined): Sql => literal(rangeText(span));

/** For a span whose rows are being replaced. Its letters stay on record, and open again if their rows fail again. */
export function resolveLetters(jobId: string, { version }: Model, span: Span | undefined): Sql {
  const within = span
    ? sql`lower(span) >= ${literal(toIso(span.start))} AND lower(span) < ${literal(toIso(span.end))}`
    : sql`TRUE`;
  return sql`UPDATE tidemark.dead_letters SET resolved_at = now(), resolved_by = ${literal(jobId)} WHERE relation = ${literal(version.relation)} AND resolved_at IS NULL AND ${within}`;
}

const COLUMNS = sql`model, run, span, reasons, payload, digest, copy`;

/** A row that is caught again keeps its letter, with the earliest span that it is still missing from. */
const REOPEN = sql`ON CONFLICT (relation, digest, copy) DO UPDATE SET reasons = excluded.reasons, resolved_at = NULL, resolved_by = NULL,
  span = CASE WHEN dead_letters.resolved_at IS NULL THEN dead_letters.span ELSE excluded.span END`;

/** `rows` has span, reasons and payload. Equal rows are numbered, so that each keeps one letter of its own. */
export function fileLetters(jobId: string, { name, definition, version }: Model, rows: Sql): Sql {
  // Only where batches are appended is an equal row of a later batch another row.
  const identity =
    definition.kind.name === 'INCREMENTAL_UNMANAGED' ? sql`concat(span, payload)` : sql`CAST(payload AS text)`;
  return sql`INSERT INTO tidemark.dead_letters (relation, ${COLUMNS})
    SELECT ${literal(version.relation)}, ${literal(name)}, ${literal(jobId)}, span, reasons, payload, digest, row_number() OVER (PARTITION BY digest)
    FROM ${rows}, sha256(convert_to(${identity}, 'UTF8')) AS digest ${REOPEN}`;
}

/** A table that begins as a copy of another lacks the same rows. */
export function copyLetters(from: string, { version }: Model): Sql {
  return sql`INSERT INTO tidemark.dead_letters (relation, quarantined_at, ${COLUMNS})
    SELECT ${literal(version.relation)}, quarantined_at, ${COLUMNS} FROM tidemark.dead_letters
    WHERE relation = ${literal(from)} AND resolved_at IS NULL ${REOPEN}`;
}

export interface QuarantinedRow {
  readonly id: string;
  readonly model: string;
  /** The end is excluded. Both are null for a model that is replaced whole. */
  readonly intervalStart: string | null;
  readonly intervalEnd: string | null;
  /** The audits that it failed. */
  readonly reasons: readonly string[];
  /** By column, as text. */
  readonly payload: Readonly<Record<string, string | null>>;
  /** The plan or run that first caught it, and when. */
  readonly run: string;
  readonly quarantinedAt: string;
}

export interface QuarantineList {
  /** By model, how many rows are in quarantine. */
  readonly counts: Readonly<Record<string, number>>;
  /** Up to the limit, the latest intervals first. */
  readonly rows: readonly QuarantinedRow[];
}

const OF_MODEL = 'FROM tidemark.quarantine WHERE environment = $1 AND ($2::text IS NULL OR model = $2)';
const WITHIN = 'coalesce(interval_start, quarantined_at) <@ $3::tstzrange';

export async function listLetters(
  tx: Transaction,
  environment: string,
  model: string | undefined,
  limit: number,
  span?: Span,
): Promise<QuarantineList> {
  const within = rangeText(span);
  const counts = await tx.rows<{ model: string; count: number }>(
    `SELECT model, count(*)::float8 ${OF_MODEL} AND ${WITHIN} GROUP BY model ORDER BY model`,
    [environment, model, within],
  );
  const rows = await tx.rows<QuarantinedRow>(
    `SELECT id::text, model, ${isoText('interval_start')} AS "intervalStart", ${isoText('interval_end')} AS "intervalEnd", reasons,
            (SELECT json_object_agg(key, value) FROM json_each_text(payload)) AS payload, run, ${isoText('quarantined_at')} AS "quarantinedAt"
     FROM (SELECT * ${OF_MODEL} AND ${WITHIN} ORDER BY model, interval_start DESC, id LIMIT $4) AS listed`,
    [environment, model, within, limit],
  );
  return { counts: Object.fromEntries(counts.map((row) => [row.model, row.count])), rows };
}

/** The time in which a model has open letters. */
export async function readLetterSpans(tx: Transaction, environment: string, model: string): Promise<Span[]> {
  const spans = await tx.rows<{ start: number | null; end: number | null }>(
    `SELECT DISTINCT ${millis('interval_start')} AS start, ${millis('interval_end')} AS end ${OF_MODEL}`,
    [environment, model],
  );
  return merge(spans.map(({ start, end }) => ({ start: start ?? DAWN, end: end ?? FOREVER })));
}

/** For the janitor, before it forgets which tables prod has served. A letter of theirs may be a row's only copy. */
export const KEEP_PROD_LETTERS = sql`
  UPDATE tidemark.dead_letters SET was_in_prod = true WHERE NOT was_in_prod AND relation IN (
    SELECT unnest(relations) FROM tidemark.deployments JOIN tidemark.jobs USING (id)
    WHERE deployments.environment = 'prod' AND promoted_at IS NOT NULL)`;

/** The others go with their table. */
export const ABANDONED_LETTERS =
  'NOT was_in_prod AND NOT EXISTS (SELECT FROM tidemark.relations WHERE relations.id = relation)';
