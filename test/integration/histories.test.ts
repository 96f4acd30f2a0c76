import { builtBy, DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const EVENTS = `SELECT id, day, amount FROM raw.events WHERE ${IN_BATCH}`;
const hazardsOf = ({ hazards }) => hazards.map(({ name }) => name);
const DAY_20 = { executionTime: '2026-01-20' };

test('a model without a start keeps its history when its parents change', async () => {
  const box = await sandbox();
  box.write({ 'config.yaml': `gateways: {main: {connection: {url: "{{ env_var('WAREHOUSE') }}"}}}` });
  box.model('shop.orders', DAILY, EVENTS);
  await box.deploy();
  await box.run('2026-01-20');

  box.model('shop.staged', DAILY, EVENTS);
  box.model('shop.rates', 'kind FULL', 'SELECT 2 AS rate');
  box.model(
    'shop.orders',
    DAILY,
    `SELECT id, day, amount * rate AS amount FROM shop.staged, shop.rates WHERE ${IN_BATCH}`,
  );
  await box.deploy('prod', DAY_20);
  expect([await box.count('shop.orders'), (await box.plan('prod', DAY_20)).isEmpty]).toEqual([45, true]);
});

test.each([{ end: '2026-01-02', ...DAY_20 }, { executionTime: '2026-01-03' }])(
  'a rarely refreshed FULL model follows its new parent beyond what dev built with %j',
  async (window) => {
    const box = await sandbox();
    box.model('shop.orders', DAILY, EVENTS);
    box.model('shop.ids', "kind FULL, cron '@monthly'", 'SELECT id FROM shop.orders');
    box.model('shop.facts', DAILY, `SELECT id, day FROM raw.events JOIN shop.ids USING (id) WHERE ${IN_BATCH}`);
    await box.deploy('prod', DAY_20);
    box.model('shop.orders', DAILY, `${EVENTS} AND id > 0`);
    await box.deploy('dev', window);
    await box.deploy('prod', DAY_20);
    expect([
      await box.count('shop.ids'),
      await box.count('shop.facts'),
      (await box.plan('prod', DAY_20)).isEmpty,
    ]).toEqual([57, 57, true]);
  },
);

test("an earlier start is built apart from prod's table, so dev can see it and a failure leaves no trace", async () => {
  const box = await sandbox();
  const count = (audit) =>
    box.model(
      'shop.count',
      `kind FULL, cron '@monthly', audits (forall(criteria := (${audit})))`,
      'SELECT count(*) AS n FROM shop.orders',
    );
  box.model('shop.orders', `${DAILY}, start 2026-01-03`, EVENTS);
  count('n < 10');
  await box.deploy();
  box.model('shop.orders', DAILY, EVENTS);
  await expect(box.deploy()).rejects.toThrow('forall');
  expect(await box.count('shop.orders')).toBe(9);

  count('n > 0');
  await box.deploy('dev');
  expect([
    await box.count('shop__dev.orders'),
    (await box.deploy()).models,
    await box.value('SELECT n FROM shop.count'),
  ]).toEqual([15, [], '15']);
});

test('a later start keeps the rows until a rebuild, which names their loss', async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, EVENTS);
  await box.deploy();
  box.model('shop.orders', `${DAILY}, start 2026-01-03`, EVENTS);
  expect(builtBy(await box.plan())).toEqual([]);
  await box.deploy();
  box.model('shop.orders', `${DAILY}, start 2026-01-03`, `${EVENTS} AND id > 0`);
  expect((await box.plan()).hazards).toContainEqual(
    expect.objectContaining({ name: 'drops-history', message: expect.stringContaining('2026-01-01..2026-01-02') }),
  );
});

test('a longer interval is a hazard, and is refused while a reader needs the shorter one', async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, EVENTS);
  box.model('shop.child', DAILY, `SELECT id, day FROM shop.orders WHERE ${IN_BATCH}`);
  await box.deploy();
  box.model('shop.orders', `${DAILY}, cron '@monthly'`, EVENTS);
  await expect(box.plan()).rejects.toThrow(/prod would publish shop.child without rows.*intervals are longer/);
  box.removeModel('shop.child');
  expect(hazardsOf(await box.plan())).toContain('drops-history');
});

test.each(['kind FULL', 'kind VIEW', DAILY])(
  'after a %s model fails its audit, mending the source and planning again is enough',
  async (kind) => {
    const box = await sandbox();
    const shown = (least) =>
      box.model(
        'shop.shown',
        `${kind}, audits (accepted_range(column := amount, min_v := ${least}))`,
        `SELECT * FROM shop.staged${kind === DAILY ? ` WHERE ${IN_BATCH}` : ''}`,
      );
    await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 7');
    box.model('shop.staged', DAILY, EVENTS);
    shown(0);
    await expect(box.deploy()).rejects.toThrow('accepted_range');

    // When the model is what changed, its parent is not built again.
    shown(-1);
    expect(builtBy(await box.plan())).not.toContain('shop.staged');
    shown(0);
    await box.sql('UPDATE raw.events SET amount = 70 WHERE id = 7');
    expect(builtBy(await box.plan())).toContain('shop.staged');
    await box.deploy();
    expect([await box.value('SELECT sum(amount) FROM shop.shown'), (await box.plan()).isEmpty]).toEqual([
      '1200.00',
      true,
    ]);
  },
);
