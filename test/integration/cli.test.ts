import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI } from '../support/folder.ts';
import { DAILY, DAY_6, IN_BATCH, sandbox } from '../support/sandbox.ts';

async function shop(options = {}) {
  const box = await sandbox(options);
  box.model('shop.orders', DAILY, `SELECT id, day, amount FROM raw.events WHERE ${IN_BATCH}`);
  return box;
}

test('plan --explain --json has the documented form, writes nothing and needs no Temporal', async () => {
  const box = await shop();
  expect(
    await box.json('plan', '--explain', '--execution-time', DAY_6, { TEMPORAL_ADDRESS: '127.0.0.1:1' }),
  ).toMatchObject({
    environment: 'prod',
    changes: [{ model: 'shop.orders', change: 'added', category: null, reasons: ['new model'] }],
    backfills: [{ model: 'shop.orders', intervals: [['2026-01-01T00:00:00Z', '2026-01-06T00:00:00Z']] }],
  });
  expect(await box.count(`pg_namespace WHERE nspname ~ 'tidemark|shop'`)).toBe(0);
});

test('output that is piped has no colours, even in CI', async () => {
  expect((await (await shop()).cli('plan', '--explain', { CI: 'true' })).stdout).toMatch(/^Plan for prod/);
});

test('output that cannot be written is a failure, and a reader that hangs up changes no outcome', async () => {
  const box = await shop();
  const shell = (rest) =>
    spawnSync('bash', ['-c', `set -o pipefail; "$0" "$1" ${rest}`, process.execPath, CLI], {
      cwd: box.root,
      encoding: 'utf8',
    });
  expect(shell('render shop.orders >/dev/full')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no space left'),
  });
  expect(shell('evidence | true')).toMatchObject({ status: 0, stderr: '' });
  expect(shell('plan | true')).toMatchObject({ status: 1, stderr: expect.stringContaining('--auto-apply') });
});

test('without a terminal, plan asks nothing and applies nothing', async () => {
  const box = await shop();
  expect(await box.cli('plan')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('+ shop.orders'),
    stderr: expect.stringContaining('--auto-apply'),
  });
  expect(await box.exists('shop.orders')).toBe(false);
});

test('the commands that look at a project and its environments', async () => {
  const box = await shop();
  await box.startWorker();
  const applied = await box.cli('plan', '--auto-apply', '--no-prompts', '--execution-time', DAY_6, '--json');
  expect(applied.stderr).toContain('done shop.orders: 5/5 intervals, 15 rows');
  const { planId, phase } = JSON.parse(applied.stdout);
  expect(phase).toBe('promoted');

  expect((await box.json('environments')).environments).toMatchObject([{ name: 'prod', planId, models: 1, views: 1 }]);
  expect((await box.cli('status')).stdout).toMatch(new RegExp(`${planId} +prod +promoted`));
  expect(await box.json('info')).toMatchObject({ models: 1, sources: 1, temporal: { hasWorker: true } });
  expect(await box.count((await box.cli('table_name', 'Shop.Orders')).stdout)).toBe(15);
  expect((await box.cli('check_intervals', '--execution-time', '2026-01-09')).stdout).toBe(
    'shop.orders  missing 2026-01-06..2026-01-08\n',
  );
  expect((await box.cli('render', 'shop.orders', '-s', '2026-01-02', '-e', '2026-01-03')).stdout).toBe(
    "SELECT id, day, amount FROM raw.events WHERE day BETWEEN CAST('2026-01-02' AS DATE) AND CAST('2026-01-03' AS DATE)\n",
  );
  expect(
    await box.json('fetchdf', "SELECT 9007199254740993 AS big, NULL AS nothing, DATE '2026-01-01' AS day"),
  ).toEqual({
    columns: ['big', 'nothing', 'day'],
    rows: [['9007199254740993', null, '2026-01-01']],
  });
  expect((await box.cli('fetchdf', "SELECT chr(27) || '[2J' AS text")).stdout).toBe('text\n\\x1b[2J\n');

  expect(await box.tidemark.render('shop.orders', { start: new Date(0) })).toContain("'1970-01-01'");

  await box.json('create_external_models');
  expect(readFileSync(join(box.root, 'external_models.yaml'), 'utf8')).toContain(
    '- name: raw.events\n  columns:\n    id: integer\n    day: date',
  );
  expect((await box.json('plan', '--execution-time', DAY_6)).isEmpty).toBe(true);
});

test.each([
  [['run'], 'There is no environment prod'],
  [['status', 'plan_0'], 'There is no plan or run plan_0'],
  [['history', 'dev'], 'There is no environment dev'],
  [['render', 'shop.order'], 'Did you mean shop.orders?'],
  [['plan', '--explain', '--start', '03/04/2026'], "The start '03/04/2026' is not a time"],
  [['plan', '--explain', '-s', '2026-01-05', '-e', '2026-01-03'], 'The start must come before the end'],
  [['fetchdf', 'SELECT nothing'], 'column "nothing" does not exist'],
])('%j exits 1 with one line', async (args, message) => {
  const { code, stdout, stderr } = await (await shop()).cli(...args);
  expect([code, stdout, stderr.trim().split('\n')]).toEqual([1, '', [expect.stringContaining(message)]]);
});

test('a state schema that is newer than the program is refused', async () => {
  const box = await shop();
  await box.deploy();
  await box.sql('UPDATE tidemark.warehouse SET schema_version = schema_version + 1');
  await expect(box.plan()).rejects.toThrow('upgrade tidemark');
});

test('no password, SQL or row reaches Temporal or the logs, and no password our tables', async () => {
  const box = await sandbox();
  await box.sql(`UPDATE raw.events SET kind = 'private-value'`);
  box.model(
    'shop.audited',
    "kind FULL, audits (forall(criteria := (kind = 'private-sql')))",
    'SELECT kind FROM raw.events',
  );
  box.model('shop.cast', 'kind FULL', "SELECT kind::int AS n, 'private-sql' AS text FROM raw.events");
  const handle = await box.apply();
  expect(JSON.stringify(await handle.wait())).toContain('private-value');

  const { workflow } = await box.temporal();
  let seen = box.workers[0].log;
  for (const suffix of ['', '/shop.audited', '/shop.cast']) {
    const execution = workflow.getHandle(handle.workflowId + suffix);
    await execution.result().catch(() => undefined);
    const history = JSON.stringify(await execution.fetchHistory());
    seen +=
      history + Array.from(history.matchAll(/"data":"([^"]*)"/g), ([, data]) => Buffer.from(data, 'base64')).join();
  }
  const { password } = new URL(box.url);
  expect(seen).toContain('SQL error 22P02 at models/shop.cast.sql:2');
  // As a logger would write them.
  seen += JSON.stringify([box.tidemark, handle, box.tidemark.schedules, box.tidemark.sensors, box.tidemark.contracts]);
  expect(seen).not.toMatch(new RegExp(`private-|${password}`));
  expect(await box.value(`SELECT schema_to_xml('tidemark', true, false, '')`)).not.toContain(password);
});
