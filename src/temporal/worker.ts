import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from '../../activities/index.ts';
import { WORKFLOW_BUNDLE } from '../package.ts';
import { loadConfig, type ProjectLocation } from '../project/config.ts';
import { Site } from '../site.ts';
import { installState } from '../state/schema.ts';
import { taskQueueOf } from './names.ts';
import { ensureServer, unreachable } from './server.ts';

export interface WorkerOptions extends ProjectLocation {
  /** How many models it fills at once. Default: the connection's `concurrent_tasks`. */
  readonly concurrency?: number;
  /** Told what is being started. */
  readonly onNotice?: (message: string) => void;
}

const LOCAL_ACTIVITY_SLOTS = 4;

/**
 * Runs a worker for the project's warehouse until SIGINT or SIGTERM. It reads only the connection from the project:
 * the models that it runs are those stored with each plan. Any number of workers can share the work.
 */
export async function runWorker(options: WorkerOptions = {}): Promise<void> {
  const site = new Site(loadConfig(options), options.onNotice);
  const slots = options.concurrency ?? site.config.connection.concurrent_tasks;
  // Each slot may need a second connection to end its first.
  const database = await site.openDatabase(2 * slots + LOCAL_ACTIVITY_SLOTS);
  const taskQueue = taskQueueOf((await installState(database)).id);
  const server = await ensureServer(site.config.env, site.services);
  const connection = await NativeConnection.connect(server.connectionOptions).catch(() => {
    throw unreachable(server);
  });

  try {
    const worker = await Worker.create({
      connection,
      namespace: server.namespace,
      taskQueue,
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
      activities: createActivities(database),
      maxConcurrentActivityTaskExecutions: slots,
      maxConcurrentLocalActivityExecutions: LOCAL_ACTIVITY_SLOTS,
      maxCachedWorkflows: 600,
      // A cancellation arrives with a heartbeat, and a dead worker's workflows should move on at once.
      maxHeartbeatThrottleInterval: '1s',
      stickyQueueScheduleToStartTimeout: '1s',
    });
    options.onNotice?.(
      `Worker ready on task queue ${taskQueue} (Temporal ${server.address}, PostgreSQL ${database.server}).`,
    );
    await worker.run();
  } finally {
    await connection.close();
    await database.close();
  }
}
