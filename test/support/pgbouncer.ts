import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, isListening, LOOPBACK } from '../../src/local/processes.ts';
import { findProgram, isRoot } from '../../src/local/programs.ts';
import { defer, eventually } from './folder.ts';

const [PROGRAM] = findProgram('pgbouncer', process.env, ['/usr/sbin']);

if (!PROGRAM) process.stderr.write('SKIPPED: the tests that need PgBouncer. Install it: apt-get install pgbouncer\n');

/** `test`, or `test.skip` where PgBouncer is not installed. */
export const testWithPgbouncer = PROGRAM ? test : test.skip;

/** Starts a PgBouncer in transaction mode in front of the URL's server, until the test ends. Gives the URL through it. */
export async function pgbouncer(url) {
  const { hostname, port, username, password } = new URL(url);
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-pgbouncer-'));
  const listenPort = await freePort();
  // It refuses to run as root, and must read its files as the other user.
  chmodSync(folder, 0o755);
  writeFileSync(join(folder, 'users'), `"${username}" "${password}"\n`);
  writeFileSync(
    join(folder, 'pgbouncer.ini'),
    `[databases]
* = host=${hostname} port=${port}
[pgbouncer]
listen_addr = ${LOOPBACK}
listen_port = ${listenPort}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${folder}/users
pool_mode = transaction
; So that a client seldom gets the same server connection twice running.
server_round_robin = 1
`,
  );
  const user = isRoot() ? ['--user', 'nobody'] : [];
  const server = spawn(PROGRAM, [...user, join(folder, 'pgbouncer.ini')], { stdio: 'ignore' });
  const exited = once(server, 'exit');
  defer(async () => {
    server.kill('SIGKILL');
    await exited;
    rmSync(folder, { recursive: true });
  });
  await eventually(() => isListening(listenPort));
  return Object.assign(new URL(url), { port: listenPort }).href;
}
