import { RELATIONS_LOCK } from '../deploy/create-relations.ts';
import { displayName } from '../sql/names.ts';
import { literal, sql } from '../sql/text.ts';
import { readInventory, type Inventory } from '../state/inventory.ts';
import { lockTopic } from '../state/schema.ts';
import type { Database } from '../warehouse/database.ts';
import { readDependents } from '../warehouse/dependents.ts';
import { DATA_SCHEMA, physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { listSome } from '../words.ts';
import { findSoleCopies } from './history.ts';
import { keptAfter } from './refusals.ts';
import { together, type Findings, type Kept, type Removed } from './report.ts';
import { unusedRelations } from './usage.ts';

export interface SweepRules {
  readonly ttl: number;
  /** The full names of tables whose history someone has given up. */
  readonly released: readonly string[];
}

interface RelationSurvey {
  /** By id, in the order of dropping. */
  readonly doomed: ReadonlyMap<string, Removed>;
  readonly kept: readonly Kept[];
}

/** Bounds the locks that one transaction holds, and how long a plan waits for it. */
const DROPS_PER_TRANSACTION = 50;

export const fullName = (relation: string) => displayName(DATA_SCHEMA, relation);

/** Sorts the relations that nothing of ours uses. `leaving` names views that count as dropped already. */
export async function surveyRelations(
  tx: Transaction,
  inventory: Inventory,
  { ttl, released }: SweepRules,
  leaving: ReadonlySet<string> = new Set(),
): Promise<RelationSurvey> {
  const unused = unusedRelations(inventory, ttl);
  const locked = await readLocked(tx);
  const readable = unused.map(({ id }) => id).filter((id) => !locked.has(id));
  const sizes = await readSizes(tx, readable);
  const users = await findUsers(
    tx,
    unused.map(({ id }) => id),
    leaving,
  );
  const soleCopies = await findSoleCopies(
    tx,
    inventory,
    readable.filter((id) => !released.includes(fullName(id))),
  );

  const [doomed, kept] = [new Map<string, Removed>(), [] as Kept[]];
  for (const { id, model, isView } of unused) {
    const subject = {
      type: isView ? 'view' : 'table',
      name: fullName(id),
      model,
      bytes: isView ? undefined : sizes.get(id),
    } as const;
    const [usedBy, history] = [users(id), soleCopies.get(id)];
    if (usedBy.length > 0) kept.push({ ...subject, cause: 'dependents', reason: `it is used by ${listSome(usedBy)}` });
    else if (locked.has(id)) kept.push({ ...subject, cause: 'busy', reason: 'a transaction is using it' });
    else if (history) kept.push({ ...subject, cause: 'history', reason: history });
    else doomed.set(id, subject);
  }
  return { doomed, kept };
}

/** Even to measure one of these would mean waiting. */
async function readLocked(tx: Transaction): Promise<Set<string>> {
  const rows = await tx.rows<{ id: string }>(
    `SELECT relname AS id FROM pg_locks JOIN pg_class ON pg_class.oid = relation
     WHERE mode = 'AccessExclusiveLock' AND relnamespace = to_regnamespace('${DATA_SCHEMA}')
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
  );
  return new Set(rows.map(({ id }) => id));
}

async function readSizes(tx: Transaction, relations: readonly string[]): Promise<Map<string, number>> {
  const rows = await tx.rows<{ id: string; bytes: number }>(
    `SELECT id, coalesce(pg_total_relation_size(to_regclass('${DATA_SCHEMA}.' || quote_ident(id))), 0)::float8 AS bytes FROM unnest($1::text[]) AS id`,
    [relations],
  );
  return new Map(rows.map(({ id, bytes }) => [id, bytes]));
}

/** Looks through our own unused views, to name the user's object at the end of the chain. */
async function findUsers(
  tx: Transaction,
  unused: readonly string[],
  leaving: ReadonlySet<string>,
): Promise<(id: string) => string[]> {
  const dependents = new Map(Array.from(await readDependents(tx, unused), ([id, found]) => [fullName(id), found]));
  return (id) => {
    const [reached, users] = [new Set([fullName(id)]), new Set<string>()];
    for (const name of reached) {
      for (const { description, relation } of dependents.get(name) ?? []) {
        if (relation !== null && dependents.has(relation)) reached.add(relation);
        else if (!leaving.has(relation ?? '')) users.add(description);
      }
    }
    return [...users];
  };
}

/** The survey may read whole tables, so it is made before the lock is taken. */
export async function dropRelations(database: Database, rules: SweepRules): Promise<Findings> {
  const { doomed, kept } = await database.read(async (tx) => surveyRelations(tx, await readInventory(tx), rules));
  const findings: Findings[] = [{ removed: [], kept }];
  for (const left = [...doomed]; left.length > 0;) {
    const group = left.splice(0, DROPS_PER_TRANSACTION);
    findings.push(await database.transaction((tx) => dropGroup(tx, group, rules.ttl)));
  }
  return together(...findings);
}

/**
 * A plan is stored before it takes this lock to look for its relations. So either it is seen here and keeps them, or
 * it finds them gone and builds them again.
 */
async function dropGroup(tx: Transaction, group: readonly [string, Removed][], ttl: number): Promise<Findings> {
  await lockTopic(tx, RELATIONS_LOCK);
  const unused = new Set(unusedRelations(await readInventory(tx), ttl).map(({ id }) => id));
  const [removed, kept] = [[] as Removed[], [] as Kept[]];
  await tx.run(sql`SET LOCAL lock_timeout = '50ms'`);
  for (const [id, subject] of group.filter(([relation]) => unused.has(relation))) {
    try {
      await tx.run(
        sql`SAVEPOINT dropping`,
        sql`DROP ${subject.type === 'view' ? sql`VIEW` : sql`TABLE`} IF EXISTS ${physical(id)}`,
        sql`DELETE FROM tidemark.relations WHERE id = ${literal(id)}`,
        sql`RELEASE dropping`,
      );
      removed.push(subject);
    } catch (error) {
      kept.push(keptAfter(error, subject));
      await tx.run(sql`ROLLBACK TO dropping`);
    }
  }
  return { removed, kept };
}
