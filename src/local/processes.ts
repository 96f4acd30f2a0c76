import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export const LOOPBACK = '127.0.0.1';

/** A process id alone may since have been given to a stranger, so it goes with the time that the process began. */
export interface ProcessId {
  readonly pid: number;
  readonly began: string;
}

export function identify(pid: number): ProcessId | undefined {
  try {
    if (process.platform !== 'linux')
      return { pid, began: execFileSync('ps', ['-o', 'lstart=', '-p', String(pid)], { encoding: 'utf8' }) };
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? undefined : { pid, began: fields[19] ?? '' };
  } catch {
    return undefined;
  }
}

export function isAlive(id: ProcessId | undefined): id is ProcessId {
  return id !== undefined && identify(id.pid)?.began === id.began;
}

/** Gives false if the time runs out. */
export async function waitUntil(condition: () => boolean | Promise<boolean>, timeout: number): Promise<boolean> {
  for (const deadline = Date.now() + timeout; !(await condition()); await sleep(25))
    if (Date.now() > deadline) return false;
  return true;
}

const STOP_MILLIS = 30_000;

export async function stopProcess(id: ProcessId | undefined, signal: NodeJS.Signals): Promise<void> {
  for (const attempt of [signal, 'SIGKILL']) {
    if (!isAlive(id)) return;
    process.kill(id.pid, attempt);
    await waitUntil(() => !isAlive(id), STOP_MILLIS);
  }
}

/** The preferred port if it is free, else any. */
export function freePort(preferred = 0): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer();
    server.once('error', (error) => {
      if (preferred === 0) reject(error);
      else resolve(freePort());
    });
    server.listen(preferred, LOOPBACK, () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => {
        resolve(port);
      });
    });
  });
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    });
    socket.once('error', () => {
      resolve(false);
    });
  });
}
