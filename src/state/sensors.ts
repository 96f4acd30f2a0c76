import type { Transaction } from '../warehouse/transaction.ts';
import { millis } from './jobs.ts';

export interface SensorState {
  /** Counts the changes of its cursor, so that a tick can tell that another came between. */
  readonly revision: number;
  readonly cursor: string | null;
  readonly readyUntil: string | null;
  readonly tickedAt: number | null;
  /** Of its last tick. */
  readonly error: string | null;
  readonly lastRun: string | null;
}

export const UNTICKED: SensorState = {
  ...{ revision: 0, cursor: null, readyUntil: null },
  ...{ tickedAt: null, error: null, lastRun: null },
};

export async function readSensorStates(tx: Transaction, environment: string): Promise<Map<string, SensorState>> {
  const rows = await tx.rows<SensorState & { name: string }>(
    `SELECT name, revision, cursor, ready_until AS "readyUntil", ${millis('ticked_at')} AS "tickedAt", error, last_run AS "lastRun"
     FROM tidemark.sensors WHERE environment = $1`,
    [environment],
  );
  return new Map(rows.map(({ name, ...state }) => [name, state]));
}

/** Locks its row until the transaction ends. Gives false, and changes nothing, unless it is still at `revision`. */
export async function saveSensorState(tx: Transaction, environment: string, name: string, state: SensorState) {
  const { revision, cursor, readyUntil, tickedAt, error, lastRun } = state;
  const saved = await tx.rows(
    `INSERT INTO tidemark.sensors AS old (environment, name, revision, cursor, ready_until, ticked_at, error, last_run)
     VALUES ($1, $2, $3::int + 1, $4, $5, to_timestamp($6::float8 / 1000), $7, $8)
     ON CONFLICT (environment, name) DO UPDATE SET (revision, cursor, ready_until, ticked_at, error, last_run) =
       (excluded.revision, excluded.cursor, excluded.ready_until, excluded.ticked_at, excluded.error, excluded.last_run)
     WHERE old.revision = $3 RETURNING 1`,
    [environment, name, revision, cursor, readyUntil, tickedAt, error, lastRun],
  );
  return saved.length > 0;
}

export async function noteSensorRun(tx: Transaction, environment: string, name: string, runId: string): Promise<void> {
  await tx.rows('UPDATE tidemark.sensors SET last_run = $3 WHERE environment = $1 AND name = $2', [
    environment,
    name,
    runId,
  ]);
}

/** Gives those that the sensor has never used. */
export async function claimRunKeys(tx: Transaction, environment: string, sensor: string, keys: readonly string[]) {
  const rows = await tx.rows<{ key: string }>(
    'INSERT INTO tidemark.run_keys SELECT $1, $2, unnest($3::text[]) ON CONFLICT DO NOTHING RETURNING key',
    [environment, sensor, keys],
  );
  return new Set(rows.map(({ key }) => key));
}

export async function forgetRunKeys(tx: Transaction, environment: string, sensor: string): Promise<void> {
  await tx.rows('DELETE FROM tidemark.run_keys WHERE environment = $1 AND sensor = $2', [environment, sensor]);
}

export async function saveJobHold(tx: Transaction, jobId: string, sensor: string, readyUntil: string): Promise<void> {
  await tx.rows(
    'INSERT INTO tidemark.job_holds VALUES ($1, $2, $3) ON CONFLICT (job, sensor) DO UPDATE SET ready_until = $3',
    [jobId, sensor, readyUntil],
  );
}

/** By sensor: what it told this job, or else its last tick. */
export async function readReadyUntil(
  tx: Transaction,
  jobId: string,
  environment: string,
): Promise<Map<string, string>> {
  const rows = await tx.rows<{ name: string; time: string }>(
    `SELECT name, ready_until AS time, 1 AS rank FROM tidemark.sensors WHERE environment = $2 AND ready_until IS NOT NULL
     UNION ALL SELECT sensor, ready_until, 2 FROM tidemark.job_holds WHERE job = $1 ORDER BY rank`,
    [jobId, environment],
  );
  return new Map(rows.map(({ name, time }) => [name, time]));
}
