import { DAILY, IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

const POSITIVE = 'audits (accepted_range(column := amount, min_v := 0))';
const EVENTS = `SELECT id, day, amount FROM raw.events WHERE ${IN_BATCH}`;

async function servedView(header = '') {
  const box = await sandbox();
  box.model('shop.orders', DAILY, EVENTS);
  box.model('shop.shown', header, 'SELECT * FROM shop.orders');
  await box.deploy();
  return box;
}

test.each(['dev', 'prod'])(
  "a served view's first audit can be deployed to %s, and then gates prod",
  async (environment) => {
    const box = await servedView();
    box.model('shop.shown', POSITIVE, 'SELECT * FROM shop.orders');
    await box.deploy(environment);
    await box.deploy();
    await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
    expect([(await box.run('2026-01-07')).phase, await box.count('shop.shown')]).toEqual(['failed', 15]);
  },
);

test("rows that prod adds while a plan waits go through a view's new audit", async () => {
  const box = await servedView();
  box.model('shop.audited', POSITIVE, 'SELECT * FROM shop.orders');
  const handle = await box.apply('prod', { requireApproval: true });
  await handle.wait({ untilApproval: true });
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
  await box.run('2026-01-07');
  await handle.approve();
  expect([(await handle.wait()).phase, await box.exists('shop.audited')]).toEqual(['failed', false]);
});

test("a view's audit that is put back sees the rows that came while it was gone", async () => {
  const box = await servedView(`cron '@monthly', ${POSITIVE}`);
  box.model('shop.shown', "cron '@monthly'", 'SELECT * FROM shop.orders');
  await box.deploy();
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
  await box.run('2026-01-07');
  box.model('shop.shown', `cron '@monthly', ${POSITIVE}`, 'SELECT * FROM shop.orders');
  await expect(box.deploy()).rejects.toThrow('accepted_range(amount) of shop.shown');
});

test.each([
  ['siblings', 'raw.events'],
  ['parent and child', 'shop.orders'],
])('%s that an audited view joins commit together, and still not with bad rows', async (_, source) => {
  const box = await sandbox();
  box.model('shop.orders', ONE_BY_ONE, EVENTS);
  box.model('shop.lines', DAILY, `SELECT id, day FROM ${source} WHERE ${IN_BATCH} AND amount > 0`);
  box.model(
    'shop.joined',
    'audits (not_null(columns := (o, l)))',
    'SELECT o.id AS o, l.id AS l FROM shop.orders o FULL JOIN shop.lines l USING (id)',
  );
  await box.deploy();
  expect([(await box.run('2026-01-09')).phase, await box.count('shop.joined')]).toEqual(['completed', 24]);

  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 26');
  expect([(await box.run('2026-01-10')).phase, await box.count('shop.joined')]).toEqual(['failed', 24]);
});

test('a key that moves between stale intervals does not fail uniqueness', async () => {
  const box = await sandbox();
  box.model('shop.orders', `${ONE_BY_ONE}, audits (unique_values(columns := (id)))`, EVENTS);
  await box.deploy();
  await box.sql(`UPDATE raw.events SET day = '2026-01-02' WHERE id = 11`);
  await box.deploy('prod', { restateModels: ['raw.events'] });
  expect([await box.sql('SELECT day FROM shop.orders WHERE id = 11'), await box.count('shop.orders')]).toEqual([
    [['2026-01-02']],
    15,
  ]);
});

test('a key too long for an index is still checked for uniqueness', async () => {
  const box = await sandbox();
  const long = `(SELECT string_agg(md5((n * nullif(id % 40, -1))::text), '') FROM generate_series(1, 200) AS n)`;
  box.model(
    'shop.orders',
    `${ONE_BY_ONE}, audits (unique_values(columns := (key)))`,
    `SELECT ${long} AS key, day FROM raw.events WHERE ${IN_BATCH}`,
  );
  await box.deploy();
  expect((await box.run('2026-01-20')).models[0].failure.message).toContain('2 keys repeat');
  expect(await box.count('shop.orders')).toBe(39);
});
