import pg, { type PoolConfig } from 'pg';
import { parse } from 'pg-connection-string';
import { messageOf, TidemarkError } from '../errors.ts';
import type { Connection } from '../project/config-schema.ts';
import { ConnectionError } from './errors.ts';
import { planTls, TLS_PARAMETERS } from './tls.ts';

/** Whether the config or the environment says where the warehouse is. */
export function namesServer({ url, host, port, user, database }: Connection): boolean {
  return [url, host, port, user, database].some((value) => value !== undefined);
}

export interface ConnectionPlan {
  readonly options: PoolConfig;
  readonly mayDropTls: boolean;
}

/** When it has no password to give, pg leaves the socket open, and the process cannot exit until the server times out. */
class HangingUpClient extends pg.Client {
  override connect(): Promise<pg.Client>;
  override connect(callback: (error: Error | null) => void): void;
  override connect(callback?: (error: Error | null) => void): Promise<pg.Client> | undefined {
    // A broken connection fails its next query; unheard, its error event would end the process. That event can come
    // in the same packet as the greeting, before the pool has the client.
    this.on('error', () => undefined);
    const connecting = super.connect().catch((error: unknown) => {
      this.connection.stream.destroy();
      throw error;
    });
    if (!callback) return connecting;
    connecting.then(() => callback(null), callback);
    return undefined;
  }
}

/** Separate keys win over the parts of `url`. */
export function planConnection(connection: Connection, root: string): ConnectionPlan {
  const url = connection.url === undefined ? undefined : parseUrl(connection.url);
  const { ssl, mayDropTls } = planTls(connection, url?.parameters ?? new URLSearchParams(), root);
  return {
    mayDropTls,
    options: {
      Client: HangingUpClient,
      host: connection.host ?? url?.host ?? undefined,
      port: connection.port ?? (url?.port ? Number(url.port) : undefined),
      user: connection.user ?? url?.user,
      password: connection.password ?? url?.password,
      database: connection.database ?? url?.database ?? undefined,
      options: url?.options,
      ssl,
      application_name: connection.application_name ?? 'tidemark',
      connectionTimeoutMillis: connection.connect_timeout * 1000,
      keepAlive: true,
      keepAliveInitialDelayMillis: (connection.keepalives_idle ?? 30) * 1000,
    },
  };
}

function parseUrl(url: string) {
  const [address = '', query] = url.split(/\?(.*)/s);
  const [parameters, others] = [new URLSearchParams(query), new URLSearchParams(query)];
  // The parser would judge these without the keys beside the URL, and look for their files in the current folder.
  for (const name of TLS_PARAMETERS) others.delete(name);
  try {
    if (/^postgres(ql)?:\/\//.test(url)) return { ...parse(`${address}?${others.toString()}`), parameters };
  } catch (error) {
    // The parser's own error for a bad URL could quote the password.
    if (!(error instanceof TypeError || error instanceof URIError))
      throw new TidemarkError(`The database URL cannot be used: ${messageOf(error)}.`);
  }
  throw new TidemarkError(
    'The database URL is not of the form postgres://user:password@host:port/database, with special characters percent-encoded.',
  );
}

export function describeServer({ host, port }: PoolConfig): string {
  return `${host || (process.env.PGHOST ?? 'localhost')}:${port ?? process.env.PGPORT ?? 5432}`;
}

export function connectionError(error: unknown, options: PoolConfig): ConnectionError {
  const server = `PostgreSQL at ${describeServer(options)}`;
  const code = (error as { code?: string }).code ?? '';
  const reason = messageOf(error) || code;
  if (code === '28P01' || reason.includes('password must be')) {
    return new ConnectionError(
      `${server} refused the password of user ${options.user ?? ''}; check the connection's password.`,
    );
  }
  if (code === '3D000') {
    return new ConnectionError(
      `${server} has no database ${options.database ?? ''}; create it, or correct the connection.`,
    );
  }
  if (reason.includes('does not support SSL'))
    return new ConnectionError(`${server} does not offer TLS; turn it on there, or set sslmode to prefer.`);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return new ConnectionError(
      `The certificate of ${server} is for another host (${reason}); connect by a name that it has.`,
    );
  }
  if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
    return new ConnectionError(
      `The certificate of ${server} is not trusted (${reason}); check it, and that sslrootcert names its authority.`,
    );
  }
  if (/^(\d|[A-Z]\d)/.test(code)) return new ConnectionError(`${server} refused the connection: ${reason}.`);
  return new ConnectionError(
    `Cannot reach ${server} (${reason}); check that it is running and that the connection is right.`,
  );
}
