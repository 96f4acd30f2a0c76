import { z } from 'zod';
import { Problems, required } from '../errors.ts';
import { Connection } from './config-schema.ts';
import { isSettings, type Settings } from './overrides.ts';
import { keyed, validate, type Validation } from './validate.ts';

const { url, host, port, user, password, database, role, sslmode, sslrootcert, connect_timeout } = Connection.shape;

const NamedConnection = keyed({
  type: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['postgres', 'mysql', 'mariadb']))
    .optional(),
  ...{ url, host, port, user, password, database, role, sslmode, sslrootcert, connect_timeout },
})
  .transform(({ type, ...keys }) => ({
    ...keys,
    type: type ?? (/^(mysql|mariadb):/.test(keys.url ?? '') ? 'mysql' : 'postgres'),
  }))
  .refine((keys) => Boolean(keys.url ?? keys.host), 'expected a url or a host')
  .refine((keys) => keys.type === 'postgres' || keys.role === undefined, 'role is for PostgreSQL only');
export type NamedConnection = z.output<typeof NamedConnection>;

/** By lower-case name. Each throws if it lacks an environment variable. */
export type NamedConnections = ReadonlyMap<string, () => NamedConnection>;

const Section = z.object({ connections: z.record(z.string(), NamedConnection) });

/**
 * Reads the `connections` key. A variable that is not set is a problem only for whoever opens that connection, so
 * that planning needs no other system's secrets. `withoutUnset` leaves such values out, and reports them.
 */
export function readConnections(
  written: unknown,
  withoutUnset: (settings: Settings, unset: Problems) => unknown,
  validation: Validation,
): NamedConnections {
  const connections = new Map<string, () => NamedConnection>();
  if (!isSettings(written)) {
    validate(Section, { connections: written ?? {} }, validation);
    return connections;
  }
  for (const [name, keys] of Object.entries(written)) {
    const unset = new Problems();
    const section = withoutUnset({ connections: { [name]: keys ?? {} } }, unset);
    const settings = unset.isEmpty ? validate(Section, section, validation)?.connections[name] : undefined;
    connections.set(name.toLowerCase(), () => {
      unset.throwIfAny();
      return required(settings, `connection ${name}`);
    });
  }
  return connections;
}
