import { DataError, ProjectError } from '../errors.ts';
import { readConnection, type OpenConnection } from '../foreign/connect.ts';
import { loadConfig, type ProjectLocation } from '../project/config.ts';
import { ConnectionError, NotYet } from '../warehouse/errors.ts';

function configWith(location: ProjectLocation, name: string) {
  let fault = 'its config has no such connection';
  try {
    const config = loadConfig(location);
    if (config.connections.get(name)?.()) return config;
  } catch (error) {
    // Not its message, which could quote a line with a secret.
    const [problem] = error instanceof ProjectError ? error.problems : [];
    fault = `its config has a fault or an unset variable${problem ? ` at ${problem.file}:${problem.line}` : ''}`;
  }
  throw new NotYet(`Waiting for connection ${name}, which the worker cannot open: ${fault}.`);
}

/** Opens the connections of the worker's own config, as it is now. Work waits for one that cannot be had. */
export function followConnections(location: ProjectLocation): OpenConnection {
  return async (name, work, signal) => {
    try {
      return await readConnection(configWith(location, name), name, work, signal);
    } catch (error) {
      if (error instanceof ConnectionError) throw new NotYet(`Waiting for connection ${name}. ${error.message}`);
      if (!(error instanceof Error) || error.name !== 'MysqlError') throw error;
      throw new DataError(`connection ${name} refused a query`, `: ${error.message}`);
    }
  };
}
