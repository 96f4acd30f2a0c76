import { messageOf, Problems, TidemarkError } from '../errors.ts';
import { readConfig, type ProjectLocation } from '../project/config.ts';
import { taskQueueOf } from '../temporal/names.ts';
import { findServer } from '../temporal/server.ts';
import { Session } from './session.ts';
import { surveyProject, type SurveyOptions } from './survey.ts';

export interface ProjectInfo {
  readonly project: string;
  readonly gateway: string | null;
  readonly models: number;
  readonly audits: number;
  readonly sources: number;
}

export interface Info extends ProjectInfo {
  readonly warehouse: {
    readonly server: string;
    readonly database: string;
    readonly version: number;
    readonly isLocal: boolean;
  };
  /** Null when none is configured and the local one is not running. */
  readonly temporal: {
    readonly address: string;
    readonly namespace: string;
    readonly isLocal: boolean;
    readonly uiUrl: string | null;
    /** Null until something has been applied or a worker has started. */
    readonly taskQueue: string | null;
    readonly hasWorker: boolean;
    readonly error: string | null;
  } | null;
}

export type CheckOptions = ProjectLocation & SurveyOptions;

/**
 * Throws all that a project must change, as `info()` does, but also where `connect()` would refuse its config. With
 * `skipConnection`, the result has nothing of the servers.
 */
export async function checkProject(options: CheckOptions = {}): Promise<Info | ProjectInfo> {
  // The survey reads the config again, and reports its problems.
  const config = readConfig(options, new Problems());
  const session = new Session({ ...options, project: config.root }, config, options.onNotice);
  return (options.skipConnection ? describeProject : gatherInfo)(session, options).finally(() => session.close());
}

async function describeProject(session: Session, options: SurveyOptions): Promise<ProjectInfo> {
  const { config, definitions, embedded = [] } = await surveyProject(session, options);
  const models = [...definitions.values(), ...embedded];
  return {
    project: config.root,
    gateway: config.gateway || null,
    models: models.filter(({ isAudit }) => !isAudit).length,
    audits: models.reduce((sum, { checks }) => sum + checks.length, 0),
    sources: new Set(models.flatMap(({ sources }) => sources.map(({ name }) => name))).size,
  };
}

export async function gatherInfo(session: Session, options: SurveyOptions = {}): Promise<Info> {
  const project = await describeProject(session, options);
  const state = await session.read((_, warehouse) => Promise.resolve(warehouse));
  return {
    ...project,
    warehouse: {
      server: (await session.database()).server,
      database: state.database,
      version: state.serverVersion,
      isLocal: session.hasLocalDatabase,
    },
    temporal: await temporalInfo(session, state.id),
  };
}

async function temporalInfo({ config, services }: Session, warehouseId: string | undefined): Promise<Info['temporal']> {
  const server = await findServer(config.env, services);
  if (!server) return null;
  const { address, namespace, isLocal, uiUrl = null } = server;
  const facts = {
    address,
    namespace,
    isLocal,
    uiUrl,
    taskQueue: warehouseId === undefined ? null : taskQueueOf(warehouseId),
  };
  const { Workflows } = await import('../temporal/client.ts');
  try {
    const workflows = await Workflows.connect(server, warehouseId ?? 'none');
    return { ...facts, hasWorker: await workflows.hasPoller().finally(() => workflows.close()), error: null };
  } catch (error) {
    if (!(error instanceof TidemarkError)) throw error;
    return { ...facts, hasWorker: false, error: messageOf(error) };
  }
}
