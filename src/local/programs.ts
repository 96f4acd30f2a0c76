import { execFile } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import type { Environment } from '../project/config.ts';

export const execute = promisify(execFile);

export const isRoot = () => process.getuid?.() === 0;

/** Where installed programs are kept. Root's home is closed to the user that PostgreSQL runs as. */
export function cacheFolder(env: Environment): string {
  return (
    env.TIDEMARK_CACHE_DIR ??
    (isRoot() ? '/var/cache/tidemark' : join(env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tidemark'))
  );
}

/** The folders inside one whose names begin with a prefix, the highest version first. */
export function subfolders(parent: string, prefix = ''): string[] {
  if (!existsSync(parent)) return [];
  const names = readdirSync(parent).filter((name) => name.startsWith(prefix));
  return names.sort((a, b) => b.localeCompare(a, 'en', { numeric: true })).map((name) => join(parent, name));
}

/** The real paths of a program on PATH and then in the given folders. */
export function findProgram(name: string, env: Environment, folders: readonly string[] = []): string[] {
  const paths = [...(env.PATH ?? '').split(delimiter).filter(Boolean), ...folders].map((folder) => join(folder, name));
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
}

/** Installs a package into a prefix of its own, with the first installer that succeeds. */
export async function installFromCondaForge(
  spec: string,
  prefix: string,
  env: Environment,
  report: (message: string) => void,
): Promise<void> {
  const installers = [
    ...['micromamba', 'mamba', 'conda'].flatMap((name) => findProgram(name, env)),
    env.MAMBA_EXE ?? [],
    env.CONDA_EXE ?? [],
  ].flat();
  for (const installer of new Set(installers)) {
    report(`Installing ${spec} from conda-forge into ${prefix}.`);
    try {
      await execute(
        installer,
        ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', spec],
        { maxBuffer: Infinity },
      );
      return;
    } catch {
      report(`${installer} could not install it.`);
    }
  }
}
