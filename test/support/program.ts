import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { defer, eventually } from './folder.ts';

/** A Node program that runs a worker on the suite's Temporal, once it says that it is ready. */
export async function startProgram(args) {
  const child = spawn(process.execPath, args, {
    env: { ...process.env, TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS },
  });
  const exited = once(child, 'exit');
  const program = { log: '', stop: (signal = 'SIGKILL') => child.kill(signal) && exited };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (program.log += data));
  defer(() => program.stop());
  await eventually(() => child.exitCode !== null || program.log.includes('Worker ready'));
  if (child.exitCode !== null) throw new Error(program.log);
  return program;
}
