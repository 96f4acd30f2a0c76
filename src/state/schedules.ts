import type { Transaction } from '../warehouse/transaction.ts';
import { lockTopic } from './schema.ts';

/** Our copy of what a Schedule was made from. Temporal gives back only calendars, and lists Schedules with a delay. */
export interface ScheduleRecord {
  readonly id: string;
  /** Null for the janitor's. */
  readonly environment: string | null;
  readonly zone: string;
  readonly crons: readonly string[];
}

export function readSchedules(tx: Transaction): Promise<ScheduleRecord[]> {
  return tx.rows(
    `SELECT id, environment, zone, crons FROM tidemark.schedules ORDER BY environment <> 'prod', environment, id`,
  );
}

export async function saveSchedule(tx: Transaction, { id, environment, zone, crons }: ScheduleRecord): Promise<void> {
  await tx.rows(
    'INSERT INTO tidemark.schedules VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET crons = excluded.crons',
    [id, environment, zone, crons],
  );
}

/** Makes the next sync send them to Temporal again, whatever was done to them there. */
export async function distrustSchedules(tx: Transaction, environment: string): Promise<void> {
  await lockSchedules(tx, environment);
  await tx.rows(`UPDATE tidemark.schedules SET crons = '{}' WHERE environment = $1`, [environment]);
}

export async function forgetSchedule(tx: Transaction, id: string): Promise<void> {
  await tx.rows('DELETE FROM tidemark.schedules WHERE id = $1', [id]);
}

/** Held while an environment's Schedules, or the janitor's, are changed in Temporal. */
export function lockSchedules(tx: Transaction, environment: string | null): Promise<void> {
  return lockTopic(tx, `schedules ${environment ?? ''}`);
}
