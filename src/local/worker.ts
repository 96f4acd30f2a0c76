import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Problems } from '../errors.ts';
import { hashOf } from '../model/hash.ts';
import { builtFile, WORKFLOW_BUNDLE } from '../package.ts';
import type { Config } from '../project/config.ts';
import type { Services } from './service.ts';

export interface WorkerTarget {
  /** Tells warehouses apart, each of which gets a worker. */
  readonly warehouse: string;
  /** All that the worker was started with. When it changes, or the package does, the worker is started anew. */
  readonly settings: unknown;
  readonly dotenv?: string;
}

/** Keeps a worker running beside the local Temporal. Work waits in the queue until it has started. */
export async function ensureWorker(
  services: Services,
  config: Config,
  { warehouse, settings, dotenv }: WorkerTarget,
): Promise<void> {
  const gateway = config.gateway ? ['--gateway', config.gateway] : [];
  // It reads the file itself. Values that it inherited would hide later changes, such as a webhook's new URL.
  const variables = dotenv ? ['--dotenv', resolve(dotenv)] : [];
  // A URL may also come from the shell, which only a new worker sees.
  const urls = config.notify.map(({ url }) => url);
  const connections = Array.from(config.connections.values(), (read) => new Problems().attempt(read));
  await services.ensure(`worker-${hashOf(warehouse).slice(0, 8)}`, {
    title: 'a worker',
    signature: hashOf(settings, variables, urls, connections, WORKFLOW_BUNDLE, statSync(WORKFLOW_BUNDLE).mtimeMs),
    isReady: () => true,
    prepare: () =>
      Promise.resolve({
        command: process.execPath,
        args: [builtFile('src/cli/main.js'), 'worker', '--paths', config.root, ...gateway, ...variables],
        cwd: config.root,
        stopSignal: 'SIGTERM',
      }),
  });
}
