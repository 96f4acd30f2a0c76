import { once } from 'node:events';
import { resolve } from 'node:path';
import mysql, { type Connection, type ConnectionOptions } from 'mysql2';
import { messageOf, TidemarkError } from '../errors.ts';
import type { NamedConnection } from '../project/connections-config.ts';
import { readCertificate } from '../warehouse/tls.ts';
import { ConnectionError } from '../warehouse/errors.ts';

function parseUrl(text: string): ConnectionOptions {
  try {
    const { protocol, hostname, port, username, password, pathname, search } = new URL(text);
    if (/^(mysql|mariadb):$/.test(protocol) && hostname && !search) {
      return {
        host: hostname.replace(/^\[|\]$/g, ''),
        port: port ? Number(port) : undefined,
        user: decodeURIComponent(username),
        password: decodeURIComponent(password),
        database: decodeURIComponent(pathname.slice(1)) || undefined,
      };
    }
  } catch {
    // The parser's own error could quote the password.
  }
  throw new TidemarkError(
    'The URL is not of the form mysql://user:password@host:port/database, with special characters percent-encoded. Options such as sslmode are keys beside it.',
  );
}

/** Separate keys win over the parts of `url`, and `sslmode` means what it does for PostgreSQL. */
export async function connectMysql(settings: NamedConnection, root: string): Promise<Connection> {
  const url = settings.url === undefined ? {} : parseUrl(settings.url);
  const { host = url.host, port = url.port ?? 3306, sslmode = 'prefer', sslrootcert } = settings;
  const ssl = {
    ca: sslrootcert === undefined ? undefined : readCertificate(resolve(root, sslrootcert)),
    rejectUnauthorized: sslmode.startsWith('verify'),
    verifyIdentity: sslmode === 'verify-full',
  };
  const connection = mysql.createConnection({
    host,
    port,
    user: settings.user ?? url.user,
    password: settings.password ?? url.password,
    database: settings.database ?? url.database,
    ssl: sslmode === 'disable' ? undefined : ssl,
    connectTimeout: settings.connect_timeout * 1000,
    charset: 'utf8mb4',
    flags: ['-LOCAL_FILES'],
    rowsAsArray: true,
    typeCast: (field) => field.string('utf8'),
  });
  // A broken connection fails its next query; unheard, its error event would end the process.
  connection.on('error', () => undefined);
  try {
    await once(connection, 'connect');
    return connection;
  } catch (error) {
    connection.destroy();
    const { code = '' } = error as { code?: string };
    if (code === 'HANDSHAKE_NO_SSL_SUPPORT' && (sslmode === 'prefer' || sslmode === 'allow'))
      return connectMysql({ ...settings, sslmode: 'disable' }, root);
    throw new ConnectionError(
      `Cannot connect to MySQL at ${host ?? ''}:${port} (${messageOf(error) || code}); check that it is running and that the connection is right.`,
    );
  }
}
