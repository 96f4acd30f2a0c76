import { TidemarkError } from '../errors.ts';
import { hashOf } from '../model/hash.ts';
import { identifier, sql, verbatim } from '../sql/text.ts';
import { NOW_MILLIS } from '../warehouse/catalog.ts';
import type { Database } from '../warehouse/database.ts';
import { hasCode, INSUFFICIENT_PRIVILEGE } from '../warehouse/errors.ts';
import { DATA_SCHEMA } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { MIGRATIONS } from './migrations/index.ts';

const OLDEST_SERVER = 15;

export interface WarehouseState {
  readonly now: number;
  readonly database: string;
  readonly serverVersion: number;
  /** 0 until the first plan is applied or the first worker starts. */
  readonly schemaVersion: number;
  /** Sets this warehouse's task queue and workflow ids apart from those of others in a Temporal namespace. */
  readonly id?: string;
}

/** Writes nothing. Refuses a server that is too old, and a schema that is too new. */
export async function readWarehouseState(tx: Transaction): Promise<WarehouseState> {
  const { isInstalled, ...server } = await tx.row<{
    now: number;
    database: string;
    serverVersion: number;
    isInstalled: boolean;
  }>(
    `SELECT ${NOW_MILLIS} AS now, current_database() AS database, current_setting('server_version_num')::int / 10000 AS "serverVersion",
            EXISTS (SELECT FROM pg_class WHERE relname = 'warehouse' AND relnamespace = to_regnamespace('tidemark')) AS "isInstalled"`,
  );
  if (server.serverVersion < OLDEST_SERVER) {
    throw new TidemarkError(
      `This server runs PostgreSQL ${server.serverVersion}; tidemark needs ${OLDEST_SERVER} or later.`,
    );
  }
  if (!isInstalled) return { ...server, schemaVersion: 0 };

  const { id, schemaVersion } = await tx.row<{ id: string; schemaVersion: number }>(
    'SELECT id, schema_version AS "schemaVersion" FROM tidemark.warehouse',
  );
  if (schemaVersion > MIGRATIONS.length) {
    throw new TidemarkError(
      `The state in this database has version ${schemaVersion}, and this tidemark knows only ${MIGRATIONS.length}; upgrade tidemark.`,
    );
  }
  // With the database's name, so that a copy made from a template is another warehouse.
  return { ...server, schemaVersion, id: hashOf(id, server.database).slice(0, 12) };
}

/** Serialises work across all processes until the transaction ends. */
export async function lockTopic(tx: Transaction, topic: string): Promise<void> {
  await tx.rows('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [`tidemark ${topic}`]);
}

/** Like `lockTopic`, but holders keep out only those who want the topic to themselves. */
export async function shareTopic(tx: Transaction, topic: string): Promise<void> {
  await tx.rows('SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))', [`tidemark ${topic}`]);
}

/** Shared by whoever stores a plan, so that the janitor deletes no definition, version or seed that it counts on. */
export const CONTENT_LOCK = 'content';

/** Creates or migrates our schema. */
export async function installState(database: Database): Promise<Required<WarehouseState>> {
  const state = await database.read(readWarehouseState);
  if (state.id !== undefined && state.schemaVersion === MIGRATIONS.length) return { ...state, id: state.id };

  await database.transaction(async (tx) => {
    await lockTopic(tx, 'migrations');
    const { schemaVersion } = await readWarehouseState(tx);
    await createSchemas(tx, ['tidemark', DATA_SCHEMA]);
    await tx.run(
      ...MIGRATIONS.slice(schemaVersion).map(verbatim),
      sql`UPDATE tidemark.warehouse SET schema_version = ${MIGRATIONS.length}`,
    );
  });
  return installState(database);
}

/** Only those that are missing, since even IF NOT EXISTS needs the privilege to create. Gives their names. */
export async function createSchemas(tx: Transaction, schemas: Iterable<string>): Promise<string[]> {
  const missing = await tx.rows<{ name: string; database: string; role: string }>(
    `SELECT DISTINCT name, current_database() AS database, current_user AS role FROM unnest($1::text[]) AS name
     WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = name)`,
    [[...schemas]],
  );
  for (const { name, database, role } of missing) {
    try {
      await tx.run(sql`CREATE SCHEMA IF NOT EXISTS ${identifier(name)}`);
    } catch (error) {
      if (!hasCode(error, INSUFFICIENT_PRIVILEGE)) throw error;
      throw new TidemarkError(
        `Role ${role} lacks the privilege to create schema ${name}; run GRANT CREATE ON DATABASE ${identifier(database)} TO ${identifier(role)}.`,
      );
    }
  }
  return missing.map(({ name }) => name);
}
