import type { ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, TidemarkError } from '../errors.ts';
import type { Services } from '../local/service.ts';
import { ensureTemporal, runningTemporal } from '../local/temporal.ts';
import type { Environment } from '../project/config.ts';

export interface TemporalServer {
  readonly address: string;
  readonly namespace: string;
  readonly connectionOptions: ClientConnectConfig['connectionOptions'];
  /** tidemark started it, and so keeps a worker beside it. */
  readonly isLocal: boolean;
  readonly uiUrl?: string;
}

/** The server that the standard variables and profiles name, if they name one. */
async function configuredServer(env: Environment): Promise<TemporalServer | undefined> {
  const { loadClientConnectConfig } = await import('@temporalio/envconfig');
  try {
    const { connectionOptions, namespace = 'default' } = loadClientConnectConfig({
      overrideEnvVars: env as Record<string, string>,
    });
    const { address } = connectionOptions;
    if (address?.includes('://'))
      throw new Error(`the address is host:port, without ${address.replace(/\/\/.*/, '//')}`);
    return address ? { address, namespace, connectionOptions, isLocal: false, uiUrl: env.TEMPORAL_UI_URL } : undefined;
  } catch (error) {
    throw new TidemarkError(`Temporal's settings cannot be read: ${messageOf(error)}.`);
  }
}

function localServer({ address, uiUrl }: { address: string; uiUrl: string }): TemporalServer {
  return { address, uiUrl, namespace: 'default', connectionOptions: { address }, isLocal: true };
}

export async function findServer(env: Environment, services: Services): Promise<TemporalServer | undefined> {
  const local = runningTemporal(services);
  return (await configuredServer(env)) ?? (local && localServer(local));
}

/** A server that answers: the user's own, or else the local one, started if need be. */
export async function ensureServer(env: Environment, services: Services): Promise<TemporalServer> {
  const configured = await configuredServer(env);
  if (!configured) return localServer(await ensureTemporal(services, env));
  // Here, because an SDK worker that fails to start keeps its process alive.
  const { checkAccess } = await import('./client.ts');
  await checkAccess(configured);
  return configured;
}

export function unreachable({ address }: TemporalServer): TidemarkError {
  return new TidemarkError(
    `Cannot reach Temporal at ${address}; check that it is running, and that TEMPORAL_ADDRESS and the TLS settings are right.`,
  );
}

function pageUrl({ uiUrl, namespace }: TemporalServer, section: string, id: string): string | undefined {
  return (
    uiUrl &&
    `${uiUrl.replace(/\/$/, '')}/namespaces/${encodeURIComponent(namespace)}/${section}/${encodeURIComponent(id)}`
  );
}

export const workflowUrl = (server: TemporalServer, workflowId: string) => pageUrl(server, 'workflows', workflowId);

export const scheduleUrl = (server: TemporalServer, scheduleId: string) => pageUrl(server, 'schedules', scheduleId);
