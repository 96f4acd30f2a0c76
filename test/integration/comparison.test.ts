import { builtBy, DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const orders = (box, extra = '', kind = DAILY) =>
  box.model(
    'shop.orders',
    kind,
    `SELECT id, day, kind, amount${extra} FROM raw.events${kind === DAILY ? ` WHERE ${IN_BATCH}` : ''}`,
  );

async function shop() {
  const box = await sandbox();
  orders(box);
  box.model('shop.shown', '', 'SELECT * FROM shop.orders');
  box.model('shop.sums', DAILY, `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`);
  box.model('shop.kinds', DAILY, `SELECT day, max(kind) AS kind FROM shop.shown WHERE ${IN_BATCH} GROUP BY day`);
  box.model('shop.doubled', DAILY, `SELECT day, 2 * amount AS amount FROM shop.sums WHERE ${IN_BATCH}`);
  box.model('shop.total', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.doubled');
  await box.deploy();
  return box;
}

const totals = (box) =>
  box.sql(
    'SELECT (SELECT sum(amount) FROM shop.orders), (SELECT sum(amount) FROM shop.sums), (SELECT amount / 2 FROM shop.total)::numeric(9, 2)',
  );
const intervalsDone = ({ models }) => Object.fromEntries(models.map(({ model, done }) => [model, done]));

test('readers whose columns are equal in the new parent are kept, and nothing of theirs is computed', async () => {
  const box = await shop();
  orders(box, ', random() AS noise');
  const plan = await box.plan();
  expect([builtBy(plan), plan.spared.toSorted()]).toEqual([
    ['shop.orders'],
    ['shop.doubled', 'shop.kinds', 'shop.sums', 'shop.total'],
  ]);
  const status = await box.deploy();
  expect([intervalsDone(status), status.differences]).toEqual([{ 'shop.orders': 5 }, []]);
});

test('a value that only changed its sign is a difference', async () => {
  const box = await shop();
  await box.sql(`UPDATE raw.events SET amount = -amount WHERE id = 4`);
  orders(box, ', 1 AS extra');
  expect((await box.deploy()).differences).toMatchObject([{ model: 'shop.orders', refills: ['shop.sums'] }]);
});

test('C9: after a late row, the difference shows before approval and the kept readers are filled again', async () => {
  const box = await shop();
  await box.sql(`INSERT INTO raw.events VALUES (100, '2026-01-03', 'z', 1000)`);
  orders(box, ', 1 AS extra');
  const handle = await box.apply('prod', { requireApproval: true });
  const { differences } = await handle.wait({ untilApproval: true });
  expect(differences).toEqual([
    {
      model: 'shop.orders',
      intervals: [['2026-01-03T00:00:00Z', '2026-01-04T00:00:00Z']],
      refills: expect.arrayContaining(['shop.sums', 'shop.kinds']),
    },
  ]);
  expect((await box.cli('status', handle.id)).stdout).toMatch(/Differs: the new shop.orders .* in 2026-01-03\./);
  expect(await totals(box)).toEqual([['1200.00', '1200.00', '1200.00']]);

  await handle.approve();
  // Read through a view, a parent may be read beyond the batch, so all that is later is done again too.
  expect(intervalsDone(await handle.result())).toEqual({
    'shop.orders': 5,
    'shop.sums': 1,
    'shop.kinds': 3,
    'shop.doubled': 1,
    'shop.total': 1,
  });
  expect([await totals(box), await box.value('SELECT max(kind) FROM shop.kinds')]).toEqual([
    [['2200.00', '2200.00', '2200.00']],
    'z',
  ]);
  expect((await box.plan()).isEmpty).toBe(true);
});

test('only the readers of the column that differs are filled again, even when two rows swap values', async () => {
  const box = await shop();
  await box.sql('UPDATE raw.events SET amount = 30 - amount WHERE id IN (1, 2)');
  box.model(
    'shop.weighted',
    DAILY,
    `SELECT day, sum(id * amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`,
  );
  await box.deploy();
  orders(box, ', 1 AS extra');
  expect((await box.deploy()).differences).toMatchObject([{ refills: ['shop.weighted'] }]);
  expect(await box.value(`SELECT amount FROM shop.weighted WHERE day = '2026-01-01'`)).toBe('130.00');
});

test('dev reports a difference and leaves prod alone; promoting it mends prod and what dev built on it', async () => {
  const box = await shop();
  await box.sql(`UPDATE raw.events SET amount = amount + 1000 WHERE id = 1`);
  orders(box, ', 1 AS extra');
  box.model('shop.fresh', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.sums');
  expect((await box.deploy('dev')).differences).toMatchObject([{ refills: ['shop.sums'] }]);
  expect(await totals(box)).toEqual([['1200.00', '1200.00', '1200.00']]);

  await box.deploy();
  expect([await totals(box), await box.value('SELECT amount FROM shop.fresh')]).toEqual([
    [['2200.00', '2200.00', '2200.00']],
    '2200.00',
  ]);
});

test('what prod adds while the plan waits is compared too', async () => {
  const box = await shop();
  orders(box, ', 1 AS extra');
  const handle = await box.apply('prod', { requireApproval: true });
  await handle.wait({ untilApproval: true });
  await box.run('2026-01-07');
  await box.sql('UPDATE raw.events SET amount = amount + 1000 WHERE id = 17');
  await handle.approve();
  await handle.result();
  expect(await totals(box)).toEqual([['2710.00', '2710.00', '2710.00']]);
});

test('a refill that fails its audit leaves the old rows served and the interval a gap', async () => {
  const box = await shop();
  box.model(
    'shop.sums',
    `${DAILY}, audits (forall(criteria := (amount < 500)))`,
    `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`,
  );
  await box.sql('UPDATE raw.events SET amount = amount + 1000 WHERE id = 1');
  orders(box, ', 1 AS extra');
  expect(await (await box.apply()).wait()).toMatchObject({ phase: 'promoted', succeeded: false });
  expect(await box.count('shop.sums')).toBe(5);
  const gaps = await box.tidemark.checkIntervals('prod', { executionTime: '2026-01-06', selectModels: ['shop.sums'] });
  expect(gaps).toMatchObject([{ missing: [['2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z']] }]);
});

test("a rebuilt FULL parent refreshes a FULL reader, and leaves a time-range reader's history", async () => {
  const box = await sandbox();
  orders(box, '', 'kind FULL');
  box.model('shop.sums', DAILY, `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`);
  box.model('shop.count', 'kind FULL', 'SELECT count(*) AS n FROM shop.orders');
  await box.deploy();
  await box.sql(`INSERT INTO raw.events VALUES (100, '2026-01-03', 'z', 1000)`);
  orders(box, ', 1 AS extra', 'kind FULL');
  expect((await box.deploy()).differences).toEqual([{ model: 'shop.orders', intervals: [], refills: ['shop.count'] }]);
  expect(await box.sql('SELECT n, (SELECT sum(amount) FROM shop.sums) FROM shop.count')).toEqual([['94', '1200.00']]);
});

test.each([
  ['timestamptz', "(day + time '23:59:59.9')::timestamptz", ''],
  ['text', "to_char(day, 'YYYY-MM-DD')", ''],
  ['integer', "to_char(day, 'YYYYMMDD')::int", ", '%Y%m%d'"],
])('a %s time column, json and arrays can be compared', async (_, value, format) => {
  const box = await sandbox();
  const parent = (extra) =>
    box.model(
      'shop.orders',
      `kind INCREMENTAL_BY_TIME_RANGE (time_column (t${format}))`,
      `SELECT ${value} AS t, json_build_object('k', kind) AS j, ARRAY[id] AS ids${extra} FROM raw.events`,
    );
  parent('');
  box.model('shop.reader', 'kind FULL', 'SELECT j, ids FROM shop.orders');
  await box.deploy();
  await box.sql(`UPDATE raw.events SET kind = NULL WHERE id = 5`);
  parent(', 1 AS extra');
  expect((await box.deploy()).differences).toMatchObject([
    { intervals: [['2026-01-02T00:00:00Z', '2026-01-03T00:00:00Z']] },
  ]);
});

test('C9: a purged source stops the plan, in dev too, until the loss is allowed', async () => {
  const box = await shop();
  await box.sql(`DELETE FROM raw.events WHERE day < '2026-01-03'`);
  orders(box, ', 1 AS extra');
  for (const environment of ['dev', 'prod']) {
    await expect(box.deploy(environment)).rejects.toThrow(
      /destructive.*\n +shop.orders came out empty for 2026-01-01..2026-01-02/,
    );
  }
  expect(await box.count('shop.orders')).toBe(15);

  await box.deploy('prod', { allowDestructiveModels: ['shop.orders'] });
  expect(await totals(box)).toEqual([['990.00', '990.00', '990.00']]);
});
