import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/folder.ts';
import { DAILY, DAY_6, IN_BATCH, sandbox } from '../support/sandbox.ts';

const placesOf = ({ stdout }) => JSON.parse(stdout).problems.map(({ file, line }) => `${file}:${line}`);

test('info lists faults of the config, the files and the SQL in one pass, each once', async () => {
  const box = await sandbox();
  box.configure('users: []');
  await box.sql('CREATE SCHEMA shop; CREATE VIEW shop.comma AS SELECT 1 AS id');
  box.model('shop.comma', '', 'SELECT id,\nFROM raw.events');
  box.model('shop.reader', '', 'SELECT missing FROM shop.comma');
  box.model('shop.types', '', 'SELECT round(amount::float8, 2) AS a FROM raw.events');
  box.model('shop.unreached', '', 'SELECT a FROM shop.types');
  box.model('shop.foreign_name', '', 'SELECT ifnull(id, 0) AS a FROM raw.events');
  box.write({ 'models/p.py': '', 'tests/test_a.yaml': 'test_a:\n  model: shop.types\n' });
  const inFiles = ['config.yaml:8', 'models/p.py:1', 'models/shop.comma.sql:2', 'tests/test_a.yaml:1'];
  const inSql = ['foreign_name', 'reader', 'types'].map((name) => `models/shop.${name}.sql:2`);
  const result = await box.cli('--json', 'info');
  expect(placesOf(result)).toEqual([...inFiles, ...inSql].sort());
  expect(result.stderr).toContain('1 model below a faulty one could not be compiled: shop.unreached.');
  expect(placesOf(await box.cli('--json', 'info', '--skip-connection'))).toEqual([...inFiles, inSql[0]].sort());

  // Without the host, the connection would be that of a local warehouse.
  box.write({ 'config.yaml': `gateways:\n  main:\n    connection:\n      host: "{{ env_var('NEVER_SET') }}"\n` });
  expect((await box.cli('info')).stderr).toMatch(/has not compiled the models[^]*NEVER_SET[^]*trailing comma/);
  expect(existsSync(join(box.root, '.tidemark'))).toBe(false);
});

test("SQLMesh's commands and flags for looking before a plan", async () => {
  const box = await sandbox({ config: 'variables: { rate: 1.10 }' });
  const orders = (rate) => `SELECT id, day, id * ${rate} AS amount FROM raw.events WHERE ${IN_BATCH}`;
  box.model('shop.orders', DAILY, orders('@rate'));
  box.model('shop.total', 'kind FULL', 'SELECT sum(shop.orders.amount) AS total FROM shop.orders -- all of it');
  box.write({
    'tests/test_rate.yaml': `test_rate:
      model: shop.orders
      vars: { start: 2026-01-01, end: 2026-01-01, rate: 9007199254740993 }
      inputs: { raw.events: [{ id: 1, day: 2026-01-01 }] }
      outputs: { query: [{ id: 1, day: 2026-01-01, amount: 9007199254740993 }] }`,
  });
  const day = { start: '2026-01-01', end: '2026-01-01' };
  expect(await box.tidemark.test()).toMatchObject({ passed: 1 });
  expect((await box.json('evaluate', 'shop.orders', '-e', '2026-01-01', '--limit', '1')).rows).toEqual([
    ['1', '2026-01-01', '1.10'],
  ]);
  await expect(box.tidemark.evaluate('shop.total')).rejects.toThrow('There is no environment prod');
  const { sql } = await box.json('render', 'shop.total', '--expand', 'true', '-s', day.start, '-e', day.end);
  expect(await box.value(sql)).toBe('6.60');

  await box.deploy();
  expect((await box.tidemark.evaluate('shop.total')).rows).toEqual([['132.00']]);
  expect(await box.cli('--ignore-warnings', 'diff', 'prod')).toMatchObject({ code: 0, stdout: 'No changes.\n' });
  box.model('shop.orders', DAILY, orders('@rate * 1'));
  expect(await box.cli('diff', 'prod')).toMatchObject({ code: 1, stdout: expect.stringContaining('@rate * 1') });
  expect((await box.cli('plan', '--explain', '-v', '--diff-rendered')).stdout).toMatch(/\+SELECT.*1\.10 \* 1 .*CAST/);

  const diffOn = (on) => box.tidemark.tableDiff('raw.events', 'shop.orders', { on: [on] });
  expect(await diffOn('(S.id = t.id) AND t.day = s.day')).toEqual(
    await box.tidemark.tableDiff('raw.events', 'shop.orders', { on: ['id', 'day'] }),
  );
  for (const condition of ['s.id = t.day', 's.id = t.id OR s.day = t.day', 's.id = t.id AND', 's.id >= t.id'])
    await expect(diffOn(condition)).rejects.toThrow('can only equate columns of the same name');
  expect((await box.cli('-p', '.', '-p', 'other', 'plan')).stderr).toContain('A warehouse holds one project');
});

test('run --exit-on-env-update tells of a promotion during the run', async () => {
  const box = await sandbox();
  box.model(
    'shop.orders',
    DAILY,
    `SELECT id, day, pg_advisory_xact_lock_shared(7)::text AS gate FROM raw.events WHERE ${IN_BATCH}`,
  );
  await box.deploy();
  const run = (time) => box.cli('run', '--exit-on-env-update', '8', '--execution-time', time);
  expect((await run(DAY_6)).code).toBe(0);

  await box.sql('SELECT pg_advisory_lock(7)');
  const running = run('2026-01-07');
  await eventually(() => box.count(`pg_locks WHERE objid = 7 AND NOT granted`));
  box.model('shop.one', '', 'SELECT 1 AS one');
  await box.deploy();
  await box.sql('SELECT pg_advisory_unlock(7)');
  expect((await running).code).toBe(8);
});
