import pg, { type PoolClient } from 'pg';
import { messageOf } from '../errors.ts';
import type { Connection } from '../project/config-schema.ts';
import { identifier, literal, sql, verbatim, type Sql } from '../sql/text.ts';
import { connectionError, describeServer, planConnection, type ConnectionPlan } from './connection.ts';
import { Transaction } from './transaction.ts';

export interface TransactionOptions {
  /** One snapshot for all of its statements. */
  readonly isRepeatable?: boolean;
  readonly isReadOnly?: boolean;
  /** Roll back even on success. */
  readonly isTrial?: boolean;
  /** Its first statements are ours, and read the same under any settings, so they can share BEGIN's round trip. */
  readonly beginsWithOurs?: boolean;
}

// All local to the transaction, so that a pooler can hand the connection on, and so that results depend neither on
// the server's zone nor on the worker's.
const SETTINGS = [
  "TimeZone = 'UTC'",
  "DateStyle = 'ISO, MDY'",
  "IntervalStyle = 'postgres'",
  'extra_float_digits = 1',
  'standard_conforming_strings = on',
  'search_path TO DEFAULT',
  'statement_timeout = 0',
  'lock_timeout = 0',
  // Frees the locks of a client that froze.
  "idle_in_transaction_session_timeout = '2min'",
  // Estimates on tables that are still being filled set it off for queries that take a millisecond.
  'jit = off',
].map((setting) => verbatim(`SET LOCAL ${setting}`));

class Connections {
  #pool?: pg.Pool;
  #searchPath?: readonly Sql[];

  constructor(
    private plan: ConnectionPlan,
    private readonly size: number,
    private readonly role?: string,
  ) {}

  get server(): string {
    return describeServer(this.plan.options);
  }

  async take(): Promise<PoolClient> {
    const { options, mayDropTls } = this.plan;
    const pool = (this.#pool ??= this.open());
    try {
      return await pool.connect();
    } catch (error) {
      if (!mayDropTls || !messageOf(error).includes('does not support SSL')) throw connectionError(error, options);
      if (this.#pool === pool)
        [this.#pool, this.plan] = [undefined, { options: { ...options, ssl: false }, mayDropTls: false }];
      return this.take();
    }
  }

  /** For a role called tidemark, the default path begins with our state, where `jobs` would hide a table of the user's. */
  async searchPath(client: PoolClient): Promise<readonly Sql[]> {
    if ((this.role ?? client.user) !== 'tidemark') return [];
    if (!this.#searchPath) {
      const { path } = await new Transaction(client, []).row<{ path: string }>(
        `SELECT reset_val AS path FROM pg_settings WHERE name = 'search_path'`,
      );
      this.#searchPath = path === '"$user", public' ? [sql`SET LOCAL search_path = public, "$user"`] : [];
    }
    return this.#searchPath;
  }

  private open(): pg.Pool {
    const pool = new pg.Pool({
      ...this.plan.options,
      max: this.size,
      idleTimeoutMillis: 60_000,
      allowExitOnIdle: true,
    });
    // The pool repeats the errors of its idle connections, which it has already dropped.
    return pool.on('error', () => undefined);
  }

  async close(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await pool?.end();
  }
}

/** The warehouse. Everything goes through a transaction with tidemark's settings. */
export class Database {
  private constructor(
    private readonly connections: Connections,
    private readonly preamble: readonly Sql[],
  ) {}

  /** Connects on first use. */
  static open(connection: Connection, root: string, poolSize = 4): Database {
    const role = connection.role === undefined ? [] : [sql`SET LOCAL ROLE ${identifier(connection.role)}`];
    return new Database(new Connections(planConnection(connection, root), poolSize, connection.role), [
      ...SETTINGS,
      ...role,
    ]);
  }

  /** Host and port, for messages. */
  get server(): string {
    return this.connections.server;
  }

  /** The same connections, showing under this name in pg_stat_activity while they are in a transaction. */
  tagged(tag: string): Database {
    return new Database(this.connections, [...this.preamble, sql`SET LOCAL application_name = ${literal(tag)}`]);
  }

  /**
   * For transactions that no later attempt can find by a tag, and that wait for nothing but PostgreSQL. If their
   * process freezes, they lose their locks no later than it would miss its heartbeat.
   */
  get brief(): Database {
    return new Database(this.connections, [
      ...this.preamble,
      sql`SET LOCAL idle_in_transaction_session_timeout = '10s'`,
    ]);
  }

  transaction<T>(work: (tx: Transaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    const isolation = options.isRepeatable ? sql`REPEATABLE READ` : sql`READ COMMITTED`;
    return this.withoutTransaction(async (tx) => {
      tx.defer(sql`BEGIN ISOLATION LEVEL ${isolation}${options.isReadOnly ? sql` READ ONLY` : sql``}`, ...tx.settings);
      if (!options.beginsWithOurs) await tx.run();
      const result = await work(tx);
      await tx.run(options.isTrial ? sql`ROLLBACK` : sql`COMMIT`);
      return result;
    });
  }

  /** One consistent view of our state. */
  read<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return this.transaction(work, { isRepeatable: true, isReadOnly: true });
  }

  /** For VACUUM and the like. */
  async withoutTransaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    const client = await this.connections.take();
    let isBroken = false;
    try {
      return await work(new Transaction(client, [...this.preamble, ...(await this.connections.searchPath(client))]));
    } catch (error) {
      await client.query('ROLLBACK').catch(() => (isBroken = true));
      throw error;
    } finally {
      client.release(isBroken);
    }
  }

  close(): Promise<void> {
    return this.connections.close();
  }
}

/** All that planning needs of a database. */
export type Transactions = Pick<Database, 'read' | 'transaction'>;
