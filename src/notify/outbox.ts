import { hashOf } from '../model/hash.ts';
import type { Webhook } from '../project/notify-config.ts';
import { isoText } from '../state/jobs.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Notification, StoredNotification } from './notification.ts';

const GIVE_UP_AFTER = `interval '1 day'`;
const KEEP_FOR = `interval '7 days'`;
const ROUTED_AT_ONCE = 1000;

/** Raises a notification. A worker sends it if and when the transaction commits. */
export async function notify(tx: Transaction, { key, ...body }: Notification): Promise<void> {
  await tx.rows('INSERT INTO tidemark.notifications (key, body) VALUES ($1, $2) ON CONFLICT DO NOTHING', [
    key && hashOf(key),
    JSON.stringify(body),
  ]);
}

function wants({ events, environments }: Webhook, { event, environment }: Notification): boolean {
  return events.includes(event) && (environment === null || !environments || environments.includes(environment));
}

/** Gives each new notification a delivery for each webhook that wants it. */
export async function route(tx: Transaction, webhooks: readonly Webhook[]): Promise<void> {
  const rows = await tx.rows<{ id: string; body: Notification }>(
    `UPDATE tidemark.notifications SET is_routed = true
     WHERE id IN (SELECT id FROM tidemark.notifications WHERE NOT is_routed ORDER BY id LIMIT ${ROUTED_AT_ONCE} FOR UPDATE SKIP LOCKED)
     RETURNING id, body`,
  );
  const deliveries = rows.flatMap(({ id, body }) =>
    webhooks.filter((webhook) => wants(webhook, body)).map(({ name }) => ({ id, name })),
  );
  if (deliveries.length === 0) return;
  await tx.rows(
    'INSERT INTO tidemark.deliveries (notification, webhook) SELECT * FROM json_to_recordset($1) AS wanted (id bigint, name text)',
    [JSON.stringify(deliveries)],
  );
}

/** Passes over what was raised while there was no webhook, so that a new one does not get old news. */
export async function dismiss(tx: Transaction, olderThanMillis: number): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.notifications SET is_routed = true WHERE NOT is_routed AND created_at < now() - $1 * interval '1 ms'`,
    [olderThanMillis],
  );
}

export async function trimOutbox(tx: Transaction): Promise<void> {
  await tx.rows(`DELETE FROM tidemark.notifications WHERE created_at < now() - ${KEEP_FOR}`);
}

/** The webhooks that have something to be sent. */
export function readBacklogs(tx: Transaction): Promise<{ webhook: string; isRetrying: boolean }[]> {
  return tx.rows(
    `SELECT webhook, max(attempts) > 0 AS "isRetrying" FROM tidemark.deliveries WHERE state = 'pending' GROUP BY webhook`,
  );
}

export async function expireDeliveries(tx: Transaction, webhook: string): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.deliveries SET state = 'expired' FROM tidemark.notifications
     WHERE id = notification AND webhook = $1 AND state = 'pending' AND created_at < now() - ${GIVE_UP_AFTER}`,
    [webhook],
  );
}

export async function readNext(tx: Transaction, webhook: string): Promise<StoredNotification | undefined> {
  const [row] = await tx.rows<{ id: string; time: string; body: Notification }>(
    `SELECT id, ${isoText('created_at')} AS time, body FROM tidemark.deliveries JOIN tidemark.notifications ON id = notification
     WHERE webhook = $1 AND state = 'pending' ORDER BY notification LIMIT 1`,
    [webhook],
  );
  return row && { id: row.id, time: row.time, ...row.body };
}

export interface Outcome {
  /** `refused`: the receiver will never take this message. */
  readonly state: 'sent' | 'pending' | 'refused';
  readonly error?: string;
}

export async function recordAttempt(tx: Transaction, id: string, webhook: string, outcome: Outcome): Promise<void> {
  await tx.rows(
    `UPDATE tidemark.deliveries SET state = $3, error = $4, attempts = attempts + 1
     WHERE notification = $1 AND webhook = $2 AND state = 'pending'`,
    [id, webhook, outcome.state, outcome.error],
  );
}
