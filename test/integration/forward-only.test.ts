import { builtBy, DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const orders = (box, columns, settings = '', header = '') =>
  box.model(
    'shop.orders',
    `kind INCREMENTAL_BY_TIME_RANGE (time_column day${settings})${header}`,
    `SELECT id, day, ${columns} FROM raw.events WHERE ${IN_BATCH}`,
  );

/** By day of January, the factor that its amounts were multiplied by. */
const factors = async (box, model = 'shop.orders') =>
  (
    await box.sql(
      `SELECT (sum(amount) / (SELECT sum(amount) FROM raw.events WHERE day = m.day))::int FROM ${model} m GROUP BY day ORDER BY day`,
    )
  ).join('');

const at = (day) => ({ executionTime: `2026-01-${String(day).padStart(2, '0')}` });
const revert = async (box, options) => (await box.tidemark.apply(await box.tidemark.revert('prod', options))).result();

test('T4: history keeps its logic, through a restatement and a changed ancestor, until it is reprocessed', async () => {
  const box = await sandbox();
  const staging = (factor) =>
    box.model('shop.staged', '', `SELECT id, day, kind, amount * ${factor} AS amount FROM raw.events`);
  staging(1);
  box.model(
    'shop.orders',
    `${DAILY}, audits (unique_values(columns := (id)))`,
    `SELECT * FROM shop.staged WHERE ${IN_BATCH}`,
  );
  box.model('shop.daily', DAILY, `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`);
  box.model('shop.counts', DAILY, `SELECT day, count(*) AS n FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`);
  box.model('shop.shown', 'audits (not_null(columns := (amount)))', 'SELECT day, amount FROM shop.orders');
  box.model('shop.whole', 'kind FULL', 'SELECT day, amount FROM shop.shown');
  await box.deploy('prod', at(13));
  const counts = await box.tidemark.tableName('shop.counts');

  staging(2);
  await expect(box.plan('prod', { ...at(13), effectiveFrom: '2026-01-10 06:00' })).resolves.toBeDefined();
  const plan = await box.json(
    'plan',
    '--explain',
    '--forward-only',
    '--effective-from',
    '2026-01-10',
    '--execution-time',
    '2026-01-13',
  );
  expect(plan.changes.find(({ model }) => model === 'shop.orders')).toMatchObject({
    category: 'forward_only',
    schemaClass: 'logic_only',
    effectiveFrom: '2026-01-10T00:00:00Z',
  });
  expect(builtBy(plan)).toEqual(['shop.daily', 'shop.orders', 'shop.whole']);
  expect(plan.backfills[0].intervals).toEqual([['2026-01-10T00:00:00Z', '2026-01-13T00:00:00Z']]);

  await box.deploy('dev', { ...at(13), effectiveFrom: '2026-01-10' });
  expect(await factors(box, 'shop__dev.orders')).toBe('111111111222');
  expect(await factors(box)).toBe('111111111111');
  // Without the flag: dev has said how this change goes.
  expect(builtBy(await box.plan('prod', at(13)))).toEqual([]);
  await box.deploy('prod', at(13));
  expect((await box.run('2026-01-14')).succeeded).toBe(true);
  expect((await box.plan('prod', at(14))).isEmpty).toBe(true);
  expect((await box.tidemark.environments())[0]).toMatchObject({ models: 6, views: 6 });

  await box.sql(`UPDATE raw.events SET amount = amount * 7 WHERE day IN ('2026-01-05', '2026-01-11')`);
  await box.deploy('prod', { ...at(14), restateModels: ['raw.events'], start: '2026-01-05', end: '2026-01-11' });
  for (const model of ['orders', 'daily', 'shown', 'whole'])
    expect([model, await factors(box, `shop.${model}`)]).toEqual([model, '1111111112222']);
  expect(await box.tidemark.tableName('shop.counts')).toBe(counts);

  const { versions } = await box.json('history', '--model', 'shop.orders');
  expect(versions.map(({ from, to }) => [from, to])).toEqual([
    ['2026-01-01T00:00:00Z', '2026-01-10T00:00:00Z'],
    ['2026-01-10T00:00:00Z', null],
  ]);
  expect((await box.cli('history')).stdout).toMatch(/shop\.daily +2026-01-01 +2026-01-10 +plan_/);

  // A key may not repeat between eras either.
  await box.sql(`UPDATE raw.events SET id = 1 WHERE id = 40`);
  expect((await box.run('2026-01-15')).models[0].failure.message).toMatch(/unique_values/);
  await box.sql(`UPDATE raw.events SET id = 40 WHERE id = 1 AND day = '2026-01-14'`);

  await box.tidemark.janitor({ ignoreTtl: true });
  staging(3);
  await expect(box.plan('dev', at(15))).rejects.toThrow(
    /shop\.orders is destructive: it would compute its closed eras again/,
  );
  await box.deploy('prod', { ...at(15), forwardOnly: true });
  expect(await factors(box, 'shop.daily')).toBe('11111111122223');
  // Back to the first logic would find the first table, and fill it over the second era.
  staging(1);
  await expect(box.plan('prod', at(15))).rejects.toThrow(/shop\.orders is destructive/);
  // Dev still remembers the 10th for the second logic, but that change has been made.
  staging(2);
  const again = await box.plan('prod', { ...at(15), forwardOnly: true });
  expect(again.changes.find(({ model }) => model === 'shop.orders').effectiveFrom).toBe('2026-01-15T00:00:00Z');
  staging(3);
  await box.deploy('prod', { ...at(15), reprocessModels: ['shop.orders'] });
  for (const model of ['orders', 'daily', 'whole']) expect(await factors(box, `shop.${model}`)).toBe('3'.repeat(14));
  expect((await box.json('history')).versions).toEqual([]);
});

test('without a date, the boundary is where prod has got to when the plan is promoted', async () => {
  const box = await sandbox();
  orders(box, 'amount', ', forward_only true, lookback 1');
  box.model('shop.whole', 'kind FULL', 'SELECT day, amount FROM shop.orders');
  box.model(
    'shop.weekly',
    `${DAILY}, cron '@weekly', interval_unit 'week', start '2026-01-05'`,
    `SELECT @start_date AS day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH}`,
  );
  await box.deploy();

  orders(box, '(amount * 2)::numeric(6, 2) AS amount', ', forward_only true, lookback 1');
  await expect(box.plan('prod', { effectiveFrom: '2026-01-04 06:00' })).rejects.toThrow(
    /inside an interval of one day[^]*2026-01-05T00:00:00Z/,
  );
  await box.deploy('dev', { start: '2026-01-04' });
  expect(await factors(box, 'shop__dev.whole')).toBe('11122');

  const handle = await box.apply('prod', { requireApproval: true });
  await handle.wait({ untilApproval: true });
  expect((await box.run('2026-01-08')).succeeded).toBe(true);
  await handle.approve();
  await handle.result();
  expect(await factors(box, 'shop.whole')).toBe('1111111');

  // The lookback reaches over the boundary, with the old logic.
  await box.sql(`INSERT INTO raw.events VALUES (500, '2026-01-07', 'late', 900)`);
  expect((await box.run('2026-01-19')).succeeded).toBe(true);
  expect(await factors(box)).toBe('1111111' + '2'.repeat(11));
  expect(await factors(box, 'shop.whole')).toBe(await factors(box));
  expect((await box.tidemark.versions('shop.weekly')).map(({ from }) => from)).toEqual([
    '2026-01-05T00:00:00Z',
    '2026-01-05T00:00:00Z',
  ]);
  expect(await box.value(`SELECT sum(amount) FROM shop.weekly`)).toBe(
    await box.value(`SELECT sum(amount) FROM shop.orders WHERE day BETWEEN '2026-01-05' AND '2026-01-11'`),
  );

  orders(box, '(amount * 3)::numeric(6, 2) AS amount', ', forward_only true');
  await box.deploy('prod', { ...at(19), effectiveFrom: '2026-01-21' });
  expect((await box.run('2026-01-23')).succeeded).toBe(true);
  expect(await factors(box, 'shop.whole')).toBe('1111111' + '2'.repeat(13) + '33');

  expect(builtBy(await box.tidemark.revert('prod', at(23)))).toEqual(['shop.orders', 'shop.whole']);
  await revert(box, at(23));
  expect(await factors(box, 'shop.whole')).toBe('1111111' + '2'.repeat(15));

  // Longer intervals begin with the next of their own, and take over nothing that readers have.
  box.model('shop.weekly', 'enabled false', 'SELECT 1');
  orders(box, '(amount * 4)::numeric(6, 2) AS amount', ', forward_only true', ", cron '@monthly'");
  await box.deploy('prod', at(23));
  expect(await factors(box)).toBe('1111111' + '2'.repeat(15));
  await box.sql(`INSERT INTO raw.events VALUES (501, '2026-02-01', 'a', 1)`);
  expect((await box.run('2026-03-01')).succeeded).toBe(true);
  expect(await factors(box, 'shop.whole')).toBe('1111111' + '2'.repeat(24) + '4');
  orders(box, 'amount', ', forward_only true', ", time_zone 'Asia/Tokyo'");
  await expect(box.plan('prod', at(23))).rejects.toThrow(/never begin together[^]*--reprocess-model shop\.orders/);
});

test('T5: a dropped column is refused until it is allowed, and a revert brings its values back', async () => {
  const box = await sandbox();
  box.model('shop.staged', 'kind FULL', 'SELECT * FROM raw.events');
  box.model(
    'shop.starred',
    'kind INCREMENTAL_BY_TIME_RANGE (time_column day, forward_only true)',
    `SELECT * FROM shop.staged WHERE ${IN_BATCH}`,
  );
  box.model('shop.shown', 'audits (not_null(columns := (id)))', 'SELECT id FROM shop.orders');
  orders(box, 'kind, amount');
  await box.deploy();

  orders(box, 'amount');
  box.model('shop.staged', 'kind FULL', 'SELECT id, day, amount FROM raw.events');
  for (const environment of ['dev', 'prod']) {
    const { code, stderr } = await box.cli('plan', environment, '--forward-only', '--auto-apply');
    expect(code).toBe(1);
    expect(stderr).toContain(
      'models/shop.orders.sql:1: this forward-only change of shop.orders is destructive: it drops column kind',
    );
    expect(stderr).toContain('--allow-destructive-model shop.starred');
  }
  await box.deploy('prod', { ...at(8), forwardOnly: true, allowDestructiveModels: ['shop.*'] });
  await expect(box.sql('SELECT kind FROM shop.orders')).rejects.toThrow(/does not exist/);

  await box.sql(`DELETE FROM raw.events WHERE day < '2026-01-06'`);
  await revert(box, at(9));
  for (const model of ['orders', 'starred'])
    expect(await box.sql(`SELECT count(kind), count(*) FROM shop.${model}`)).toEqual([['24', '24']]);

  box.model('shop.staged', 'kind FULL', 'SELECT * FROM raw.events');
  orders(box, 'kind, amount, 1 AS extra', ', forward_only true');
  expect((await box.plan('prod', at(9))).hazards).toMatchObject([{ name: 'additive-change', model: 'shop.orders' }]);
  expect((await box.plan('prod', { ...at(9), allowAdditiveModels: ['shop.orders'] })).hazards).toEqual([]);
  orders(box, 'kind, amount, 1 AS extra', ', forward_only true, on_additive_change error');
  await expect(box.plan('prod', at(9))).rejects.toThrow(/is additive: it adds column extra/);
  orders(box, 'amount, 1 AS extra', ', forward_only true, on_destructive_change ignore, on_additive_change allow');
  await box.deploy('prod', at(10));
  expect(await box.sql(`SELECT count(kind), count(extra), count(*) FROM shop.orders`)).toEqual([['24', '3', '27']]);
});

test('T6: a narrower type is destructive, and once allowed neither breaks the view nor rounds history', async () => {
  const box = await sandbox();
  await box.sql(
    `ALTER TABLE raw.events ADD code text DEFAULT '7'; UPDATE raw.events SET code = 'abc', amount = 1.25 WHERE id = 1`,
  );
  orders(box, 'code, amount, day AS seen, 0.1::float8 + 0.2 AS share');
  box.model('shop.codes', 'kind FULL', 'SELECT DISTINCT upper(code) AS code FROM shop.orders');
  await box.deploy();

  orders(box, 'code::int, amount::numeric(6, 1), day::timestamptz AS seen, 0.3 AS share');
  await expect(box.plan('dev', { forwardOnly: true })).rejects.toThrow(
    'changes code from text to integer, changes amount from numeric(6,2) to numeric(6,1)',
  );
  await box.deploy('prod', { ...at(7), forwardOnly: true, allowDestructiveModels: ['shop.orders'] });
  await box.sql(`SET TimeZone = 'Asia/Tokyo'`);
  expect(await box.sql('SELECT code, amount, seen FROM shop.orders WHERE id IN (1, 16) ORDER BY id')).toEqual([
    ['abc', '1.25', '2026-01-01 09:00:00+09'],
    ['7', '160.00', '2026-01-06 09:00:00+09'],
  ]);
  expect(await box.value('SELECT sum(share) FROM shop.orders WHERE id IN (1, 16)')).toBe('0.60000000000000004');
  expect(await box.sql('TABLE shop.codes ORDER BY 1')).toEqual([['7'], ['ABC']]);

  // The old source may go, once nothing but a closed era has read it.
  await box.sql(`CREATE TABLE raw.v2 AS TABLE raw.events`);
  box.model('shop.staged', '', 'SELECT * FROM raw.events');
  box.model('shop.moved', DAILY, `SELECT * FROM shop.staged WHERE ${IN_BATCH}`);
  await box.deploy('prod', at(7));
  box.model('shop.staged', '', 'SELECT * FROM raw.v2');
  box.model(
    'shop.orders',
    DAILY,
    `SELECT id, day, code::int, amount::numeric(6, 1), day::timestamptz AS seen, 0.3 AS share FROM raw.v2 WHERE ${IN_BATCH}`,
  );
  box.model('shop.codes', 'enabled false', 'SELECT 1');
  await box.deploy('prod', { ...at(8), forwardOnly: true, skipBackfill: true });
  expect(await box.count('shop.moved')).toBe(18);
  await box.sql('DROP TABLE raw.events CASCADE');
  expect((await box.run('2026-01-09')).succeeded).toBe(true);
  expect([await box.count('shop.moved'), await box.count('shop.orders')]).toEqual([24, 24]);
  expect((await box.plan('prod', at(9))).isEmpty).toBe(true);
});
