import { once } from 'node:events';
import { createServer } from 'node:net';
import { freePort } from '../../src/local/processes.ts';
import { defer } from '../support/folder.ts';
import { sandbox } from '../support/sandbox.ts';

async function project() {
  const box = await sandbox();
  box.model('s.a', 'kind FULL', 'SELECT id FROM raw.events');
  box.urlWith = (parts) => Object.assign(new URL(box.url), parts).href;
  return box;
}

/** Exit 1 and one sentence: no stack trace, and no password. */
async function expectRefusal(box, command, env, sentence) {
  const began = Date.now();
  const { code, stderr, output } = await box.cli(...command.split(' '), env);
  expect({ command, code, stderr }).toEqual({ command, code: 1, stderr: expect.stringMatching(sentence) });
  expect(stderr).toMatch(/^[^\n]+\.\n$/);
  expect(output).not.toMatch(new RegExp(`hunter2|secret|${new URL(box.url).password}`));
  expect(Date.now() - began).toBeLessThan(30_000);
}

const APPLY = 'plan --auto-apply';

test('a warehouse that cannot be used is explained', async () => {
  const box = await project();
  const role = await box.newRole();
  const asRole = box.urlWith({ username: role, password: 'secret' });
  const silent = createServer(() => undefined).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  defer(() => silent.close());
  const impatient = { TIDEMARK__GATEWAYS__MAIN__CONNECTION__CONNECT_TIMEOUT: '1' };
  for (const [url, sentence, env] of [
    [box.urlWith({ port: await freePort() }), /^Cannot reach PostgreSQL at 127.0.0.1:\d+ .*check that it is running/],
    [box.urlWith({ port: silent.address().port }), /^Cannot reach PostgreSQL .*timeout/, impatient],
    [box.urlWith({ password: 'hunter2' }), /refused the password of user tidemark/],
    [box.urlWith({ password: '' }), /refused the password of user tidemark/],
    [box.urlWith({ pathname: '/nothing' }), /has no database nothing/],
    [box.urlWith({ search: '?sslmode=require' }), /does not offer TLS/],
    [box.urlWith({ search: '?sslmode=verifyfull' }), /sslmode must be one of/],
    ['postgres://u:hunter2#@127.0.0.1:x/d', /URL is not of the form/],
    [
      box.urlWith({ search: '' }),
      /sslrootcert names/,
      { TIDEMARK__GATEWAYS__MAIN__CONNECTION__SSLROOTCERT: 'none.pem' },
    ],
  ])
    await expectRefusal(box, APPLY, { WAREHOUSE: url, ...env }, sentence);

  await box.sql(`GRANT USAGE ON SCHEMA raw TO ${role}; GRANT SELECT ON raw.events TO ${role}`);
  for (const command of [APPLY, 'worker']) await expectRefusal(box, command, { WAREHOUSE: asRole }, /CREATE/);
  await box.sql(`REVOKE CONNECT ON DATABASE ${box.database} FROM PUBLIC`);
  await expectRefusal(box, APPLY, { WAREHOUSE: asRole }, /permission denied for database/);
});

test('CREATE on the database and SELECT on the sources are enough', async () => {
  const box = await project();
  const role = await box.newRole();
  const env = { WAREHOUSE: box.urlWith({ username: role, password: 'secret', search: '' }) };
  await box.sql(`GRANT CREATE ON DATABASE ${box.database} TO ${role}; GRANT USAGE ON SCHEMA raw TO ${role}`);
  expect((await box.cli('plan', '--explain', env)).stderr).toMatch(
    /s.a.sql:2: .*may not read raw.events.*\n.*Grant it SELECT/,
  );
  await box.sql(`GRANT SELECT ON raw.events TO ${role}`);
  await box.startWorker(env);
  await box.json('plan', '--auto-apply', env);
  expect(await box.count('s.a')).toBe(93);
});

test('a Temporal that cannot be used is explained, and nothing is left waiting', async () => {
  const box = await project();
  const unreachable = { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
  await Promise.all([
    ...[APPLY, 'worker', 'up'].flatMap((command) => [
      expectRefusal(box, command, unreachable, /^Cannot reach Temporal at 127.0.0.1:\d+; check/),
      expectRefusal(box, command, { TEMPORAL_NAMESPACE: 'nothing' }, /has no namespace nothing/),
    ]),
    expectRefusal(
      box,
      APPLY,
      { TEMPORAL_ADDRESS: `http://${unreachable.TEMPORAL_ADDRESS}` },
      /host:port, without http/,
    ),
    expectRefusal(box, APPLY, {}, /^No worker is running .*`tidemark worker`/),
  ]);
  expect(await box.tidemark.jobs()).toEqual([]);
});

test('--help and plan --explain load neither the worker nor its bundler', async () => {
  const box = await project();
  box.write({
    'loaded.cjs': `process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')));`,
  });
  const loadedBy = async (...args) => {
    const { code, stderr } = await box.cli(...args, { NODE_OPTIONS: '--require ./loaded.cjs' });
    expect(code).toBe(0);
    return stderr;
  };
  expect(await loadedBy('--help')).not.toMatch(/node_modules\/(@temporalio|webpack|pg)\//);
  const explaining = await loadedBy('plan', '--explain');
  expect(explaining).toContain('node_modules/pg/');
  expect(explaining).not.toMatch(/node_modules\/(@temporalio|webpack)\//);
});

test('for a role called tidemark, a bare name is not one of our own tables, and a usage error is JSON too', async () => {
  const box = await sandbox({
    sql: 'CREATE SCHEMA tidemark; CREATE TABLE tidemark.jobs (); CREATE TABLE jobs AS SELECT 1',
  });
  await box.sql(`ALTER DATABASE ${box.database} SET search_path = "$user", public`);
  expect((await box.json('fetchdf', 'TABLE jobs')).rows).toEqual([['1']]);
  expect(JSON.parse((await box.cli('fetchdf', '--no-such', '--json')).stdout).error).toMatch(/--no-such/);
});
