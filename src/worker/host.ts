import { readFileSync } from 'node:fs';
import { NativeConnection, Runtime, Worker, type WorkerOptions, type WorkflowBundleOption } from '@temporalio/worker';
import { bridgeActivities } from '../../activities/bridge.ts';
import { createActivities } from '../../activities/index.ts';
import { Slots } from '../../activities/slots.ts';
import { Session } from '../api/session.ts';
import { required, TidemarkError } from '../errors.ts';
import { WORKFLOW_BUNDLE } from '../package.ts';
import { loadConfig } from '../project/config.ts';
import { installState } from '../state/schema.ts';
import { taskQueueOf } from '../temporal/names.ts';
import type { Database } from '../warehouse/database.ts';
import { followConnections } from './connections.ts';
import { Courier } from './courier.ts';
import type { PluginOptions } from './plugin.ts';
import { share } from './share.ts';

const LOCAL_ACTIVITY_SLOTS = 4;
const OUR_WORKFLOWS = { workflowBundle: { codePath: WORKFLOW_BUNDLE } };

const TUNING = {
  maxCachedWorkflows: 600,
  // A cancellation arrives with a heartbeat, and a dead worker's workflows should move on at once.
  maxHeartbeatThrottleInterval: '1s',
  stickyQueueScheduleToStartTimeout: '1s',
  // Within the 10 s that Docker waits before it kills.
  shutdownGraceTime: '7s',
} as const;

/** The plugin's working half: the warehouse, the activities, and what runs beside the worker that it is given. */
export class Host {
  readonly taskQueue: string;
  readonly #activities;
  readonly #workers = new Set<Worker>();

  private constructor(
    readonly session: Session,
    readonly database: Database,
    readonly warehouseId: string,
    private readonly concurrency: number,
  ) {
    this.taskQueue = taskQueueOf(warehouseId);
    this.#activities = createActivities(database, {
      slots: new Slots(concurrency),
      site: {
        root: session.config.root,
        dotenv: session.location.dotenv,
        log: ({ level, message }, name) => void Runtime.instance().logger[level](message, { code: name }),
      },
      connections: followConnections(session.location),
      isStopping: () => [...this.#workers].every((worker) => worker.getState() !== 'RUNNING'),
    });
  }

  static async open(options: PluginOptions): Promise<Host> {
    const session = new Session(options, loadConfig(options), options.onNotice);
    const { concurrency = session.config.connection.concurrent_tasks } = options;
    if (!Number.isInteger(concurrency) || concurrency < 1)
      throw new TidemarkError('concurrency must be a whole number above 0.');
    // Each slot may need a second connection to end its first.
    const database = await session.openDatabase(2 * concurrency + LOCAL_ACTIVITY_SLOTS);
    return new Host(session, database, (await installState(database)).id, concurrency);
  }

  configure(options: WorkerOptions): WorkerOptions {
    const { connection, taskQueue, dataConverter = {}, workflowBundle } = options;
    if (connection && !(connection instanceof NativeConnection)) throw twoCopies();
    const isOurs = taskQueue === this.taskQueue;
    // Only this queue's workers can read what its converter writes, so the jobs that its workflows start stay on it.
    const keepsJobs = isOurs || Object.values(dataConverter).flat().some(Boolean);
    if (keepsJobs && workflowBundle) requireOurWorkflows(workflowBundle);
    const bridge = bridgeActivities(this.session, keepsJobs ? taskQueue : this.taskQueue, this.warehouseId);
    const all = { ...options, activities: { ...options.activities, ...this.#activities, ...bridge } };
    const hasWorkflows = (options.workflowsPath ?? workflowBundle) !== undefined;

    if (isOurs) {
      const slots = {
        maxConcurrentActivityTaskExecutions: this.concurrency,
        maxConcurrentLocalActivityExecutions: LOCAL_ACTIVITY_SLOTS,
      };
      return { ...TUNING, ...(!options.tuner && slots), ...all, ...(!hasWorkflows && OUR_WORKFLOWS) };
    }
    // Where a queue's workflows and activities have separate workers, neither may begin to take the other's tasks.
    const hasActivities = Object.keys(options.activities ?? {}).length > 0;
    if (hasActivities) return all;
    if (hasWorkflows) return { ...all, enableNonLocalActivities: false };
    return options.nexusServices?.length ? options : all;
  }

  /** Serves the warehouse for as long as the worker runs. If that fails, the worker stops too. */
  async accompany(worker: Worker, ended: Promise<unknown>): Promise<void> {
    await this.watch(worker, async () => {
      try {
        if (!(worker instanceof Worker)) throw twoCopies();
        const { namespace, taskQueue } = worker.options;
        const temporal = { connection: required(worker.connection, 'connection'), namespace };
        const key = `${namespace} ${this.taskQueue}`;
        await Promise.all([
          share(temporal.connection, `courier ${key}`, ended, (signal) => new Courier(this, temporal).run(signal)),
          taskQueue !== this.taskQueue &&
            share(temporal.connection, `worker ${key}`, ended, (signal) => this.serveQueue(temporal, signal)),
        ]);
      } finally {
        if (worker.getState() === 'RUNNING') worker.shutdown();
        await ended;
      }
    });
  }

  /** With its own slots, so that a backfill never crowds out the host's activities. */
  private async serveQueue(temporal: Temporal, signal: AbortSignal): Promise<void> {
    const worker = await Worker.create(this.configure({ ...temporal, taskQueue: this.taskQueue }));
    await this.watch(worker, async () => {
      const running = worker.run();
      const stop = () => {
        if (worker.getState() === 'RUNNING') worker.shutdown();
      };
      if (signal.aborted) stop();
      signal.addEventListener('abort', stop);
      await running;
    });
  }

  private async watch(worker: Worker, life: () => Promise<void>): Promise<void> {
    this.#workers.add(worker);
    try {
      await life();
    } finally {
      this.#workers.delete(worker);
      if (this.#workers.size === 0) await Promise.all([this.database.close(), this.session.close()]);
    }
  }
}

export interface Temporal {
  readonly connection: NativeConnection;
  readonly namespace: string;
}

function twoCopies(): TidemarkError {
  return new TidemarkError(
    "This worker is not from tidemark's copy of @temporalio/worker; `npm ls @temporalio/worker` shows both. Install the same version of each @temporalio package.",
  );
}

/** Otherwise the worker would start, and our workflows would wait for ever. */
function requireOurWorkflows(bundle: WorkflowBundleOption): void {
  if ('codePath' in bundle && bundle.codePath === WORKFLOW_BUNDLE) return;
  const { code, codePath = '' } = bundle as { code?: string; codePath?: string };
  if (!(code ?? readFileSync(codePath, 'utf8')).includes('tidemarkBackfill'))
    throw new TidemarkError("workflowBundle lacks tidemark's workflows; pass the plugin to bundleWorkflowCode too.");
}
