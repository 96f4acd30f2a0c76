import { DAILY, DAY_6, IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

const EVENTS = `SELECT id, day, kind, amount FROM raw.events WHERE ${IN_BATCH}`;
const Q = "on_failure := 'quarantine'";
const POSITIVE = `accepted_range(column := amount, min_v := 0, ${Q})`;
const held = async (box, environment = 'prod', model = 'shop.orders') =>
  (await box.tidemark.quarantined(model, { environment })).rows
    .map(({ payload }) => Number(payload.id))
    .sort((a, b) => a - b);

test('bad rows wait in quarantine through restatements, until a replay publishes them', async () => {
  const box = await sandbox();
  await box.sql(`UPDATE raw.events SET amount = -0.10, kind = NULL WHERE id = 2;
    UPDATE raw.events SET amount = -5 WHERE id = 14; INSERT INTO raw.events SELECT * FROM raw.events WHERE id = 14`);
  box.model('shop.orders', `${DAILY}, audits (${POSITIVE}, not_null(columns := kind, ${Q}))`, EVENTS);
  box.model('shop.child', DAILY, `SELECT id, day FROM shop.orders WHERE ${IN_BATCH}`);
  await box.startWorker();
  const { stdout } = await box.cli('plan', '--auto-apply', '--execution-time', DAY_6);
  expect(stdout).toContain('Quarantined: audit accepted_range(amount) of shop.orders: 3 rows fail');
  expect([await box.count('shop.orders'), await box.count('shop.child')]).toEqual([13, 13]);
  const first = await box.json('quarantine', 'list', 'shop.orders');
  expect(first.counts).toEqual({ 'shop.orders': 3 });
  expect(first.rows.at(-1)).toMatchObject({
    intervalStart: '2026-01-01T00:00:00Z',
    intervalEnd: '2026-01-02T00:00:00Z',
    reasons: ['accepted_range(amount)', 'not_null(kind)'],
    payload: { id: '2', day: '2026-01-01', kind: null, amount: '-0.10' },
  });

  // The same letters, whether all of the batch is restated or a part.
  await box.deploy('prod', { restateModels: ['shop.orders'] });
  await box.deploy('prod', { restateModels: ['shop.orders'], start: '2026-01-05', end: '2026-01-05' });
  expect(await box.tidemark.quarantined('shop.orders')).toEqual(first);
  expect(await box.count('tidemark.dead_letters')).toBe(3);

  // A batch that is rolled back leaves them too.
  await box.sql(`UPDATE raw.events SET amount = -amount WHERE id IN (1, 3)`);
  await expect(box.deploy('prod', { restateModels: ['shop.orders'], end: '2026-01-01' })).rejects.toThrow(
    '3 of 3 rows are too many to quarantine',
  );
  expect(await box.tidemark.quarantined('shop.orders')).toEqual(first);

  await box.sql(`UPDATE raw.events SET amount = abs(amount), kind = 'a' WHERE id < 4`);
  const replay = await box.json('quarantine', 'replay', 'shop.orders', '--execution-time', DAY_6);
  expect(replay.backfills[0].intervals).toEqual([
    ['2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z'],
    ['2026-01-05T00:00:00Z', '2026-01-06T00:00:00Z'],
  ]);
  expect([await held(box), await box.count('shop.orders'), await box.count('shop.child')]).toEqual([[14, 14], 14, 14]);
  expect(await box.sql(`SELECT payload ->> 'id' FROM tidemark.dead_letters WHERE resolved_at IS NOT NULL`)).toEqual([
    ['2'],
  ]);
  expect((await box.cli('quarantine', 'list')).stdout).toMatch(
    /2 rows in quarantine\n.*\n.*accepted_range\(amount\) +14 /,
  );
});

test("quarantining audits decide a model's table, and dev's letters are not prod's", async () => {
  const box = await sandbox({ config: "snapshot_ttl: 'in 0 seconds'" });
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 2');
  const define = (audit, query = EVENTS) => box.model('shop.orders', `${DAILY}, audits (${audit})`, query);
  const categoryOf = async (...definition) => (define(...definition), (await box.plan()).changes[0].category);
  define(POSITIVE);
  await box.deploy();
  expect([
    await categoryOf(POSITIVE.replace(Q, `${Q}, error_if := 5`)),
    await categoryOf(POSITIVE, EVENTS.replace('amount', 'amount, 1 AS one')),
    await categoryOf(POSITIVE.replace(Q, "on_failure := 'warn'")),
  ]).toEqual(['metadata', 'non_breaking', 'breaking']);
  define(POSITIVE, EVENTS.replace('amount', 'abs(amount)::numeric(6, 2) AS amount'));
  expect((await box.plan()).changes[0].reasons).toContain('its rows may differ');

  define(POSITIVE.replace('min_v := 0', 'max_v := 135'));
  await box.deploy('dev');
  expect([await held(box), await held(box, 'dev')]).toEqual([[2], [14, 15]]);
  await box.deploy();
  expect(await held(box)).toEqual([14, 15]);
  define(POSITIVE.replace('min_v := 0', 'min_v := 15'));
  await box.deploy('dev');
  define(POSITIVE.replace('min_v := 0', 'max_v := 145'));
  await box.deploy();

  // The tables of prod's first version and of dev go. Only dev's letters go with them.
  await box.tidemark.invalidate('dev');
  const evidence = await box.count('tidemark.evidence');
  await box.sql(`UPDATE tidemark.jobs SET finished_at = finished_at - interval '1 year'`);
  await box.tidemark.janitor();
  expect(await box.count('tidemark.relations')).toBe(2);
  expect((await box.sql(`SELECT payload ->> 'id' FROM tidemark.dead_letters ORDER BY 1`)).flat()).toEqual([
    '14',
    '15',
    '15',
    '2',
  ]);
  expect(await box.count('tidemark.evidence')).toBe(evidence);
});

test('keys, references and audits of your own quarantine too, within their limits', async () => {
  const box = await sandbox({
    files: {
      'audits/odd.sql': 'AUDIT (name unlucky); SELECT * FROM @this_model WHERE id = 13',
      'seeds/codes.csv': 'id,code\n1,a\n2,\n',
    },
  });
  await box.sql(`UPDATE raw.events SET id = 1 WHERE id = 4; UPDATE raw.events SET kind = 'z' WHERE id = 8`);
  box.model('shop.kinds', 'kind FULL', `SELECT unnest(ARRAY['a', 'b', 'c']) AS kind`);
  const audits = `unique_values(columns := id, ${Q}), unlucky(${Q}), relationships(column := kind, target := shop.kinds, field := kind, ${Q})`;
  box.model('shop.orders', `${ONE_BY_ONE}, time_zone 'Europe/Berlin', audits (${audits})`, EVENTS);
  box.model('shop.codes', `kind SEED (path '../seeds/codes.csv'), audits (not_null(columns := code, ${Q}))`);
  const whole = (name, limit) =>
    box.model(
      name,
      `kind FULL, audits (forall(criteria := id <= 73, ${Q}${limit}))`,
      `SELECT *, '{}'::json AS j FROM raw.events`,
    );
  whole('shop.roomy', `, error_if := '25%'`);
  await box.deploy();
  expect([await held(box), await held(box, 'prod', 'shop.codes')]).toEqual([[1, 8, 13], [2]]);
  expect([await box.count('shop.orders'), await box.count('shop.roomy')]).toEqual([12, 73]);
  expect(await box.value(`SELECT min(interval_start) = '2026-01-01 23:00Z' FROM tidemark.quarantine`)).toBe('t');

  // A key that only moves between restated intervals is no duplicate.
  await box.sql(`UPDATE raw.events SET day = '2026-01-02' WHERE id = 11`);
  await box.deploy('prod', { restateModels: ['raw.events'] });
  expect([await held(box), await box.value('SELECT day FROM shop.orders WHERE id = 11')]).toEqual([
    [1, 8, 13],
    '2026-01-02',
  ]);
  expect((await box.tidemark.replay('shop.orders', { executionTime: DAY_6 })).warnings).toEqual([
    expect.stringContaining('does not compute shop.kinds again'),
  ]);
  expect((await box.tidemark.quarantined()).counts).toEqual({ 'shop.codes': 1, 'shop.orders': 3, 'shop.roomy': 20 });

  box.model('shop.kinds', 'kind FULL', `SELECT unnest(ARRAY['a', 'b', 'c', 'z']) AS kind`);
  await box.deploy();
  expect(await held(box)).toEqual([1, 13]);

  whole('shop.tight', ', error_if := 20');
  whole('shop.plain', '');
  const { models } = await (await box.apply()).wait();
  expect(Object.fromEntries(models.map(({ model, failure }) => [model, failure.checks[0].outcome]))).toEqual({
    'shop.tight': '20 rows fail',
    'shop.plain': '20 rows fail; 20 of 93 rows are too many to quarantine, unless error_if allows it',
  });
  expect(await box.count(`tidemark.dead_letters WHERE model IN ('shop.tight', 'shop.plain')`)).toBe(0);
});

test('a table that carries state quarantines before it merges, and each era keeps its own letters', async () => {
  const box = await sandbox();
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id IN (2, 14)');
  const ALL = 'SELECT id, amount FROM raw.events WHERE id < 20';
  const byKey = (query) =>
    box.model('shop.keyed', `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id), audits (${POSITIVE})`, query);
  byKey(ALL);
  box.model('shop.versions', `kind SCD_TYPE_2_BY_COLUMN (unique_key id, columns *), audits (${POSITIVE})`, ALL);
  box.model('shop.orders', `${DAILY}, audits (${POSITIVE})`, EVENTS);
  await box.deploy();

  // A bad update leaves the good row, and a row that is read again has one letter.
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 5');
  expect((await box.run('2026-01-07')).phase).toBe('completed');
  expect(await box.value('SELECT amount FROM shop.keyed WHERE id = 5')).toBe('50.00');
  for (const model of ['shop.keyed', 'shop.versions'])
    expect([await held(box, 'prod', model), await box.count(model)]).toEqual([[2, 5, 14], 17]);
  await expect(box.tidemark.replay('shop.versions')).rejects.toThrow('has no replay');

  const executionTime = '2026-01-07';
  byKey(ALL.replace('amount', 'amount, 1 AS one'));
  box.model('shop.orders', `${DAILY}, audits (${POSITIVE})`, EVENTS.replace('amount', 'amount, 1 AS one'));
  await box.deploy('prod', {
    executionTime,
    forwardOnly: true,
    effectiveFrom: '2026-01-04',
    selectModels: ['shop.orders'],
  });
  await box.deploy('prod', { executionTime, forwardOnly: true });
  expect([await held(box), await held(box, 'prod', 'shop.keyed')]).toEqual([
    [2, 14],
    [2, 5, 14],
  ]);

  await box.sql('UPDATE raw.events SET amount = 1 WHERE id IN (2, 14)');
  await (await box.tidemark.apply(await box.tidemark.replay('shop.orders', { executionTime }))).result();
  expect([await held(box), await box.count('shop.orders')]).toEqual([[], 18]);
  expect((await box.tidemark.audit()).passed).toBe(true);
});

test('a replay of a table that merges by key publishes the corrected rows', async () => {
  const box = await sandbox();
  await box.sql('UPDATE raw.events SET amount = -1 WHERE id IN (5, 14)');
  const kind = 'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id, batch_size 2, disable_restatement false)';
  box.model('shop.orders', `${kind}, audits (${POSITIVE})`, EVENTS);
  await box.deploy();
  await box.sql('UPDATE raw.events SET amount = 1 WHERE id = 5');
  await (await box.tidemark.apply(await box.tidemark.replay('shop.orders', { executionTime: DAY_6 }))).result();
  expect([await held(box), await box.count('shop.orders')]).toEqual([[14], 14]);
});
