import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI, eventually } from './folder.ts';

/** A worker process of the project in `root`. `ready` resolves once it polls. */
export function spawnWorker(root, env = {}, args = []) {
  const worker = spawn(process.execPath, [CLI, 'worker', ...args], { cwd: root, env: { ...process.env, ...env } });
  worker.log = '';
  for (const stream of [worker.stdout, worker.stderr]) stream.on('data', (data) => (worker.log += data));
  const exited = once(worker, 'exit');
  worker.stop = (signal = 'SIGKILL') => worker.kill(signal) && exited;
  worker.ready = eventually(() => worker.exitCode !== null || worker.log.includes('Worker ready')).then(() => {
    if (worker.exitCode !== null) throw new Error(worker.log);
  });
  return worker;
}

/**
 * Starting a worker is most of what a short test costs. So one that is left idle serves the file's next sandbox, whose
 * new database takes the old one's name and warehouse id.
 */
export const spare = {
  worker: undefined,
  database: undefined,
  warehouseId: undefined,
  settings: undefined,
  isClaimed: false,
};

afterAll(() => spare.worker?.stop());
