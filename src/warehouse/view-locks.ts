import { join, literal, sql, type Sql } from '../sql/text.ts';
import { recordDevSchemas } from '../state/dev-schemas.ts';
import { createSchemas } from '../state/schema.ts';
import { DEADLOCK, DEPENDENT_OBJECTS_EXIST, hasCode, LOCK_NOT_AVAILABLE, NotYet } from './errors.ts';
import type { Transaction } from './transaction.ts';
import type { ViewSwitch } from './view-switch.ts';

/** The longest that readers queue behind one attempt. Half of `deadlock_timeout` is used if that is less. */
const DEADLINE_MILLIS = 500;

export class ViewBusy extends NotYet {
  constructor(readonly view: string) {
    super(`Waiting for the transactions that are using ${view} to end.`);
  }
}

/**
 * Runs the DDL under one deadline, counted from the first lock on a view that readers know. A timeout for each lock
 * would add up, and outlast a reader's `deadlock_timeout`.
 *
 * A reader of several views deadlocks with us unless we begin with the view that it locks first. So the view that
 * stopped the last attempt goes first, and the rest are shuffled: each failure moves us nearer to the reader's first.
 */
export async function switchViews(tx: Transaction, switches: readonly ViewSwitch[], busyView?: string): Promise<void> {
  const fresh = switches.filter(({ exists }) => !exists);
  const created = await createSchemas(
    tx,
    switches.flatMap(({ change }) => (change.after ? [change.schema] : [])),
  );
  await recordDevSchemas(
    tx,
    created,
    switches.map(({ change }) => change),
  );
  await tx.run(...fresh.flatMap(({ statements }) => statements));

  const steps = switches
    .filter(({ exists }) => exists)
    .map((item) => ({ item, rank: item.change.name === busyView ? -1 : Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .flatMap(({ item }) => item.statements.map((statement) => ({ view: item.change.name, statement })));
  if (steps.length === 0) return;
  try {
    await tx.run(underOneDeadline(steps.map(({ statement }) => statement)));
  } catch (error) {
    // A dependent that appeared since we looked is handled by looking again.
    if (!hasCode(error, LOCK_NOT_AVAILABLE, DEADLOCK, DEPENDENT_OBJECTS_EXIST)) throw error;
    throw new ViewBusy(steps[Number(error.reported.detail) - 1]?.view ?? 'a view');
  }
}

function underOneDeadline(statements: readonly Sql[]): Sql {
  return sql`DO ${literal(sql`
    DECLARE
      statement text;
      step int := 0;
      deadline timestamptz := clock_timestamp() + least(current_setting('deadlock_timeout')::interval / 2, interval '${DEADLINE_MILLIS} ms');
    BEGIN
      FOREACH statement IN ARRAY ARRAY[${join(statements.map(literal))}] LOOP
        step := step + 1;
        PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM deadline - clock_timestamp()) * 1000)::int::text, true);
        EXECUTE statement;
      END LOOP;
    EXCEPTION WHEN lock_not_available OR deadlock_detected OR dependent_objects_still_exist THEN
      RAISE EXCEPTION USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = step::text;
    END`)}`;
}

/** The view, its row type and the relation behind it. */
const LOCKS_PER_VIEW = 3;

export async function lockTableWarning(tx: Transaction, views: number): Promise<string[]> {
  if (views < 100) return [];
  const { room } = await tx.row<{ room: number }>(
    `SELECT current_setting('max_locks_per_transaction')::int * (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int) AS room`,
  );
  if (views * LOCKS_PER_VIEW <= room) return [];
  return [
    `Switching ${views} views takes about ${views * LOCKS_PER_VIEW} locks, and the server promises only ${room}. If the promotion fails, raise max_locks_per_transaction.`,
  ];
}
