import { builtBy, changesOf, DAILY, IN_BATCH, sandbox, statesOf } from '../support/sandbox.ts';

async function shop() {
  const box = await sandbox();
  box.model('shop.orders', DAILY, `SELECT id, day, amount FROM raw.events WHERE ${IN_BATCH}`);
  box.model('shop.daily', DAILY, `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`);
  box.model('shop.total', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.daily');
  box.model('shop.report', '', 'SELECT amount FROM shop.total');
  return box;
}

const doubleDaily = (box) =>
  box.model(
    'shop.daily',
    DAILY,
    `SELECT day, 2 * sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`,
  );

test('a first plan builds what is due, and a second is empty', async () => {
  const box = await shop();
  const plan = await box.plan();
  expect(Object.values(changesOf(plan))).toEqual(['added', 'added', 'added', 'added']);
  expect(plan.backfills[0]).toMatchObject({
    model: 'shop.orders',
    intervals: [['2026-01-01T00:00:00Z', '2026-01-06T00:00:00Z']],
  });
  expect(await box.value(`SELECT count(*) FROM pg_namespace WHERE nspname ~ '^(tidemark|shop)'`)).toBe('0');

  await box.deploy();
  expect(await box.value('SELECT amount FROM shop.report')).toBe('1200.00');
  expect(await box.plan()).toMatchObject({ isEmpty: true, changes: [], backfills: [] });
});

test('dev builds only what differs, and promoting it computes nothing', async () => {
  const box = await shop();
  await box.deploy();
  doubleDaily(box);
  const dev = await box.plan('dev');
  expect(changesOf(dev)).toEqual({ 'shop.daily': 'direct', 'shop.total': 'indirect', 'shop.report': 'indirect' });
  expect(dev.changes[0].diff).toContain('+SELECT day, 2 * sum(amount)');
  expect(builtBy(dev)).toEqual(['shop.daily', 'shop.total']);

  await box.deploy('dev');
  expect(await box.exists('shop__dev.orders')).toBe(false);
  expect(await box.sql('SELECT dev.amount, prod.amount FROM shop__dev.report dev, shop.report prod')).toEqual([
    ['2400.00', '1200.00'],
  ]);

  await box.sql('UPDATE raw.events SET amount = 0');
  expect(builtBy(await box.plan())).toEqual([]);
  expect((await box.deploy()).models).toEqual([]);
  expect(await box.value('SELECT amount FROM shop.report')).toBe('2400.00');
});

test('dev never writes a table that prod serves, and goes only as far as prod', async () => {
  const box = await shop();
  await box.deploy();
  doubleDaily(box);
  const later = { executionTime: '2026-01-09' };
  expect((await box.plan('dev', later)).warnings.join()).toMatch(
    /only as far as prod's tables are fresh \(shop.orders\)/,
  );
  await box.deploy('dev', later);
  expect((await box.run('2026-01-09', { environment: 'dev' })).phase).toBe('completed');
  expect([await box.count('shop.orders'), await box.count('shop__dev.daily')]).toEqual([15, 5]);

  await box.run('2026-01-09');
  await box.run('2026-01-09', { environment: 'dev' });
  expect([await box.count('shop.orders'), await box.count('shop__dev.daily')]).toEqual([24, 8]);
  expect(await box.value('SELECT amount FROM shop__dev.report')).toBe('6000.00');
});

test('a plan that waits or is rejected leaves prod as it was; an approved one catches up', async () => {
  const box = await shop();
  await box.deploy();
  doubleDaily(box);
  const options = { executionTime: '2026-01-09', requireApproval: true };
  const rejected = await box.apply('prod', options);
  await rejected.wait({ untilApproval: true });
  await rejected.reject();
  expect((await rejected.wait()).phase).toBe('rejected');
  expect([await box.count('shop.orders'), await box.value('SELECT amount FROM shop.report')]).toEqual([15, '1200.00']);

  const approved = await box.apply('prod', options);
  await approved.approve();
  await approved.result();
  expect([await box.count('shop.orders'), await box.value('SELECT amount FROM shop.report')]).toEqual([24, '6000.00']);
});

test('a promotion covers what prod gained while the plan waited', async () => {
  const box = await shop();
  await box.deploy();
  box.model('shop.orders', DAILY, `SELECT id, day, amount * 2 AS amount FROM raw.events WHERE ${IN_BATCH}`);
  const handle = await box.apply('prod', { requireApproval: true });
  await handle.wait({ untilApproval: true });
  await box.run('2026-01-09');
  await handle.approve();
  await handle.result();
  expect([await box.count('shop.daily'), await box.value('SELECT amount FROM shop.report')]).toEqual([8, '6000.00']);
});

test('what dev computed from a window of history is computed again for prod', async () => {
  const box = await shop();
  await box.deploy();
  box.model('shop.orders', DAILY, `SELECT id, day, amount * 2 AS amount FROM raw.events WHERE ${IN_BATCH}`);
  box.model(
    'shop.running',
    DAILY,
    `SELECT * FROM (SELECT day, sum(amount) OVER (ORDER BY day) AS amount FROM shop.daily) AS sums WHERE ${IN_BATCH}`,
  );
  await box.deploy('dev', { start: '2026-01-04', end: '2026-01-05' });
  expect(await box.count('shop__dev.orders')).toBe(6);
  expect((await box.plan('dev', { start: '2026-01-04', end: '2026-01-05' })).isEmpty).toBe(true);

  const intervals = Object.fromEntries((await box.plan()).backfills.map((item) => [item.model, item.intervalCount]));
  expect(intervals).toEqual({ 'shop.orders': 3, 'shop.daily': 3, 'shop.running': 5, 'shop.total': 1 });
  await box.deploy();
  expect(await box.sql('SELECT max(r.amount), max(t.amount) FROM shop.running r, shop.total t')).toEqual([
    ['2400.00', '2400.00'],
  ]);
});

test('prod does not adopt intervals that dev computed before they ended', async () => {
  const box = await sandbox({
    sql: `CREATE TABLE feed AS SELECT (now() AT TIME ZONE 'UTC')::date + n AS day FROM generate_series(-3, 3) AS n`,
  });
  box.model('shop.days', `${DAILY}, start '3 days ago'`, `SELECT day FROM feed WHERE ${IN_BATCH}`);
  await box.deploy('dev', { executionTime: 'in 2 days' });
  expect(await box.count(`shop__dev.days WHERE day >= (now() AT TIME ZONE 'UTC')::date`)).toBe(2);
  await box.deploy('prod', { executionTime: undefined });
  expect(await box.count(`shop.days WHERE day >= (now() AT TIME ZONE 'UTC')::date`)).toBe(0);
  expect(await box.count('shop.days')).toBe(3);
});

test('metadata changes rebuild nothing, and a removed model loses its view', async () => {
  const box = await shop();
  await box.deploy();
  box.model(
    'shop.total',
    "kind FULL, owner data, description 'It''s all'",
    '-- a note\nselect SUM(amount) as amount\nfrom shop.daily',
  );
  box.removeModel('shop.report');
  const plan = await box.plan();
  expect(changesOf(plan)).toEqual({ 'shop.total': 'metadata', 'shop.report': 'removed' });
  expect(plan.backfills).toEqual([]);
  await box.deploy();
  expect(await box.value(`SELECT obj_description('shop.total'::regclass)`)).toBe("It's all");
  expect(await box.exists('shop.report')).toBe(false);
  expect(await box.count(`pg_views WHERE schemaname = 'tidemark_data'`)).toBe(0);
});

test('--create-from and --include-unmodified', async () => {
  const box = await shop();
  await box.deploy();
  expect((await box.plan('qa')).isEmpty).toBe(true);
  expect(statesOf(await box.deploy('Feature-X.1', { includeUnmodified: true }))).toEqual({});
  expect(await box.count('shop__feature_x_1.orders')).toBe(15);

  doubleDaily(box);
  await box.deploy('dev');
  expect(await box.plan('qa', { createFrom: 'dev' })).toMatchObject({
    comparedWith: 'dev',
    changes: [],
    backfills: [],
    isEmpty: false,
  });
  await box.deploy('qa', { createFrom: 'dev' });
  expect(await box.value('SELECT amount FROM shop__qa.report')).toBe('2400.00');
  await expect(box.plan('other', { createFrom: 'nowhere' })).rejects.toThrow('There is no environment nowhere');
});

test('a run uses the deployed definitions, never the files', async () => {
  const box = await shop();
  await box.deploy();
  doubleDaily(box);
  box.write({ 'models/broken.sql': 'not a model' });
  await box.run('2026-01-09');
  expect(await box.value('SELECT amount FROM shop.report')).toBe('3000.00');
});

test('D8: the view that a renamed model leaves behind is not taken for a source', async () => {
  const box = await shop();
  await box.deploy();
  box.removeModel('shop.total');
  box.model('shop.sum', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.daily');
  for (const environment of ['prod', 'dev']) {
    await expect(box.plan(environment)).rejects.toThrow(
      'models/shop.report.sql:2: shop.report reads shop.total, which is not a model',
    );
  }
});

test('D9: of two approved plans against the same prod, the second is superseded', async () => {
  const box = await shop();
  await box.deploy();
  const handles = [];
  for (const factor of [2, 3]) {
    box.model('shop.total', 'kind FULL', `SELECT ${factor} * sum(amount) AS amount FROM shop.daily`);
    handles.push(await box.apply('prod', { requireApproval: true }));
    await handles.at(-1).wait({ untilApproval: true });
  }
  await handles[0].approve();
  await handles[0].result();
  await handles[1].approve();
  const waited = await box.cli('wait', handles[1].id);
  expect(waited).toMatchObject({ code: 1, stderr: expect.stringContaining('superseded') });
  expect((await handles[1].status()).phase).toBe('superseded');
  expect(await box.value('SELECT amount FROM shop.report')).toBe('2400.00');
});
