// The package's root exports this file, so all that is heavy is loaded only when a worker is made.
import { resolve } from 'node:path';
import type {
  BundleOptions,
  BundlerPlugin,
  ReplayWorkerOptions,
  Worker,
  WorkerOptions,
  WorkerPlugin,
} from '@temporalio/worker';
import { builtFile, packageVersion, WORKFLOW_BUNDLE } from '../package.ts';
import type { ProjectLocation } from '../project/config.ts';
import type { Host } from './host.ts';

export interface PluginOptions extends ProjectLocation {
  /** How many models it fills at once. Default: the connection's `concurrent_tasks`. */
  readonly concurrency?: number;
  /** Told what is being started. */
  readonly onNotice?: (message: string) => void;
}

/** Exports our workflows, and those of the module that `HOST_WORKFLOWS` is an alias of. The build writes it. */
const MERGED_WORKFLOWS = builtFile('workflows/merged.cjs');
const HOST_WORKFLOWS = 'tidemark-host-workflows';

/**
 * Adds tidemark's workflows and activities to a Temporal worker, bundler or replayer, beside its own. While the worker
 * runs, it also serves the warehouse's task queue, and so does the work of the command and of Schedules.
 */
export class TidemarkPlugin implements WorkerPlugin, BundlerPlugin {
  readonly name = 'tidemark';
  readonly version = packageVersion();
  readonly #options: PluginOptions;
  #host?: Promise<Host>;

  constructor(options: PluginOptions = {}) {
    this.#options = { ...options, project: resolve(options.project ?? '.') };
  }

  /** @internal */
  host(): Promise<Host> {
    return (this.#host ??= import('./host.ts')
      .then(({ Host }) => Host.open(this.#options))
      .catch((error: unknown) => {
        this.#host = undefined;
        throw error;
      }));
  }

  async configureWorker(options: WorkerOptions): Promise<WorkerOptions> {
    return (await this.host()).configure(options);
  }

  async runWorker(worker: Worker, next: (worker: Worker) => Promise<void>): Promise<void> {
    // Before anything is awaited, since the caller may shut the worker down as soon as run() returns.
    const running = next(worker);
    const ended = Promise.allSettled([running]);
    await (await this.host()).accompany(worker, ended);
    await running;
  }

  configureReplayWorker(options: ReplayWorkerOptions): ReplayWorkerOptions {
    const hasWorkflows = options.workflowsPath ?? options.workflowBundle;
    return hasWorkflows ? options : { ...options, workflowBundle: { codePath: WORKFLOW_BUNDLE } };
  }

  /** By an alias rather than a generated file, so that it works on a read-only file system. */
  configureBundler(options: BundleOptions): BundleOptions {
    const { workflowsPath } = options;
    if (workflowsPath === MERGED_WORKFLOWS) return options;
    const theirs = resolve(workflowsPath);
    return {
      ...options,
      workflowsPath: MERGED_WORKFLOWS,
      webpackConfigHook(base) {
        const config = options.webpackConfigHook?.(base) ?? base;
        const others = config.resolve?.alias;
        const alias = Array.isArray(others)
          ? [...others, { name: HOST_WORKFLOWS, alias: theirs }]
          : { ...others, [HOST_WORKFLOWS]: theirs };
        return { ...config, resolve: { ...config.resolve, alias } };
      },
    };
  }
}
