import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { isAlive } from '../../src/local/processes.ts';
import { down } from '../../src/local/service.ts';
import { defer, eventually, Folder } from '../support/folder.ts';
import { receiver } from '../support/receiver.ts';

function project(files = {}) {
  const folder = new Folder({ 'config.yaml': '', ...files });
  defer(() => down(folder.root));
  return folder;
}

/** By service: postgres, temporal and worker. */
function recordsOf({ root }) {
  const files = readdirSync(join(root, '.tidemark')).filter((file) => file.endsWith('.service.json'));
  const read = (file) => JSON.parse(readFileSync(join(root, '.tidemark', file), 'utf8'));
  return Object.fromEntries(files.map((file) => [/^[a-z]+/.exec(file)[0], read(file)]));
}

/** The addresses that a process listens on, in the kernel's hexadecimal. */
function listenersOf(pid) {
  const isSocket = (inode) => readdirSync(`/proc/${pid}/fd`).some((fd) => linkOf(fd) === `socket:[${inode}]`);
  const linkOf = (fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return 'closed meanwhile';
    }
  };
  const sockets = readdirSync('/proc/net')
    .filter((table) => /^tcp6?$/.test(table))
    .flatMap((table) => readFileSync(`/proc/net/${table}`, 'utf8').split('\n'))
    .map((line) => line.trim().split(/\s+/));
  return sockets.filter((row) => row[3] === '0A' && isSocket(row[9])).map((row) => row[1].split(':')[0]);
}

async function deploy(folder, value) {
  folder.model('s.a', 'kind FULL', `SELECT ${value} AS n`);
  await folder.json('plan', '--auto-apply');
  expect((await folder.json('fetchdf', 'TABLE s.a')).rows).toEqual([[String(value)]]);
}

test('two first commands share one set of services, which is private and outlives down', async () => {
  const folder = project();
  const [first, second] = await Promise.all([folder.cli('up'), folder.cli('up')]);
  expect([first.code, second.code, second.stdout]).toEqual([0, 0, first.stdout]);
  expect((first.stderr + second.stderr).match(/^Starting/gm)).toHaveLength(3);

  const { databaseUrl } = await folder.json('up', '--show-password');
  const { password } = new URL(databaseUrl);
  expect(password).toMatch(/^[0-9a-f]{48}$/);
  expect(process.env.TEST_DATABASE_URL + first.output).not.toContain(password);
  expect(statSync(join(folder.root, '.tidemark')).mode & 0o077).toBe(0);
  await expect(new pg.Client(databaseUrl.replace(password, 'guess')).connect()).rejects.toMatchObject({
    code: '28P01',
  });
  const records = recordsOf(folder);
  const processes = Object.values(records).flatMap(({ keeper, child }) => [keeper, child]);
  if (process.platform === 'linux') {
    expect(new Set(processes.flatMap(({ pid }) => listenersOf(pid)))).toEqual(new Set(['0100007F']));
    expect(readFileSync(`/proc/${records.postgres.child.pid}/status`, 'utf8')).toMatch(/^Uid:\t[1-9]/m);
    for (const { pid } of processes) expect(readFileSync(`/proc/${pid}/cmdline`, 'utf8')).not.toContain(password);
  }

  folder.model('s.a', 'kind FULL', 'SELECT 1 AS n');
  const { planId } = await folder.json('plan', '--auto-apply', '--require-approval', '--detach');
  expect((await folder.json('down')).stopped).toHaveLength(3);
  expect(processes.filter(isAlive)).toEqual([]);
  expect((await folder.json('up', '--show-password')).databaseUrl).toBe(databaseUrl);
  await folder.json('approve', planId);
  expect((await folder.json('wait', planId)).phase).toBe('promoted');
  // A bare name is never one of our own tables.
  expect((await folder.json('fetchdf', 'CREATE TABLE jobs AS SELECT 1; TABLE public.jobs')).rows).toEqual([['1']]);
}, 180_000);

test('a killed service comes back by itself, and one whose keeper died at the next command', async () => {
  const folder = project();
  await deploy(folder, 1);
  const killed = recordsOf(folder);
  for (const { child } of Object.values(killed)) process.kill(child.pid, 'SIGKILL');
  await eventually(() =>
    Object.values(recordsOf(folder)).every(({ child, restarts }) => restarts > 0 && isAlive(child)),
  );
  await deploy(folder, 2);

  // As after a power cut, but for PostgreSQL, which is left an orphan.
  const { postgres, temporal, worker } = recordsOf(folder);
  for (const { pid } of [postgres.keeper, temporal.keeper, temporal.child, worker.keeper, worker.child])
    process.kill(pid, 'SIGKILL');
  await deploy(folder, 3);
  expect(isAlive(postgres.child)).toBe(false);

  // A webhook's URL reaches the worker from the shell, and from a file that changes while no command runs.
  const { url, received } = await receiver();
  folder.write({ 'config.yaml': `notify: "{{ env_var('HOOK') }}"`, '.env': `HOOK=${url}/file` });
  folder.model('s.a', 'kind FULL', 'SELECT 4 AS n');
  await folder.json('plan', '--auto-apply', '--require-approval', '--detach', { HOOK: `${url}/shell` });
  await eventually(() => received.length === 1);
  const client = new pg.Client((await folder.json('up', '--show-password')).databaseUrl);
  await client.connect();
  folder.write({ '.env': `HOOK=${url}/changed` });
  await client
    .query(`INSERT INTO tidemark.notifications (body) SELECT body FROM tidemark.notifications`)
    .finally(() => client.end());
  await eventually(() => received.at(-1).path === '/changed');
  expect(new Set(received.map(({ path }) => path))).toEqual(new Set(['/shell', '/changed']));
}, 180_000);

test('a backfill finishes by itself though PostgreSQL, Temporal and the worker are each killed under it', async () => {
  const folder = project();
  folder.model(
    's.days',
    'kind INCREMENTAL_BY_TIME_RANGE (time_column day, batch_size 1), start 2026-01-01, end 2026-04-30',
    'SELECT @start_date AS day, n FROM generate_series(1, 10) AS n, pg_sleep(0.05)',
  );
  const { planId } = await folder.json('plan', '--auto-apply', '--detach');
  // Straight from the database, since any command would also start what is down.
  const { databaseUrl } = await folder.json('up', '--show-password');
  const value = async (text) => {
    const client = new pg.Client(databaseUrl);
    client.on('error', () => undefined);
    await client.connect();
    return Object.values((await client.query(text).finally(() => client.end())).rows[0])[0];
  };

  for (const [i, service] of ['postgres', 'temporal', 'worker'].entries()) {
    await eventually(() => value(`SELECT count(*) > ${10 + 20 * i} FROM tidemark.batches`), 60_000);
    process.kill(recordsOf(folder)[service].child.pid, 'SIGKILL');
  }
  await eventually(() => value(`SELECT phase = 'promoted' FROM tidemark.jobs WHERE id = '${planId}'`), 90_000);
  expect(await value(`SELECT count(*) || '/' || count(DISTINCT (day, n)) FROM s.days`)).toBe('1200/1200');
}, 240_000);

test("a copy of a project gets its own database, and a deleted project's stops", async () => {
  const [original, copy] = [project(), project()];
  await original.json('fetchdf', 'CREATE TABLE t AS SELECT 1 AS n; CHECKPOINT');
  execFileSync('cp', ['-R', `${original.root}/.`, copy.root]);
  expect((await copy.json('down')).stopped).toEqual([]);
  await copy.json('fetchdf', 'UPDATE t SET n = 2');
  expect((await original.json('fetchdf', 'TABLE t')).rows).toEqual([['1']]);

  const { child } = recordsOf(copy).postgres;
  rmSync(copy.root, { recursive: true, maxRetries: 5 });
  await eventually(() => !isAlive(child));
});

test.each([
  [
    { PATH: '/usr/bin:/bin', MAMBA_EXE: '', CONDA_EXE: '' },
    /^PostgreSQL 99 is not installed; run `.+`, or set TIDEMARK_DATABASE_URL.*\n$/m,
  ],
  [{ TIDEMARK_POSTGRES_BIN: '/nowhere' }, /^TIDEMARK_POSTGRES_BIN names \/nowhere, which has no postgres .*\n$/],
])('without a PostgreSQL that can run the data, one message says what to do (%#)', async (env, message) => {
  const folder = project({ '.tidemark/postgres/data/PG_VERSION': '99\n' });
  const { code, stderr } = await folder.cli('up', {
    TIDEMARK_POSTGRES_BIN: '',
    TIDEMARK_CACHE_DIR: folder.root,
    ...env,
  });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(message) });
});
