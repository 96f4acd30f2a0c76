import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import {
  chownSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { required, TidemarkError } from '../errors.ts';
import type { Environment } from '../project/config.ts';
import { findPostgres } from './postgres-program.ts';
import { freePort, isListening, LOOPBACK } from './processes.ts';
import { execute, isRoot } from './programs.ts';
import type { Launch, Services } from './service.ts';

const SERVICE = 'postgres';
const USER = 'tidemark';

const SETTINGS = {
  listen_addresses: LOOPBACK,
  unix_socket_directories: '',
  // The default begins with the schema that has the user's name, which is the one that holds our state.
  search_path: 'public',
  shared_buffers: '256MB',
  max_wal_size: '4GB',
  // A promotion holds a few locks for each view that it switches.
  max_locks_per_transaction: '512',
};

/** Starts the project's own PostgreSQL if need be, and gives its URL. */
export async function ensurePostgres(services: Services, env: Environment): Promise<string> {
  const home = join(services.folder, SERVICE);
  const pidFile = join(home, 'data', 'postmaster.pid');
  const { ports } = await services.ensure(SERVICE, {
    title: 'a local PostgreSQL',
    prepare: (previous) => prepare(services, home, env, previous),
    isReady: async (launch) =>
      existsSync(pidFile) && /^ready/m.test(readFileSync(pidFile, 'utf8')) && isListening(launch.ports?.[0] ?? 0),
  });
  const password = readFileSync(join(home, 'password'), 'utf8');
  return `postgres://${USER}:${password}@${LOOPBACK}:${required(ports?.[0], 'port')}/postgres?sslmode=disable`;
}

async function prepare(
  services: Services,
  home: string,
  env: Environment,
  previous: Launch | undefined,
): Promise<Launch> {
  const user = await unprivilegedUser(home);
  const versionFile = join(home, 'data', 'PG_VERSION');
  const major = existsSync(versionFile) ? Number(readFileSync(versionFile, 'utf8')) : undefined;
  const bin = await findPostgres(env, user, major, services.report);
  // Root's project may lie under folders that the server's user cannot enter. An open descriptor leads past them.
  const path = user && process.platform === 'linux' ? '/proc/self/fd/3' : home;
  if (major === undefined) await initialize(bin, home, path, user);
  // Data that came with a copy of the project may name the original's server, which would keep this one from starting.
  else if (!previous) rmSync(join(home, 'data', 'postmaster.pid'), { force: true });

  const port = await freePort(previous?.ports?.[0]);
  const settings = Object.entries(SETTINGS).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const args = ['-D', join(path, 'data'), '-p', String(port), ...settings];
  return {
    command: join(bin, 'postgres'),
    args,
    cwd: '/',
    user,
    openFolder: home,
    ports: [port],
    stopSignal: 'SIGINT',
  };
}

/** Under another name until it is complete, so that an interrupted first start leaves nothing half made. */
async function initialize(bin: string, home: string, path: string, user: Launch['user']): Promise<void> {
  rmSync(join(home, 'new'), { recursive: true, force: true });
  mkdirSync(home, { recursive: true, mode: 0o700 });
  writeFileSync(join(home, 'password'), randomBytes(24).toString('hex'), { mode: 0o600 });
  if (user) for (const owned of [home, join(home, 'password')]) chownSync(owned, user.uid, user.gid);

  const locale = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';
  const args = [
    '-D',
    join(path, 'new'),
    '-U',
    USER,
    '--pwfile',
    join(path, 'password'),
    '-A',
    'scram-sha-256',
    '-E',
    'UTF8',
    '--locale',
    locale,
  ];
  const folder = openSync(home, 'r');
  // Not spawnSync: the lock on the services goes stale unless this process keeps touching it.
  const initdb = spawn(join(bin, 'initdb'), args, { ...user, cwd: '/', stdio: ['ignore', 'ignore', 'pipe', folder] });
  closeSync(folder);
  const [stderr] = await Promise.all([text(required(initdb.stderr, 'stderr')), once(initdb, 'close')]);
  if (initdb.exitCode !== 0)
    throw new TidemarkError(`A local PostgreSQL could not be set up in ${home}: ${stderr.trim()}`);
  renameSync(join(home, 'new'), join(home, 'data'));
}

/** PostgreSQL refuses to run as root, and as anyone but the owner of its data. */
async function unprivilegedUser(home: string): Promise<Launch['user']> {
  if (!isRoot()) return undefined;
  const owner = statSync(home, { throwIfNoEntry: false });
  if (owner && owner.uid !== 0) return { uid: owner.uid, gid: owner.gid };
  const idOf = async (flag: string, name: string) => Number((await execute('id', [flag, name])).stdout);
  const lookUp = async (name: string) => ({ uid: await idOf('-u', name), gid: await idOf('-g', name) });
  const user = await lookUp('postgres').catch(() => lookUp('nobody'));
  // A copy that root made belongs to root.
  if (owner) await execute('chown', ['-R', `${user.uid}:${user.gid}`, home]);
  return user;
}
