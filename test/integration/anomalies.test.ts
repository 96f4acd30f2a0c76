import { eventually } from '../support/folder.ts';
import { receiver } from '../support/receiver.ts';
import { DAILY, IN_BATCH, ONE_BY_ONE, sandbox, statesOf } from '../support/sandbox.ts';

/** From January to March, 100 rows on a weekday and 20 at the weekend, until 23:00. */
const VISITS = `
  CREATE SCHEMA raw;
  CREATE TABLE raw.visits AS
  SELECT row_number() OVER () AS id, day::date, (ARRAY['web', 'app'])[1 + n % 2] AS channel, 10 + n % 5 AS amount,
         day + (23 - n % 10) * interval '1 hour' AS seen_at
  FROM generate_series(timestamp '2026-01-01', '2026-03-31', '1 day') AS day,
       generate_series(1, CASE WHEN extract(isodow FROM day) > 5 THEN 20 ELSE 100 END) AS n`;
const QUERY = `SELECT * FROM raw.visits WHERE ${IN_BATCH}`;
const spike = (day) =>
  `INSERT INTO raw.visits SELECT id + 100000 * n, day, channel, amount, seen_at FROM raw.visits, generate_series(1, 4) AS n WHERE day = '${day}'`;

const alertsOf = async (box, model, rest = '') =>
  (
    await box.sql(`SELECT concat_ws(' ', to_char(interval_start AT TIME ZONE 'UTC', 'MM-DD'), audit, measure) FROM tidemark.evidence
                   WHERE model = '${model}' AND status = 'warned' ${rest} ORDER BY interval_start, id`)
  ).flat();

test('Q3: each interval is judged alike in one batch or many, by its weekday, and one without rows is no pass', async () => {
  const box = await sandbox({ sql: VISITS });
  await box.sql(`${spike('2026-01-14')};
    DELETE FROM raw.visits WHERE day IN ('2026-01-03', '2026-01-20') OR (day = '2026-01-26' AND id % 100 >= 20);
    UPDATE raw.visits SET amount = amount * 100 WHERE day = '2026-01-27';
    UPDATE raw.visits SET channel = NULL WHERE day = '2026-01-28' AND amount = 10;
    UPDATE raw.visits SET channel = 'web' WHERE day = '2026-01-29';
    UPDATE raw.visits SET seen_at = day + interval '9 hours' WHERE day = '2026-01-30';
    UPDATE raw.visits SET seen_at = NULL WHERE day = '2026-01-02'`);
  const audits = `audits (volume_anomaly(sigma := 3), distribution_anomaly(columns := (amount, channel)), freshness_anomaly(column := seen_at))`;
  box.model('shop.whole', `${DAILY}, ${audits}`, QUERY);
  box.model('shop.daily', `${ONE_BY_ONE}, ${audits}`, QUERY);
  box.model(
    'shop.keyed',
    'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id), audits (volume_anomaly(time_column := day))',
    QUERY,
  );
  box.model(
    'shop.texts',
    `kind INCREMENTAL_BY_TIME_RANGE (time_column (day, '%Y%m%d')), time_zone 'Asia/Tokyo', audits (volume_anomaly)`,
    `SELECT to_char(day, 'YYYYMMDD') AS day FROM raw.visits`,
  );
  const { models } = await box.deploy('prod', { executionTime: '2026-02-02' });

  const empty = (day) =>
    [
      'volume_anomaly',
      'distribution_anomaly(amount)',
      'distribution_anomaly(channel)',
      'freshness_anomaly(seen_at)',
    ].map((audit) => `${day} ${audit} row count`);
  expect(await alertsOf(box, 'shop.whole')).toEqual([
    '01-02 freshness_anomaly(seen_at) lag in seconds',
    ...empty('01-03'),
    // The only Saturday before it was lost.
    '01-10 volume_anomaly row count',
    '01-14 volume_anomaly row count',
    ...empty('01-20'),
    '01-26 volume_anomaly row count',
    '01-27 distribution_anomaly(amount) mean',
    '01-28 distribution_anomaly(channel) null rate',
    '01-29 distribution_anomaly(channel) share of a category',
    '01-30 freshness_anomaly(seen_at) lag in seconds',
  ]);
  const evidence = (model, audit = '%') =>
    box.sql(`SELECT interval_start, audit, measure, expected, actual, status FROM tidemark.evidence
             WHERE model = '${model}' AND audit LIKE '${audit}' ORDER BY 1, 2, 3`);
  expect(await evidence('shop.daily')).toEqual(await evidence('shop.whole'));
  expect(await evidence('shop.keyed')).toEqual(await evidence('shop.whole', 'volume%'));
  const figures = (rows) => rows.map((row) => row.slice(1));
  expect(figures(await evidence('shop.texts'))).toEqual(figures(await evidence('shop.keyed')));

  const [warning] = models.find(({ model }) => model === 'shop.keyed').warnings;
  expect(warning.outcome).toBe('in 2026-01-03, there are no rows');
  expect(await box.sql(warning.query)).toHaveLength(30);
  const audit = await box.cli('audit', '--model', 'shop.whole', '-s', '2026-01-26', '-e', '2026-01-26');
  expect([audit.code, audit.stdout]).toEqual([
    0,
    expect.stringContaining('in 2026-01-26, the row count is 20, expected 80 to 120'),
  ]);
});

test('Q4: a spike with a repeated key blocks, and alone it publishes and alerts; history reaches across eras', async () => {
  const hook = await receiver();
  const box = await sandbox({ sql: VISITS, config: `notify: ${hook.url}` });
  const header = (more = '') => `${DAILY}, audits (unique_values(columns := (id)), volume_anomaly(sigma := 3)${more})`;
  box.model('shop.visits', header(), QUERY);
  await box.deploy('prod', { executionTime: '2026-02-02' });

  await box.sql(`${spike('2026-02-02')}; INSERT INTO raw.visits VALUES (1, '2026-02-02')`);
  expect((await box.run('2026-02-03')).phase).toBe('failed');
  expect(await box.count(`shop.visits WHERE day = '2026-02-02'`)).toBe(0);
  await box.sql(`DELETE FROM raw.visits WHERE id = 1 AND day = '2026-02-02'`);
  expect((await box.run('2026-02-03')).phase).toBe('completed');
  expect(await box.count(`shop.visits WHERE day = '2026-02-02'`)).toBe(500);
  const { body } = await eventually(() => hook.received.find(({ body }) => body.event === 'warning'));
  expect(body.lines).toContain(
    'shop.visits: audit volume_anomaly: in 2026-02-02, the row count is 500, expected 80 to 120',
  );

  box.model(
    'shop.visits',
    header(', distribution_anomaly(columns := (amount, tax))'),
    QUERY.replace('*', '*, amount / 5 AS tax'),
  );
  await box.deploy('prod', { executionTime: '2026-02-03', forwardOnly: true });
  await box.sql(`${spike('2026-02-03')}; UPDATE raw.visits SET amount = -amount WHERE day = '2026-02-04'`);
  await box.run('2026-02-05');
  const alerts = ['02-03 volume_anomaly row count', '02-04 distribution_anomaly(amount) mean'];
  expect(await alertsOf(box, 'shop.visits', `AND interval_start >= '2026-02-03Z'`)).toEqual(alerts);
  const { run } = await box.tidemark.audit('prod', { start: '2026-02-03' });
  expect(await alertsOf(box, 'shop.visits', `AND run = '${run}'`)).toEqual(alerts);
});

test('a FULL model is judged by refresh, also once it is rebuilt, and a source by interval and by its columns', async () => {
  const sources = (drift) =>
    `- name: raw.visits\n  audits:\n    - volume_anomaly(time_column := seen_at)\n    - ${drift}\n`;
  const box = await sandbox({
    sql: `${VISITS}; CREATE TABLE raw.items AS SELECT generate_series(1, 100) AS id`,
    files: { 'external_models.yaml': sources(`schema_drift(on_failure := 'block')`) },
  });
  const header = (action) =>
    `kind FULL, audits (schema_drift, volume_anomaly(min_history := 3, on_failure := '${action}'))`;
  box.model('shop.items', header('warn'), 'SELECT id FROM raw.items');
  box.model('shop.visits', DAILY, QUERY.replace('*', 'id, day'));
  await box.deploy('prod', { executionTime: '2026-02-02' });
  await box.run('2026-02-03');
  await box.sql('ALTER TABLE raw.items ADD note text; DELETE FROM raw.items WHERE id > 97');
  await box.run('2026-02-04');
  await box.sql(`DELETE FROM raw.items WHERE id > 10; ${spike('2026-02-04')}`);
  await box.run('2026-02-05');
  expect(await alertsOf(box, 'shop.items')).toEqual([
    'schema_drift changed columns of raw.items',
    'volume_anomaly row count',
  ]);
  expect(await alertsOf(box, 'shop.visits', `AND source = 'raw.visits'`)).toEqual(['02-04 volume_anomaly row count']);

  await box.sql('ALTER TABLE raw.visits ALTER amount TYPE numeric');
  const { models } = await box.run('2026-02-06');
  expect(models.find(({ model }) => model === 'shop.visits').failure.message).toContain(
    'amount changed from integer to numeric',
  );
  box.write({ 'external_models.yaml': sources(`schema_drift(on_failure := 'block', stamp := '2')`) });
  await box.deploy('prod', { executionTime: '2026-02-06' });
  expect(await box.value('SELECT max(day) FROM shop.visits')).toBe('2026-02-05');

  box.model('shop.items', header('block'), 'SELECT id FROM raw.items, generate_series(1, 100)');
  const status = await (await box.apply('prod', { executionTime: '2026-02-06' })).wait();
  expect([statesOf(status)['shop.items'], await box.count('shop.items')]).toEqual(['failed', 10]);
});

test('an anomaly audit that cannot work is refused with its line', async () => {
  const box = await sandbox({ sql: VISITS });
  for (const [header, message] of [
    [`${DAILY}, audits (volume_anomaly(sigma := 0))`, 'sigma: expected a number above 0'],
    [`${DAILY}, audits (volume_anomaly(window := 5, min_history := 9))`, 'min_history cannot be more than window'],
    [`${DAILY}, audits (volume_anomaly(on_failure := 'quarantine'))`, 'cannot quarantine'],
    [`${DAILY}, audits (volume_anomaly(time_column := seen_at))`, 'by its own time column'],
    ['kind INCREMENTAL_UNMANAGED, audits (volume_anomaly(time_column := channel))', 'operator does not exist'],
    [`${DAILY}, audits (distribution_anomaly)`, 'give column or columns'],
    [`${DAILY}, audits (distribution_anomaly(column := nope))`, 'column "nope" does not exist'],
    [`${DAILY}, audits (distribution_anomaly(column := channel, measures := (mean)))`, 'operator does not exist'],
    [`${DAILY}, audits (freshness_anomaly(column := channel))`, 'operator does not exist'],
    [`${DAILY}, audits (schema_drift(source := raw.nope))`, 'raw.nope'],
    ['kind INCREMENTAL_UNMANAGED, audits (volume_anomaly)', 'time_column := created_at'],
  ]) {
    box.model('shop.visits', header, QUERY);
    await expect(box.plan()).rejects.toThrow(new RegExp(`^models/shop.visits.sql:1: [^]*${message}`));
  }
});
