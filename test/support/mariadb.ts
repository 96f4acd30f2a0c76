import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import { freePort, LOOPBACK } from '../../src/local/processes.ts';
import { defer, eventually } from './folder.ts';

const [SERVER, INSTALLER] = ['mariadbd', 'mariadb-install-db'].map((name) =>
  [...process.env.PATH.split(delimiter), '/usr/sbin'].map((folder) => join(folder, name)).find(existsSync),
);

if (!SERVER || !INSTALLER)
  process.stderr.write('SKIPPED: the tests that need MariaDB. Install it: apt-get install mariadb-server\n');

/** `test`, or `test.skip` where MariaDB is not installed. */
export const testWithMariadb = SERVER && INSTALLER ? test : test.skip;

const PASSWORD = randomBytes(12).toString('hex');
let started;
let stop;

afterAll(() => stop?.());

async function start() {
  const folder = mkdtempSync(join(process.env.TEST_ROOT, 'mariadb-'));
  const common = ['--no-defaults', `--datadir=${folder}/data`, `--user=${userInfo().username}`];
  const small = ['--innodb-log-file-size=8M', '--innodb-flush-log-at-trx-commit=0'];
  await promisify(execFile)(INSTALLER, [...common, ...small, '--skip-test-db']);
  writeFileSync(
    join(folder, 'init.sql'),
    `CREATE USER tester@'${LOOPBACK}' IDENTIFIED BY '${PASSWORD}';\nGRANT ALL ON *.* TO tester@'${LOOPBACK}';\n`,
  );
  const port = await freePort();
  const own = [`--bind-address=${LOOPBACK}`, `--port=${port}`, `--socket=${folder}/socket`, '--skip-name-resolve'];
  // Not UTC, so that a result that depends on the server's zone shows.
  const server = spawn(
    SERVER,
    [...common, ...small, ...own, `--init-file=${folder}/init.sql`, '--default-time-zone=+05:30'],
    { stdio: 'ignore' },
  );
  const exited = once(server, 'exit');
  stop = async () => {
    server.kill('SIGKILL');
    await exited;
    rmSync(folder, { recursive: true });
  };
  return port;
}

/**
 * A new database on this test file's own MariaDB, which starts on first use. `sql` takes several statements, and
 * gives the last one's rows as arrays of text.
 */
export async function mariadb(setup = '') {
  const port = await (started ??= start());
  const database = `test_${randomBytes(6).toString('hex')}`;
  const server = `mysql://tester:${PASSWORD}@${LOOPBACK}:${port}`;
  const options = { uri: server, multipleStatements: true, rowsAsArray: true, typeCast: (field) => field.string() };
  const connection = await eventually(() => mysql.createConnection(options));
  defer(() => connection.end());
  const sql = async (text) => (await connection.query(`DO 0; ${text}`))[0].at(-1);
  await sql(`CREATE DATABASE ${database}; USE ${database}; ${setup}`);
  return { database, port, password: PASSWORD, url: `${server}/${database}`, sql };
}
