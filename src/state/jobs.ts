import type { Retention } from '../model/retention.ts';
import type { Outlook } from '../plan/ledger.ts';
import type { PlanSummary } from '../plan/plan.ts';
import type { Scope } from '../plan/scope.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export type PlanPhase =
  | 'building'
  | 'awaiting_approval'
  | 'promoting'
  | 'promoted'
  | 'rejected'
  | 'superseded'
  | 'expired'
  | 'cancelled'
  | 'failed';
export type RunPhase = 'running' | 'completed' | 'cancelled' | 'failed';
export type Phase = PlanPhase | RunPhase;

/** What a plan or run was asked to do. It never changes. */
export interface JobRequest extends Scope {
  readonly type: 'plan' | 'run';
  readonly outlook: Outlook;
  /** For a plan, the deployment that it was made against. */
  readonly basedOn?: string | null;
  /** How long a promotion waits for readers with old snapshots, in milliseconds. */
  readonly snapshotTimeout?: number;
  /** For a plan, what its project's config said. */
  readonly retention?: Retention;
}

/** Who approved or rejected, by their own word. */
export interface Decision {
  readonly by?: string;
  readonly comment?: string;
}

export interface JobRecord {
  readonly id: string;
  readonly type: 'plan' | 'run';
  readonly environment: string;
  readonly phase: Phase;
  readonly paused: boolean;
  /** What it is waiting for, when that is not plain from the phase. */
  readonly notice: string | null;
  readonly error: string | null;
  readonly requestedBy: string;
  readonly decidedBy: string | null;
  readonly comment: string | null;
  readonly createdAt: string;
  readonly promotedAt: string | null;
  readonly finishedAt: string | null;
}

export const isoText = (column: string) => `to_char(${column}, 'YYYY-MM-DD"T"HH24:MI:SS"Z"')`;

export const millis = (column: string) => `floor(extract(epoch FROM ${column}) * 1000)::float8`;

const RECORDS = `SELECT id, type, environment, phase, is_paused AS paused, notice, error, requested_by AS "requestedBy",
  decided_by AS "decidedBy", comment, ${isoText('created_at')} AS "createdAt", ${isoText('promoted_at')} AS "promotedAt",
  ${isoText('finished_at')} AS "finishedAt" FROM tidemark.jobs`;

export async function createJob(
  tx: Transaction,
  id: string,
  request: JobRequest,
  requestedBy: string,
  summary?: PlanSummary,
): Promise<void> {
  const phase: Phase = request.type === 'plan' ? 'building' : 'running';
  await tx.rows(
    'INSERT INTO tidemark.jobs (id, type, environment, request, summary, phase, requested_by) VALUES ($1, $2, $3, $4, $5, $6, $7)',
    [
      id,
      request.type,
      request.outlook.environment,
      JSON.stringify(request),
      summary && JSON.stringify(summary),
      phase,
      requestedBy,
    ],
  );
}

export async function readRequest(tx: Transaction, id: string): Promise<JobRequest | undefined> {
  return (await tx.rows<{ request: JobRequest }>('SELECT request FROM tidemark.jobs WHERE id = $1', [id]))[0]?.request;
}

export async function readSummary(tx: Transaction, id: string): Promise<PlanSummary | null> {
  return (await tx.row<{ summary: PlanSummary | null }>('SELECT summary FROM tidemark.jobs WHERE id = $1', [id]))
    .summary;
}

export async function readJob(tx: Transaction, id: string, { lock = false } = {}): Promise<JobRecord | undefined> {
  return (await tx.rows<JobRecord>(`${RECORDS} WHERE id = $1 ${lock ? 'FOR UPDATE' : ''}`, [id]))[0];
}

/** All that are open, and the latest others. */
export function listJobs(tx: Transaction, limit: number, type?: JobRecord['type']): Promise<JobRecord[]> {
  return tx.rows(
    `${RECORDS} WHERE type = coalesce($2, type) AND (finished_at IS NULL OR id IN (
       SELECT id FROM tidemark.jobs WHERE type = coalesce($2, type) ORDER BY created_at DESC LIMIT $1)) ORDER BY created_at DESC`,
    [limit, type],
  );
}

export interface JobUpdate {
  readonly phase?: Phase;
  readonly isPaused?: boolean;
  readonly decision?: Decision;
}

export async function updateJob(tx: Transaction, id: string, { phase, isPaused, decision }: JobUpdate): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.jobs SET phase = coalesce($2, phase), is_paused = coalesce($3, is_paused), notice = NULL,
       decided_by = coalesce($4, decided_by), comment = coalesce($5, comment),
       decided_at = coalesce(decided_at, CASE WHEN $4 IS NOT NULL THEN now() END)
     WHERE id = $1 AND finished_at IS NULL`,
    [id, phase, isPaused, decision && (decision.by ?? 'unnamed'), decision?.comment],
  );
}

export async function setNotice(tx: Transaction, id: string, notice: string | null): Promise<void> {
  await tx.rows(
    'UPDATE tidemark.jobs SET notice = $2 WHERE id = $1 AND finished_at IS NULL AND notice IS DISTINCT FROM $2',
    [id, notice],
  );
}

export async function setError(tx: Transaction, id: string, error: string): Promise<void> {
  await tx.rows('UPDATE tidemark.jobs SET error = $2 WHERE id = $1 AND finished_at IS NULL', [id, error]);
}

/** A plan whose views have switched is promoted, whatever happened after. Gives the phase that stands. */
export async function closeJob(tx: Transaction, id: string, phase: Phase, error?: string): Promise<Phase> {
  await tx.rows(
    `UPDATE tidemark.jobs SET phase = CASE WHEN promoted_at IS NULL THEN $2 ELSE 'promoted' END,
       error = coalesce(error, $3), is_paused = false, notice = NULL, finished_at = clock_timestamp()
     WHERE id = $1 AND finished_at IS NULL`,
    [id, phase, error],
  );
  return (await readJob(tx, id))?.phase ?? phase;
}
