import { setFlagsFromString } from 'node:v8';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { ensureServer, unreachable } from '../temporal/server.ts';
import { freeAddress, listen } from './address.ts';
import { healthServer } from './health.ts';
import { createLogger, type LogOptions } from './logs.ts';
import { TidemarkPlugin, type PluginOptions } from './plugin.ts';

export interface WorkerOptions extends PluginOptions, LogOptions {
  /** Serve Prometheus metrics at /metrics on this `[host:]port`. The default host is 127.0.0.1. */
  readonly metrics?: string | number;
  /** Serve a health check at /health, likewise. */
  readonly health?: string | number;
}

/**
 * Runs a worker for the project's warehouse until SIGINT or SIGTERM. It reads only the connection, the webhooks and
 * the resources from the project: the models that it runs are those stored with each plan. Any number of workers can share the work.
 * The options for logs and metrics set up the SDK's runtime, which a process can do only once.
 */
export async function runWorker(options: WorkerOptions = {}): Promise<void> {
  // On a machine with memory to spare, V8 lets a heap grow to four times what is live before it collects.
  setFlagsFromString('--heap-growing-percent=50');
  const logger = createLogger(options);
  const onNotice = options.logFormat === 'json' ? (message: string) => void logger.info(message) : options.onNotice;
  const plugin = new TidemarkPlugin({ ...options, onNotice });
  const { session, database, taskQueue } = await plugin.host();
  const server = await ensureServer(session.config.env, session.services);
  const { namespace } = server;

  let connection: NativeConnection | undefined;
  let worker: Worker | undefined;
  const health = healthServer({
    worker: () => worker?.getState() === 'RUNNING',
    warehouse: () => database.read((tx) => tx.rows('SELECT')),
    temporal: () => connection?.workflowService.getSystemInfo({}) ?? false,
  });
  try {
    if (options.health !== undefined) {
      const address = await listen(health, options.health, 'the health check');
      onNotice?.(`Health check at http://${address}/health`);
    }
    const bindAddress = options.metrics === undefined ? undefined : await freeAddress(options.metrics, 'metrics');
    if (bindAddress ?? options.logLevel ?? options.logFormat === 'json') {
      const metrics = bindAddress === undefined ? undefined : { prometheus: { bindAddress } };
      Runtime.install({ logger, telemetryOptions: { logging: { forward: {} }, metrics } });
      if (bindAddress) onNotice?.(`Metrics at http://${bindAddress}/metrics`);
    }
    connection = await NativeConnection.connect(server.connectionOptions).catch(() => {
      throw unreachable(server);
    });
    worker = await Worker.create({ connection, namespace, taskQueue, plugins: [plugin] });
    onNotice?.(`Worker ready on task queue ${taskQueue} (Temporal ${server.address}, PostgreSQL ${database.server}).`);
    await worker.run();
  } finally {
    health.close().closeAllConnections();
    await connection?.close();
    await database.close();
  }
}
