import { DAILY, IN_BATCH, ONE_BY_ONE, sandbox, statesOf } from '../support/sandbox.ts';

const POSITIVE = 'audits (accepted_range(column := amount, min_v := 0))';
const EVENTS = `SELECT id, day, kind, amount FROM raw.events WHERE ${IN_BATCH}`;
const failuresOf = ({ models }) =>
  models.flatMap(({ failure }) => failure?.checks ?? []).map(({ audit, outcome }) => `${audit}: ${outcome}`);

test('D6: a failed audit keeps the last good rows, leaves a gap, and stops only descendants', async () => {
  const box = await sandbox();
  box.model('shop.orders', `${DAILY}, ${POSITIVE}`, EVENTS);
  box.model('shop.everything', `kind FULL, ${POSITIVE}`, 'SELECT id, amount FROM raw.events');
  box.model('shop.between', '', 'SELECT * FROM shop.orders');
  box.model('shop.child', DAILY, `SELECT id, day FROM shop.between WHERE ${IN_BATCH}`);
  box.model('shop.full_child', 'kind FULL', 'SELECT count(*) AS n FROM shop.everything');
  box.model('shop.sibling', DAILY, EVENTS);
  await box.deploy();

  await box.sql('UPDATE raw.events SET amount = -1234.56 WHERE id = 17');
  const { code, stderr } = await box.cli('run', '--execution-time', '2026-01-07');
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /audit accepted_range\(amount\) of shop.orders: 1 row fails\n.*\n +17 +2026-01-06 +c +-1234.56/,
  );
  const status = await (await box.tidemark.job((await box.tidemark.jobs())[0].id)).status();
  expect(statesOf(status)).toEqual({
    'shop.orders': 'failed',
    'shop.everything': 'failed',
    'shop.child': 'skipped',
    'shop.full_child': 'skipped',
    'shop.sibling': 'done',
  });
  const tables = ['orders', 'child', 'sibling', 'everything WHERE amount > 0'];
  const counts = async () =>
    (await box.sql(`SELECT ${tables.map((name) => `(SELECT count(*) FROM shop.${name})`)}`))[0].map(Number);
  expect(await counts()).toEqual([15, 15, 18, 93]);
  const { models } = await box.json('check_intervals', '--execution-time', '2026-01-07');
  expect(models.find(({ model }) => model === 'shop.orders').missing).toEqual([
    ['2026-01-06T00:00:00Z', '2026-01-07T00:00:00Z'],
  ]);

  await box.sql('UPDATE raw.events SET amount = 1 WHERE id = 17');
  expect((await box.run('2026-01-07')).phase).toBe('completed');
  expect(await counts()).toEqual([18, 18, 18, 93]);
});

test('a plan whose audit fails publishes nothing, even if it was approved early', async () => {
  const box = await sandbox();
  box.model('shop.good', 'kind FULL', 'SELECT 1 AS one');
  box.model('shop.orders', `kind FULL, ${POSITIVE}`, 'SELECT -1 AS amount');
  const handle = await box.tidemark.apply(await box.plan(), { requireApproval: true, allowNoWorker: true });
  await handle.approve();
  await box.startWorker();
  await expect(handle.result()).rejects.toThrow(
    'shop.orders: audit accepted_range(amount) of shop.orders: 1 row fails',
  );
  expect([await box.exists('shop.good'), await box.exists('shop.orders')]).toEqual([false, false]);
});

test('an AUDIT takes arguments, sees only the batch, and may read another model', async () => {
  const box = await sandbox({
    files: {
      'audits/mine.sql': `AUDIT (name small_batches, defaults (most = 3));
        SELECT count(*) FROM @this_model HAVING count(*) > @most;
        AUDIT (name known);
        SELECT o.* FROM @this_model AS o WHERE o.@{column} NOT IN (SELECT kind FROM shop.kinds);`,
    },
  });
  const kinds = (list) => box.model('shop.kinds', 'kind FULL', `SELECT unnest(ARRAY[${list}]) AS kind`);
  kinds("'a', 'b', 'c'");
  box.model('shop.orders', `${ONE_BY_ONE}, audits (small_batches, known(column := kind))`, EVENTS);
  await box.deploy();

  kinds("'a', 'b'");
  expect((await box.plan()).audits).toEqual(['shop.orders']);
  expect(failuresOf(await (await box.apply()).wait())).toEqual(['known(column := kind): 5 rows fail']);
});

test('a non-blocking audit warns and publishes', async () => {
  const box = await sandbox();
  box.model(
    'shop.orders',
    `${DAILY}, audits (unique_values_non_blocking(columns := (kind)), forall(criteria := (id > 1), blocking := false))`,
    EVENTS,
  );
  await box.startWorker();
  const { code, stdout } = await box.cli('plan', '--auto-apply', '--execution-time', '2026-01-06');
  expect(code).toBe(0);
  expect(stdout).toContain('Warning: audit forall(id > 1) of shop.orders: 1 row fails');
  expect(stdout).toContain('Warning: audit unique_values(kind) of shop.orders: 3 keys repeat');
  expect(await box.count('shop.orders')).toBe(15);
});

test.each([
  ['a key', '2'],
  ['NULL', 'NULL'],
])('Q2: %s that repeats in two batches fails uniqueness', async (_, key) => {
  const box = await sandbox();
  await box.sql(`UPDATE raw.events SET id = ${key} WHERE id IN (2, 70)`);
  box.model('shop.orders', `${ONE_BY_ONE}, audits (unique_values(columns := (id)))`, EVENTS);
  await box.deploy();
  expect(failuresOf(await box.run('2026-01-31'))).toEqual(['unique_values(id): 1 key repeats']);
  expect(await box.value('SELECT max(day) FROM shop.orders')).toBe('2026-01-23');
});

test("a served view's audit gates the tables that it reads", async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, EVENTS);
  box.model('shop.middle', '', 'SELECT * FROM shop.orders');
  box.model('shop.shown', POSITIVE, 'SELECT id, amount FROM shop.middle');
  box.model('shop.direct', POSITIVE, 'SELECT id, amount FROM raw.events');
  expect((await box.plan()).hazards).toMatchObject([{ name: 'ungated-view', model: 'shop.direct' }]);
  await box.deploy();

  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
  const status = await box.run('2026-01-07');
  expect(statesOf(status)).toMatchObject({ 'shop.orders': 'failed', 'shop.direct': 'failed' });
  expect(await box.count('shop.shown')).toBe(15);
});

test('loosening the audit that blocks prod can be promoted, and fills the gap', async () => {
  const box = await sandbox();
  box.model('shop.orders', `${DAILY}, ${POSITIVE}`, EVENTS);
  await box.deploy();
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
  expect((await box.run('2026-01-07')).phase).toBe('failed');

  box.model('shop.orders', DAILY, EVENTS);
  box.model('shop.child', DAILY, `SELECT id, day FROM shop.orders WHERE ${IN_BATCH}`);
  await box.deploy('prod', { executionTime: '2026-01-07' });
  expect([await box.count('shop.orders'), await box.count('shop.child')]).toEqual([18, 18]);
});

test("rows that prod adds while a plan waits go through the plan's new audit", async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, EVENTS);
  await box.deploy();
  box.model('shop.orders', `${DAILY}, ${POSITIVE}`, EVENTS);
  const handle = await box.apply('prod', { requireApproval: true });
  await handle.wait({ untilApproval: true });
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
  expect((await box.run('2026-01-07')).phase).toBe('completed');
  await handle.approve();
  expect(failuresOf(await handle.wait())).toEqual(['accepted_range(amount): 1 row fails']);
});

test('a table that merges is scanned only for the audits that its batch cannot settle', async () => {
  // It counts the rows that an audit looks at.
  const SPY = `CREATE SEQUENCE raw.looks; CREATE FUNCTION raw.look(id int) RETURNS int LANGUAGE sql AS $$SELECT id + 0 * nextval('raw.looks')::int$$`;
  const box = await sandbox({
    files: {
      'external_models.yaml': `- name: raw.events\n  audits: ['not_null(columns := id, condition := ${IN_BATCH})']`,
    },
  });
  await box.sql(SPY);
  const audits = `not_null(columns := raw.look(id)), unique_values(columns := (id, amount)), not_null(columns := kind, on_failure := 'quarantine')`;
  box.model('shop.keyed', `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id), audits (${audits})`, EVENTS);
  await box.deploy();
  await box.sql(`UPDATE raw.events SET kind = NULL WHERE id = 16; SELECT setval('raw.looks', 100)`);
  const { id } = await box.run('2026-01-07');
  expect(await box.value('SELECT last_value - 100 FROM raw.looks')).toBe('2');
  expect(
    await box.sql(`SELECT audit, status FROM tidemark.evidence WHERE run = '${id}' AND source IS NULL ORDER BY 1`),
  ).toEqual([
    ['not_null(kind)', 'quarantined'],
    ['not_null(raw.look(id))', 'passed'],
    ['unique_values(amount)', 'passed'],
    ['unique_values(id)', 'passed'],
  ]);

  await box.sql('UPDATE raw.events SET id = NULL, amount = 10 WHERE id = 19');
  expect(failuresOf(await box.run('2026-01-08'))).toEqual([
    'not_null(id): 1 row fails',
    'not_null(raw.look(id)): 1 row fails',
    'unique_values(amount): 1 key repeats',
  ]);
  expect(await box.count('shop.keyed')).toBe(17);
});
