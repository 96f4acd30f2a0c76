import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../errors.ts';
import type { Environment } from '../project/config.ts';
import { withLock } from './lock.ts';

export const execute = promisify(execFile);

export const isRoot = () => process.getuid?.() === 0;

/** Where installed programs are kept. Root's home is closed to the user that PostgreSQL runs as. */
export function cacheFolder(env: Environment): string {
  if (env.TIDEMARK_CACHE_DIR) return resolve(env.TIDEMARK_CACHE_DIR);
  return isRoot() ? '/var/cache/tidemark' : join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tidemark');
}

/** The folders inside one whose names begin with a prefix, the highest version first. */
export function subfolders(parent: string, prefix = ''): string[] {
  try {
    const names = readdirSync(parent).filter((name) => name.startsWith(prefix));
    return names.sort((a, b) => b.localeCompare(a, 'en', { numeric: true })).map((name) => join(parent, name));
  } catch {
    // Absent, or closed to this user.
    return [];
  }
}

/** The real paths of a program on PATH and then in the given folders. */
export function findProgram(name: string, env: Environment, folders: readonly string[] = []): string[] {
  const paths = [...(env.PATH ?? '').split(delimiter).filter(Boolean), ...folders].map((folder) => join(folder, name));
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
}

/** Installs a package into a prefix of its own, with the first installer that succeeds, and gives what `search` finds. */
export async function installFromCondaForge(
  { spec, prefix }: { readonly spec: string; readonly prefix: string },
  search: () => Promise<string | undefined> | string | undefined,
  env: Environment,
  report: (message: string) => void,
): Promise<string | undefined> {
  const onPath = ['micromamba', 'mamba', 'conda'].flatMap((name) => findProgram(name, env));
  const installers = new Set([...onPath, env.MAMBA_EXE ?? '', env.CONDA_EXE ?? ''].filter(Boolean));
  if (installers.size === 0) return undefined;
  try {
    mkdirSync(dirname(prefix), { recursive: true });
    accessSync(dirname(prefix), constants.W_OK);
  } catch {
    report(`Cannot write to ${dirname(prefix)}; set TIDEMARK_CACHE_DIR to a folder for installed programs.`);
    return undefined;
  }
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    spec,
  ];
  // Another project may be installing it, and a second installer would empty the prefix under its server.
  return withLock(`${prefix}.lock`, async () => {
    for (const installer of installers) {
      if (await search()) break;
      report(`Installing ${spec} from conda-forge into ${prefix}.`);
      await execute(installer, args, { maxBuffer: Infinity }).catch((error: unknown) => {
        report(`${installer} could not install it: ${messageOf(error).trim().split('\n').at(-1)?.trim() ?? ''}`);
      });
    }
    return search();
  });
}
