import type { Connection } from 'mysql2';
import { messageOf, TidemarkError } from '../errors.ts';
import type { NamedConnection } from '../project/connections-config.ts';
import { sql, type Sql } from '../sql/text.ts';
import { ConnectionError } from '../warehouse/errors.ts';
import type { Reader, Row } from './dialect.ts';
import { connectMysql } from './mysql-connection.ts';
import { MYSQL, mysqlFamily, resultType } from './mysql-dialect.ts';
import { stoppable } from './stoppable.ts';

/** An error from MySQL or MariaDB. Its message may quote SQL and data. */
export class MysqlError extends TidemarkError {
  override name = 'MysqlError';

  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

const BEGIN = [
  // A server may set a limit on every SELECT's rows, and it drops a client that is slow to take them.
  sql`SET NAMES utf8mb4, SESSION time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 3600`,
  sql`SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY`,
  sql`START TRANSACTION WITH CONSISTENT SNAPSHOT`,
];

/** A shutdown, a lock wait, a deadlock, a killed query or connection, and a table rebuilt since the snapshot. */
const PASSING_FAULTS = [1053, 1205, 1213, 1317, 1927, 1412];

function translate(error: unknown): Error {
  const {
    code = '',
    errno = 0,
    sqlState,
    fatal,
  } = error as { code?: string; errno?: number; sqlState?: string; fatal?: boolean };
  return sqlState && !fatal && !PASSING_FAULTS.includes(errno)
    ? new MysqlError(messageOf(error), code)
    : new ConnectionError(`The connection to MySQL was lost (${messageOf(error)}).`);
}

function mysqlReader(connection: Connection): Reader {
  const rows = (query: Sql) =>
    new Promise<Row[]>((resolve, reject) => {
      connection.query(query, (error, result) => {
        if (error) reject(translate(error));
        else resolve(Array.isArray(result) ? (result as unknown as Row[]) : []);
      });
    });
  return {
    dialect: MYSQL,
    rows,
    async *stream(query) {
      const results = connection.query(query).stream({ highWaterMark: 1000 });
      // The driver tells only the connection when it is lost under a stream.
      const fail = (error: Error) => results.destroy(error);
      connection.once('error', fail);
      try {
        yield* results as AsyncIterable<Row>;
      } catch (error) {
        throw translate(error);
      } finally {
        connection.off('error', fail);
      }
    },
    async verify(query) {
      await rows(sql`SELECT 1 FROM (${query}) AS verified LIMIT 0`);
    },
    describe: (query) =>
      new Promise((resolve, reject) => {
        connection.query(sql`${query} LIMIT 0`, (error, _, fields) => {
          if (error) reject(translate(error));
          else resolve(fields.map(resultType));
        });
      }),
    async columns(path) {
      const found = await rows(sql`SHOW COLUMNS FROM ${MYSQL.identifier(...path)}`).catch((error: unknown) => {
        if (error instanceof MysqlError && error.code === 'ER_NO_SUCH_TABLE') return undefined;
        throw error;
      });
      return found?.map((row) => {
        const [name, type] = [row[0] ?? '', row[1] ?? ''];
        const base = type.replace(/\W.*/s, '');
        return { name, type, base, family: mysqlFamily(base), sql: MYSQL.identifier(name) };
      });
    },
  };
}

export async function readMysql<T>(
  settings: NamedConnection,
  root: string,
  work: (reader: Reader) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const connection = await connectMysql(settings, root);
  const stop = () => readMysql(settings, root, (other) => other.rows(sql`KILL ${connection.threadId}`));
  try {
    const reader = mysqlReader(connection);
    for (const statement of BEGIN) await reader.rows(statement);
    const result = await stoppable(signal, stop, () => work(reader));
    connection.end();
    return result;
  } catch (error) {
    // A stream that was left unread would hold up a polite goodbye.
    connection.destroy();
    throw error;
  }
}
