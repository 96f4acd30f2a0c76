import { TidemarkError } from '../errors.ts';
import { waitUntil } from '../local/processes.ts';
import type { Session } from './session.ts';

export interface LocalServices {
  /** With its password, for psql and loaders. Null when the warehouse is the user's own. */
  readonly databaseUrl: string | null;
  readonly temporalAddress: string;
  readonly temporalUiUrl: string | null;
  readonly taskQueue: string;
}

const WORKER_START_MILLIS = 30_000;

export async function startServices(session: Session): Promise<LocalServices> {
  const workflows = await session.workflows();
  const { address, uiUrl = null, isLocal } = workflows.server;
  if (isLocal && !(await waitUntil(() => workflows.hasPoller(), WORKER_START_MILLIS))) {
    throw new TidemarkError(`The worker did not start; its log is in ${session.services.folder}.`);
  }
  const databaseUrl = session.hasLocalDatabase ? ((await session.connection()).url ?? null) : null;
  return { databaseUrl, temporalAddress: address, temporalUiUrl: uiUrl, taskQueue: workflows.taskQueue };
}
