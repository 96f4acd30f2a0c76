import { setTimeout as sleep } from 'node:timers/promises';
import { expiryOf, type Retention } from '../model/retention.ts';
import { publicViews, type ViewChange } from '../plan/publication.ts';
import { displayName } from '../sql/names.ts';
import { sql } from '../sql/text.ts';
import { readDeployment } from '../state/deployments.ts';
import { deleteEnvironment, readEnvironment, readEnvironments, type EnvironmentRecord } from '../state/environments.ts';
import { lockTopic, readWarehouseState } from '../state/schema.ts';
import type { Database } from '../warehouse/database.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { inspectViews } from '../warehouse/view-facts.ts';
import { switchViews, ViewBusy } from '../warehouse/view-locks.ts';
import { planSwitches } from '../warehouse/view-switch.ts';
import { listSome } from '../words.ts';
import { keptAfter } from './refusals.ts';
import { together, type Findings, type Kept } from './report.ts';

/** An environment whose time is up. */
export interface Expiry {
  readonly name: string;
  readonly expiredAt: number;
  readonly changes: readonly ViewChange[];
  /** The full names of the views that go with it. */
  readonly views: readonly string[];
  /** An environment goes whole or not at all. */
  readonly kept?: Kept;
}

const ATTEMPTS = 3;

/** Nothing if it has not expired. */
export async function examineEnvironment(
  tx: Transaction,
  record: EnvironmentRecord,
  retention: Retention,
  now: number,
): Promise<Expiry | undefined> {
  const { name, openJobs } = record;
  const expiredAt = expiryOf(record, retention);
  if (expiredAt === undefined || expiredAt > now) return undefined;

  const changes = Array.from(
    publicViews(await readDeployment(tx, record.deployment)),
    ([view, { schema, table, model }]) => {
      return { name: view, schema, table, before: model };
    },
  );
  // Whatever has taken a view's name is not ours.
  const own = (await inspectViews(tx, changes)).flatMap(({ current, kept }, i) =>
    current && current.behind === changes[i]?.before.version.relation ? [current, ...kept] : kept,
  );
  const dependents = new Set(own.flatMap((view) => view.dependents.map((dependent) => dependent.name)));
  const expiry = { name, expiredAt, changes, views: own.map(({ schema, table }) => displayName(schema, table)) };
  const keep = (cause: Kept['cause'], reason: string) => ({
    ...expiry,
    kept: { type: 'environment' as const, name, cause, reason },
  });
  if (openJobs.length > 0) return keep('busy', `${listSome(openJobs)} has not ended`);
  return dependents.size > 0 ? keep('dependents', `its views are used by ${listSome([...dependents])}`) : expiry;
}

export function findingsOf({ name, kept }: Expiry): Findings {
  return kept ? { removed: [], kept: [kept] } : { removed: [{ type: 'environment', name }], kept: [] };
}

/** Deletes the environments that have expired, or just one of them. */
export async function expireEnvironments(database: Database, retention: Retention, only?: string): Promise<Findings> {
  const [records, { now }] = await database.read(
    async (tx) => [await readEnvironments(tx), await readWarehouseState(tx)] as const,
  );
  const findings: Findings[] = [];
  for (const record of records) {
    const isDue = (expiryOf(record, retention) ?? Infinity) <= now && (only ?? record.name) === record.name;
    if (isDue) findings.push(await expire(database, record.name, retention, now));
  }
  return together(...findings);
}

async function expire(database: Database, name: string, retention: Retention, now: number): Promise<Findings> {
  let busyView: string | undefined;
  for (let attempt = 1; ; attempt++) {
    try {
      return await database.transaction(async (tx) => {
        await tx.run(sql`SET LOCAL lock_timeout = '3s'`);
        // The lock of a promotion, which may have given the environment a new lease.
        await lockTopic(tx, `environment ${name}`);
        const record = await readEnvironment(tx, name);
        const expiry = record && (await examineEnvironment(tx, record, retention, now));
        if (!expiry) return together();
        if (!expiry.kept) {
          const switches = await planSwitches(tx, expiry.changes, { environment: name, registerComments: false });
          await deleteEnvironment(tx, name, expiry.expiredAt);
          await switchViews(tx, switches, busyView);
        }
        return findingsOf(expiry);
      });
    } catch (error) {
      if (!(error instanceof ViewBusy) || attempt >= ATTEMPTS)
        return { removed: [], kept: [keptAfter(error, { type: 'environment', name })] };
      busyView = error.view;
      // The readers that queued behind the attempt get their turn.
      await sleep(300 * attempt);
    }
  }
}
