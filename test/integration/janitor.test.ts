import { eventually } from '../support/folder.ts';
import { builtBy, DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const NO_TTL = 'environment_ttl: 0 seconds\nsnapshot_ttl: 0 seconds';

const total = (box, factor) =>
  box.model('shop.total', 'kind FULL', `SELECT ${factor} * sum(amount) AS amount FROM raw.events`);

/** Deploys one more version of shop.total, and gives its table. */
async function deployTotal(box, factor, environment = 'prod') {
  total(box, factor);
  await box.deploy(environment);
  return box.tidemark.tableName('shop.total', environment);
}

const named = (items) => items.map(({ name }) => name).sort();
const unquoted = (name) => name.replaceAll('"', '');
const hasSchema = async (box, name) => (await box.value(`SELECT to_regnamespace('${name}')`)) !== null;

/** Moves all that tidemark has recorded into the past. */
const age = (box, days) => {
  const back = (...columns) => columns.map((column) => `${column} = ${column} - interval '${days} days'`).join();
  return box.sql(`
    UPDATE tidemark.jobs SET ${back('created_at', 'promoted_at', 'finished_at')};
    UPDATE tidemark.deployments SET ${back('released_at')};
    UPDATE tidemark.environments SET ${back('invalidated_at')};
    UPDATE tidemark.relations SET ${back('created_at')};
    UPDATE tidemark.batches SET ${back('started_at', 'finished_at')}`);
};

test("T10: a shared table, a waiting plan's table and a user's table in an expired schema all stay", async () => {
  const box = await sandbox({ config: `${NO_TTL}\npinned_environments: [staging]` });
  await deployTotal(box, 1);
  const shared = await deployTotal(box, 2, 'staging');
  expect(await deployTotal(box, 2, 'dev')).toBe(shared);
  const own = await deployTotal(box, 3, 'scratch');
  await box.sql('CREATE TABLE shop__dev.notes AS SELECT 1 AS id');
  total(box, 4);
  const waiting = await box.apply('prod', { requireApproval: true });
  await waiting.wait({ untilApproval: true });

  const preview = await box.json('janitor', '--dry-run', { TEMPORAL_ADDRESS: '' });
  expect(await box.exists('shop__scratch.total')).toBe(true);
  expect((await box.json('info', { TEMPORAL_ADDRESS: '' })).temporal).toBeFalsy();
  const report = await box.json('janitor');
  expect(named(report.removed)).toEqual(['dev', 'scratch', 'shop__scratch', unquoted(own)]);
  expect(report.kept).toMatchObject([{ name: 'shop__dev', reason: 'it holds table shop__dev.notes' }]);
  expect(report.bytesFreed).toBeGreaterThan(0);
  expect(preview).toMatchObject({ removed: report.removed, kept: report.kept, bytesFreed: report.bytesFreed });

  expect([await box.exists('shop__dev.total'), await box.exists(own), await hasSchema(box, 'shop__scratch')]).toEqual([
    false,
    false,
    false,
  ]);
  expect(await box.count('shop__dev.notes')).toBe(1);
  expect(await box.value('SELECT amount FROM shop__staging.total')).toBe('87420.00');

  // A worker that remembers nothing, and a source from which nothing could be rebuilt.
  await box.workers[0].stop('SIGTERM');
  await box.startWorker();
  await box.sql('DELETE FROM raw.events; DROP TABLE shop__dev.notes');
  await waiting.approve();
  await waiting.result();
  expect(await box.value('SELECT amount FROM shop.total')).toBe('174840.00');
  expect(named((await box.tidemark.janitor()).removed)).toEqual(['shop__dev']);
});

test('times to live count from last use, and the previous deployment outlasts them', async () => {
  const box = await sandbox();
  const first = await deployTotal(box, 1);
  await age(box, 100);
  const second = await deployTotal(box, 2);
  await deployTotal(box, 3);
  // The same models again, which must not push out the target of a revert.
  await deployTotal(box, 3);
  const dev = await deployTotal(box, 4, 'dev');
  const [prodListed, devListed] = await box.tidemark.environments();
  expect(prodListed.expiresAt).toBeNull();
  expect(Date.parse(devListed.expiresAt) - Date.parse(devListed.promotedAt)).toBe(7 * 86_400_000);

  await age(box, 6);
  expect((await box.tidemark.janitor()).removed).toEqual([]);
  await age(box, 2);
  expect(named((await box.tidemark.janitor()).removed)).toEqual(['dev', 'shop__dev', unquoted(first)]);

  expect(await box.cli('janitor', '--ignore-ttl')).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
  expect(await box.exists(dev)).toBe(true);
  expect((await box.cli('janitor', '--ignore-ttl', '--yes')).stdout).toMatch(
    /Removed:\n {2}table .* shop.total .*Freed \d+ kB/s,
  );
  expect([await box.exists(dev), await box.exists(second)]).toEqual([false, true]);

  total(box, 2);
  expect(builtBy(await box.plan())).toEqual([]);
  await box.json('revert', '--auto-apply');
  expect(await box.tidemark.tableName('shop.total')).toBe(second);
  await deployTotal(box, 1);
  expect(await box.value('SELECT amount FROM shop.total')).toBe('43710.00');
});

test("invalidate deletes an environment, but not prod, a schema that is not ours, or what the user's objects use", async () => {
  const box = await sandbox({ config: 'snapshot_ttl: 0 seconds' });
  await box.sql('CREATE SCHEMA shop__dev');
  await deployTotal(box, 1);
  box.model('shop.report', '', 'SELECT amount FROM shop.total');
  const table = await deployTotal(box, 2, 'dev');
  await box.sql(`
    CREATE VIEW public.mine AS SELECT * FROM shop__dev.total;
    CREATE VIEW public.deep AS SELECT * FROM ${await box.tidemark.tableName('shop.report', 'dev')}`);
  expect(await box.cli('invalidate', 'PROD')).toMatchObject({ code: 1, stderr: 'prod cannot be invalidated.\n' });
  await expect(box.tidemark.invalidate('nowhere')).rejects.toThrow('There is no environment nowhere');
  expect(await box.cli('invalidate', 'dev', '--sync')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('view mine'),
  });
  expect(await box.count('shop__dev.report')).toBe(1);

  await box.sql('DROP VIEW mine');
  const reader = await box.session();
  await reader.sql('BEGIN; SELECT FROM shop__dev.total');
  expect((await box.tidemark.janitor()).kept).toMatchObject([{ name: 'dev', cause: 'busy' }]);
  await reader.sql('COMMIT');
  await box.json('invalidate', 'dev', '--sync');
  expect([await box.exists('shop__dev.total'), await hasSchema(box, 'shop__dev')]).toEqual([false, true]);

  expect((await box.tidemark.janitor()).kept).toMatchObject([
    { type: 'view', model: 'shop.report', reason: 'it is used by view deep' },
    { type: 'table', model: 'shop.total', reason: 'it is used by view deep' },
  ]);
  await box.sql('DROP VIEW deep');
  await reader.sql(`BEGIN; SELECT FROM ${table}`);
  expect(await box.tidemark.janitor()).toMatchObject({
    removed: [{ type: 'view' }],
    kept: [{ type: 'table', cause: 'busy' }],
  });
  await reader.sql('COMMIT');
  expect(named((await box.tidemark.janitor()).removed)).toEqual([unquoted(table)]);
});

test('a pin or a longer time to live in the config that an environment was planned from holds', async () => {
  const box = await sandbox({ config: 'environment_ttl: in 2 months\npinned_environments: Demo' });
  await deployTotal(box, 1, 'demo');
  await deployTotal(box, 1, 'dev');
  box.configure(NO_TTL);
  await age(box, 60);
  expect((await box.json('janitor', '--dry-run')).removed).toEqual([]);
  await age(box, 3);
  expect(named((await box.json('janitor', '--dry-run')).removed)).toEqual(['dev', 'shop__dev']);
});

test('history that prod once served and no longer has stays until it is dropped by name', async () => {
  const box = await sandbox({ config: NO_TTL });
  const deployOrders = async (least) => {
    box.model('shop.orders', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH} AND id > ${least}`);
    await box.deploy();
    return unquoted(await box.tidemark.tableName('shop.orders'));
  };
  const full = await deployOrders(0);
  await box.sql(`DELETE FROM raw.events WHERE day < '2026-01-03'`);
  const purged = await deployOrders(-1);
  await deployOrders(-2);
  await deployOrders(-3);

  for (const removed of [[purged], []]) {
    const report = await box.tidemark.janitor({ ignoreTtl: true });
    expect(named(report.removed)).toEqual(removed);
    expect(report.kept).toMatchObject([
      { name: full, cause: 'history', reason: expect.stringContaining('2026-01-01..2026-01-02') },
    ]);
  }
  expect(await box.count(full)).toBe(15);
  await expect(box.tidemark.janitor({ drop: [unquoted(await box.tidemark.tableName('shop.orders'))] })).rejects.toThrow(
    'cannot be dropped',
  );
  expect(named((await box.json('janitor', '--drop', full)).removed)).toEqual([full]);

  box.removeModel('shop.orders');
  await deployTotal(box, 1);
  await deployTotal(box, 2);
  expect((await box.tidemark.janitor()).kept.map(({ reason }) => reason)).toEqual(
    Array(2).fill('prod once served it, and no longer has shop.orders'),
  );
});

test("a table stays while a kept reader's ledger names it", async () => {
  const box = await sandbox({ config: 'snapshot_ttl: 0 seconds' });
  const orders = (more) => box.model('shop.orders', 'kind FULL', `SELECT id, amount${more} FROM raw.events`);
  orders('');
  box.model('shop.total', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.orders');
  await box.deploy('dev');
  const old = await box.tidemark.tableName('shop.orders', 'dev');
  // The new parent is not filled, so nothing is compared and the reader still rests on the old one.
  for (const more of [', day', ', day, kind']) {
    orders(more);
    await box.deploy('dev', { skipBackfill: true });
  }
  expect(
    await box.value(
      `SELECT entries -> 0 -> 'inputs' -> 'shop.orders' ->> 0 FROM tidemark.relations WHERE model = 'shop.total'`,
    ),
  ).toBe(unquoted(old).split('.')[1]);
  await box.tidemark.janitor();
  expect(await box.exists(old)).toBe(true);
});

test('a plan that is stored while the janitor waits for its lock keeps the table that it found', async () => {
  const box = await sandbox({ config: NO_TTL });
  const first = await deployTotal(box, 1);
  await deployTotal(box, 2);
  await deployTotal(box, 3);
  const holder = await box.session();
  await holder.sql(`BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('tidemark relations', 0))`);
  const pass = box.tidemark.janitor();
  await eventually(() =>
    box.value(`SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()`),
  );

  total(box, 1);
  const plan = await box.apply();
  await holder.sql('COMMIT');
  expect(named((await pass).removed)).not.toContain(unquoted(first));
  expect((await plan.result()).models).toEqual([]);
  expect(await box.value('SELECT amount FROM shop.total')).toBe('43710.00');
});

test('unused definitions, seeds and old logs go, and the history of promotions stays', async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
  box.model('shop.codes', `kind SEED (path '../codes.csv')`);
  for (const code of [1, 2, 3]) {
    box.write({ 'codes.csv': `code\n${code}\n` });
    await box.deploy();
  }
  const oldRun = await box.run('2026-01-07');
  await box.sql(`INSERT INTO tidemark.batches (job, model, relation, span, intervals, row_count)
    SELECT '${oldRun.id}', 'shop.many', 'many', CASE WHEN n <= 35 THEN tstzrange(now(), NULL) END, 1, n
    FROM generate_series(1, 36) AS n, pg_sleep(n * 0.00001)`);
  await age(box, 31);
  const newRun = await box.run('2026-01-08');

  expect((await box.tidemark.janitor()).records).toMatchObject({
    deployments: 1,
    versions: 1,
    definitions: 1,
    seeds: 1,
    jobs: 1,
  });
  expect(
    await box.value(`SELECT min(row_count) || '..' || max(row_count) FROM tidemark.batches WHERE model = 'shop.many'`),
  ).toBe('6..35');
  await expect(box.tidemark.job(oldRun.id)).rejects.toThrow('There is no plan or run');
  expect((await (await box.tidemark.job(newRun.id)).status()).models).toMatchObject([{ rows: 3 }]);
  expect(await box.tidemark.history()).toHaveLength(3);

  box.write({ 'codes.csv': 'code\n1\n' });
  await box.deploy();
  expect(await box.sql('SELECT code FROM shop.codes')).toEqual([['1']]);
});
