// A program of its own: it runs one local service in the background and starts it again whenever it dies.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify } from './processes.ts';
import type { Launch, ServiceRecord } from './service.ts';

const [recordFile = '', json = ''] = process.argv.slice(2);
const launch = JSON.parse(json) as Launch;
const stopping = new AbortController();
let child: ChildProcess | undefined;

function stop(): void {
  stopping.abort();
  child?.kill(launch.stopSignal);
}

function writeRecord(restarts: number): void {
  const record: ServiceRecord = {
    launch,
    keeper: identify(process.pid),
    child: child?.pid ? identify(child.pid) : undefined,
    restarts,
    file: recordFile,
  };
  writeFileSync(`${recordFile}.new`, JSON.stringify(record));
  renameSync(`${recordFile}.new`, recordFile);
}

process.on('SIGTERM', stop);
// The project has been deleted.
setInterval(() => {
  if (!existsSync(recordFile)) stop();
}, 2000).unref();

const folder = launch.openFolder === undefined ? [] : [openSync(launch.openFolder, 'r')];
for (let restarts = 0; !stopping.signal.aborted; restarts++) {
  const began = Date.now();
  child = spawn(launch.command, launch.args, { cwd: launch.cwd, ...launch.user, stdio: ['ignore', 1, 2, ...folder] });
  writeRecord(restarts);
  await once(child, 'exit').catch(console.error);
  const isCrashLoop = Date.now() - began < 5000;
  await sleep(isCrashLoop ? Math.min(5000, 200 * (restarts + 1)) : 100, undefined, { signal: stopping.signal }).catch(
    () => undefined,
  );
}
