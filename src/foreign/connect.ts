import { randomBytes } from 'node:crypto';
import { TidemarkError } from '../errors.ts';
import { Connection } from '../project/config-schema.ts';
import type { Config } from '../project/config.ts';
import { sql } from '../sql/text.ts';
import { tagOf, terminateBackends } from '../warehouse/backends.ts';
import { Database } from '../warehouse/database.ts';
import { REWRITTEN_SINCE_SNAPSHOT } from '../warehouse/snapshots.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { suggest } from '../words.ts';
import type { Reader } from './dialect.ts';
import { postgresReader } from './postgres.ts';
import { stoppable } from './stoppable.ts';

const MAX_ATTEMPTS = 3;

/**
 * One read-only snapshot of a PostgreSQL database. A table that a loader truncated or rewrote since the snapshot
 * would look empty, so `work` then runs again on a new one.
 */
export async function readSnapshot<T>(database: Database, work: (tx: Transaction) => Promise<T>): Promise<T> {
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const { result, isSound } = await database.read(async (tx) => {
      // It is idle for as long as another database takes to answer.
      await tx.run(sql`SET LOCAL idle_in_transaction_session_timeout = 0`);
      return { result: await work(tx), isSound: (await tx.rows(REWRITTEN_SINCE_SNAPSHOT)).length === 0 };
    });
    if (isSound) return result;
  }
  throw new TidemarkError('A table kept being truncated or rewritten while it was read. Try again after its load.');
}

/** `readConnection`, with the config of whoever does the work. */
export type OpenConnection = <T>(
  name: string,
  work: (reader: Reader) => Promise<T>,
  signal?: AbortSignal,
) => Promise<T>;

/** Opens one of the config's `connections`, read-only and in one snapshot, for as long as `work` takes. `signal` ends its query. */
export async function readConnection<T>(
  { connections, root }: Pick<Config, 'connections' | 'root'>,
  name: string,
  work: (reader: Reader) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const settings = connections.get(name.toLowerCase())?.();
  if (!settings) {
    const hint = suggest(name, connections.keys()) ?? 'Add it under `connections` in config.yaml.';
    throw new TidemarkError(`There is no connection ${name}. ${hint}`);
  }
  if (settings.type !== 'postgres') return (await import('./mysql.ts')).readMysql(settings, root, work, signal);
  const database = Database.open(Connection.parse(settings), root, 2);
  const id = `read_${randomBytes(5).toString('hex')}`;
  const stop = () => database.transaction((tx) => terminateBackends(tx, id));
  try {
    return await readSnapshot(database.tagged(tagOf({ jobId: id, task: name, number: 1 })), (tx) =>
      stoppable(signal, stop, () => work(postgresReader(tx))),
    );
  } finally {
    await database.close();
  }
}
