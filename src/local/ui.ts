import { randomBytes } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { TidemarkError } from '../errors.ts';
import { hashOf } from '../model/hash.ts';
import { builtFile } from '../package.ts';
import type { ProjectLocation } from '../project/config.ts';
import { freePort, isListening, LOOPBACK } from './processes.ts';
import { Services } from './service.ts';

export const DEFAULT_PORT = 4870;

export const newToken = () => randomBytes(24).toString('base64url');

export const addressOf = (port: number, token: string) => `http://${LOOPBACK}:${port}/?token=${token}`;

export const portInUse = (port: number) =>
  new TidemarkError(`Port ${port} is in use. Choose another with --port, or leave that out.`);

export interface UiSettings {
  /** Default: 4870 if it is free, else any. */
  readonly port?: number;
  readonly readOnly?: boolean;
}

/** Keeps the web page running in the background until `down`, and gives its address. */
export async function ensureUi(
  { project = '.', gateway, dotenv }: ProjectLocation,
  { port, readOnly }: UiSettings,
  report: (message: string) => void,
): Promise<string> {
  const [root, program] = [resolve(project), builtFile('src/cli/main.js')];
  const services = new Services(root, report);
  // In a file, since everyone on the machine can read a process's arguments.
  const tokenFile = join(services.folder, 'ui.token');
  const args = [
    ...[program, 'ui', '--no-open', '--paths', root, '--token-file', tokenFile],
    ...(gateway ? ['--gateway', gateway] : []),
    ...(dotenv ? ['--dotenv', resolve(dotenv)] : []),
    ...(readOnly ? ['--read-only'] : []),
  ];
  const { ports: [chosen = 0] = [] } = await services.ensure('ui', {
    title: 'the web page',
    signature: hashOf(args, port ?? 0, statSync(program).mtimeMs),
    isReady: ({ ports: [own = 0] = [] }) => isListening(own),
    prepare: async (previous) => {
      const free = await freePort(port ?? previous?.ports?.[0] ?? DEFAULT_PORT);
      if (port && free !== port) throw portInUse(port);
      writeFileSync(tokenFile, newToken(), { mode: 0o600 });
      return {
        command: process.execPath,
        args: [...args, '--port', String(free)],
        cwd: root,
        stopSignal: 'SIGTERM',
        ports: [free],
      };
    },
  });
  return addressOf(chosen, readFileSync(tokenFile, 'utf8'));
}
