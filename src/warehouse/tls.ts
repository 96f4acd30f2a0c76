import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { TidemarkError } from '../errors.ts';
import { SSL_MODES, type Connection } from '../project/config-schema.ts';

export const TLS_PARAMETERS = ['ssl', 'sslmode', 'sslrootcert', 'sslcert', 'sslkey'];

export interface TlsPlan {
  readonly ssl: ConnectionOptions | false;
  /** As in libpq, TLS is used when the server offers it, unless sslmode says more. */
  readonly mayDropTls: boolean;
}

/** By libpq's rules. Separate keys win over the URL's parameters, and those over the shell's variables. */
export function planTls(connection: Connection, parameters: URLSearchParams, root: string): TlsPlan {
  const setting = (name: string) => (parameters.get(name) ?? process.env[`PG${name.toUpperCase()}`]) || undefined;
  const authority = connection.sslrootcert ?? setting('sslrootcert');
  const isPublic = authority === 'system';
  const implied = isPublic ? 'verify-full' : parameters.get('ssl') === 'true' ? 'require' : 'prefer';
  const mode = connection.sslmode ?? setting('sslmode') ?? implied;
  // A misspelled verify-full must not turn into TLS that verifies nothing.
  if (!SSL_MODES.some((known) => known === mode))
    throw new TidemarkError(`sslmode must be one of ${SSL_MODES.join(', ')}.`);
  if (mode === 'disable') return { ssl: false, mayDropTls: false };
  // Anyone can get a certificate from a public authority, so only the host's name would tell servers apart.
  if (isPublic && mode !== 'verify-full') throw new TidemarkError('sslrootcert=system needs sslmode verify-full.');
  if (mode === 'verify-ca' && authority === undefined)
    throw new TidemarkError('sslmode verify-ca needs sslrootcert; for a public authority, use verify-full.');

  const file = (name: string) => {
    const path = setting(name);
    return path && readNamedFile(name, resolve(root, path));
  };
  const ca = authority === undefined || isPublic ? undefined : readCertificate(resolve(root, authority));
  return {
    mayDropTls: mode === 'prefer' || mode === 'allow',
    ssl: {
      ca,
      cert: file('sslcert'),
      key: file('sslkey'),
      rejectUnauthorized: ca !== undefined || mode === 'verify-full',
      ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
    },
  };
}

export function readCertificate(path: string): string {
  const text = readNamedFile('sslrootcert', path);
  // Node takes an empty one to mean all the public authorities.
  if (!text.includes('CERTIFICATE-----'))
    throw new TidemarkError(`sslrootcert names ${path}, which holds no PEM certificate.`);
  return text;
}

function readNamedFile(setting: string, path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isFile())
    throw new TidemarkError(`${setting} names ${path}, which ${found ? 'is not a file' : 'does not exist'}.`);
  return readFileSync(path, 'utf8');
}
