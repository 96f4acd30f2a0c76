import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { TidemarkError } from '../errors.ts';
import type { Environment } from '../project/config.ts';
import { cacheFolder, execute, findProgram, installFromCondaForge, subfolders } from './programs.ts';
import type { Launch } from './service.ts';

const OLDEST = 15;

function usualFolders(env: Environment): string[] {
  return [
    ...subfolders('/usr/lib/postgresql'),
    ...subfolders('/usr', 'pgsql-'),
    ...subfolders('/opt/homebrew/opt', 'postgresql'),
    ...subfolders('/usr/local/opt', 'postgresql'),
    ...subfolders('/Applications/Postgres.app/Contents/Versions'),
    '/usr/local/pgsql',
    ...subfolders(cacheFolder(env), 'postgresql'),
  ].map((folder) => join(folder, 'bin'));
}

/** The folder of a server that `user` can run. Existing data needs the major version that wrote it. */
export async function findPostgres(
  env: Environment,
  user: Launch['user'],
  major: number | undefined,
  report: (message: string) => void,
): Promise<string> {
  const wanted = major === undefined ? `${OLDEST} or later` : String(major);
  const isSuitable = async (folder: string) => {
    if (!existsSync(join(folder, 'initdb'))) return false;
    const printed = await execute(join(folder, 'postgres'), ['--version'], { ...user, cwd: '/' }).then(
      ({ stdout }) => stdout,
      () => '',
    );
    const found = Number(/\) (\d+)/.exec(printed)?.[1]);
    return major === undefined ? found >= OLDEST : found === major;
  };
  const search = async () => {
    for (const program of findProgram('postgres', env, usualFolders(env)))
      if (await isSuitable(dirname(program))) return dirname(program);
    return undefined;
  };

  const setting = env.TIDEMARK_POSTGRES_BIN;
  if (setting) {
    if (await isSuitable(resolve(setting))) return resolve(setting);
    throw new TidemarkError(
      `TIDEMARK_POSTGRES_BIN names ${setting}, which has no postgres and initdb of version ${wanted} that can be run.`,
    );
  }
  const installed = await search();
  if (installed) return installed;
  const spec = major === undefined ? `postgresql>=${OLDEST}` : `postgresql=${major}`;
  const prefix = join(cacheFolder(env), `postgresql${major ?? ''}`);
  const fetched = await installFromCondaForge({ spec, prefix }, search, env, report);
  if (fetched) return fetched;
  throw new TidemarkError(
    `PostgreSQL ${wanted} is not installed; run \`${installCommand(major)}\`, or set TIDEMARK_DATABASE_URL to a server of your own.`,
  );
}

function installCommand(major: number | undefined): string {
  if (process.platform === 'darwin') return `brew install postgresql@${major ?? 18}`;
  if (existsSync('/etc/debian_version')) return `sudo apt-get install postgresql${major ? `-${major}` : ''}`;
  return existsSync('/etc/arch-release') ? 'sudo pacman -S postgresql' : 'sudo dnf install postgresql-server';
}
