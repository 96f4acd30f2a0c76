import { eventually } from '../support/folder.ts';
import { builtBy, changesOf, DAILY, IN_BATCH, ONE_BY_ONE, sandbox, statesOf } from '../support/sandbox.ts';

test('D10: zones, column types and batch sizes do not change the rows', async () => {
  const box = await sandbox({
    sql: `CREATE TABLE ticks AS SELECT at FROM generate_series(timestamptz '2025-12-30 00:00Z', '2026-01-08 00:00Z', '1 hour') AS at
          UNION ALL SELECT timestamptz '2026-01-03 23:59:59.999999Z'`,
  });
  await box.sql(
    `ALTER DATABASE ${box.database} SET timezone = 'Pacific/Auckland'; ALTER DATABASE ${box.database} SET datestyle = 'SQL, DMY'`,
  );
  await box.startWorker({ TZ: 'America/Los_Angeles' });
  const columns = {
    date: ['at::date', '@start_date AND @end_date'],
    timestamp: ['at::timestamp', '@start_ts AND @end_ts'],
    timestamptz: ['at', '@start_dt AND @end_dt'],
    text: [`to_char(at, 'YYYY-MM-DD')`, '@start_ds AND @end_ds'],
  };
  const names = Object.entries(columns).flatMap(([type, [value, bounds]]) =>
    [1, 30].map((size) => {
      const kind = `kind INCREMENTAL_BY_TIME_RANGE (time_column t, batch_size ${size})`;
      box.model(`shop.${type}_${size}`, kind, `SELECT ${value} AS t, at FROM ticks WHERE ${value} BETWEEN ${bounds}`);
      return `shop.${type}_${size}`;
    }),
  );
  expect((await box.cli('plan', '--auto-apply', '--execution-time', '2026-01-06', { TZ: 'Asia/Kolkata' })).code).toBe(
    0,
  );
  const expected = await box.sql(
    `SELECT at FROM ticks WHERE at >= '2026-01-01 00:00Z' AND at < '2026-01-06 00:00Z' ORDER BY at`,
  );
  expect(expected).toHaveLength(121);
  for (const name of names) expect(await box.sql(`SELECT at FROM ${name} ORDER BY at`)).toEqual(expected);
});

test('D11: a date as the upper bound of a timestamp is refused', async () => {
  const box = await sandbox({ sql: 'CREATE TABLE t (ts timestamp, tz timestamptz, day date)' });
  const plan = (where) => {
    box.model('shop.m', 'kind INCREMENTAL_BY_TIME_RANGE (time_column ts)', `SELECT ts\nFROM t WHERE ${where}`);
    return box.plan();
  };
  for (const where of [
    'ts BETWEEN @start_ds AND @end_ds',
    'tz BETWEEN @start_date AND @end_date',
    'ts<=@end_ds',
    '@end_date >= t.tz',
    "day + time '12:00' <= @end_ds::date",
    'ts <= CAST(@end_ds AS date)',
    'ts <= DATE @end_ds',
  ]) {
    await expect(plan(where)).rejects.toThrow(
      /^models\/shop.m.sql:3: @end_(ds|date) is compared with a timestamp.*\n.*@end_dt/,
    );
  }
  for (const where of [
    'ts BETWEEN @start_dt AND @end_dt',
    'ts::date BETWEEN @start_ds AND @end_ds',
    "date_trunc('day', ts) <= @end_date",
    'ts >= @start_ds AND ts < @end_date + 1',
    'day <= @end_ds',
    'day <= @end_ds::timestamp',
  ]) {
    expect(builtBy(await plan(where))).toEqual(['shop.m']);
  }
});

test('D12: a daily child waits for the last hour of its parent', async () => {
  const box = await sandbox({
    sql: `CREATE TABLE ticks AS SELECT generate_series(timestamp '2026-01-01', '2026-01-04', '1 hour') AS at`,
  });
  const hourly = (cron) =>
    box.model(
      'shop.hours',
      `kind INCREMENTAL_BY_TIME_RANGE (time_column at), cron '${cron}'`,
      'SELECT at FROM ticks WHERE at BETWEEN @start_dt AND @end_dt',
    );
  hourly('30 * * * *');
  box.model(
    'shop.days',
    DAILY,
    'SELECT at::date AS day, count(*) AS hours FROM shop.hours WHERE at BETWEEN @start_dt AND @end_dt GROUP BY 1',
  );
  box.model('shop.total', 'kind FULL', 'SELECT count(*) AS hours FROM shop.hours');
  await box.deploy('prod', { executionTime: '2026-01-02 00:45' });

  expect((await box.run('2026-01-03 00:10')).phase).toBe('completed');
  expect([
    await box.count('shop.hours'),
    await box.count('shop.days'),
    await box.value('SELECT * FROM shop.total'),
  ]).toEqual([47, 1, '24']);
  await box.run('2026-01-03 00:45');
  expect([await box.sql('SELECT hours FROM shop.days'), await box.value('SELECT * FROM shop.total')]).toEqual([
    [['24'], ['24']],
    '48',
  ]);
});

test.each(['dev', 'prod'])(
  'D13: a monthly FULL model planned with a two-day window in %s is built in full',
  async (environment) => {
    const box = await sandbox();
    box.model('shop.monthly', "kind FULL, cron '@monthly'", 'SELECT * FROM raw.events');
    await box.deploy(environment, { start: '2026-01-03', end: '2026-01-04' });
    expect(await box.count(environment === 'dev' ? 'shop__dev.monthly' : 'shop.monthly')).toBe(93);
  },
);

test('D14: SQL runs as written, with the values and types of the query run directly', async () => {
  const box = await sandbox();
  box.model(
    'shop.orders',
    'kind FULL',
    `SELECT id, kind AS g, timestamptz '2026-01-01 20:00Z' AS t, '{"a": 1, "b": "x"}'::jsonb AS j FROM raw.events WHERE id < 4`,
  );
  box.model('other.orders', 'kind FULL', 'SELECT 2 AS id');
  box.model('public.bare', 'kind FULL', 'SELECT 5 AS five');
  const queries = [
    `SELECT regexp_like(g, 'A', 'i') AS a, date_trunc('day', t, 'Asia/Tokyo') AS b, j ->> g AS c FROM shop.orders`,
    String.raw`SELECT E'b\\n' AS a, 'b\n' AS b, 12345678901234567.89 AS c, 'x@start_ds' AS d, $x$ ; @end_dt $x$ AS e, U&'\00e9' AS f`,
    `SELECT j @? '$.a' AS a, j @> '{"a": 1}' AS b, ARRAY[id]<@ARRAY[1] AS c, @ -id AS d, to_tsvector(g) @@to_tsquery('b') AS e FROM shop.orders`,
    'WITH orders AS (SELECT 7 AS id), bare AS (SELECT five + 1 AS five FROM bare) SELECT id, five FROM orders, bare',
    'SELECT shop.orders.id, orders.g FROM shop.orders',
    `SELECT 'żółć 🐟' AS "größe", id FROM /* 日本語 */ shop . "orders" -- shop.orders`,
    'SELECT shop.orders.id AS a, other.orders.id AS b FROM shop.orders JOIN other.orders ON shop.orders.id <= other.orders.id',
    'SELECT orders.id, (SELECT count(*) FROM other.orders WHERE other.orders.id > shop.orders.id) AS n FROM shop.orders',
    'TABLE other.orders',
    'SELECT id FROM ONLY shop.orders',
    'WITH RECURSIVE orders (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM orders WHERE n < 3) SELECT n FROM orders',
    `SELECT to_jsonb(orders) AS whole, id / 2 AS half, g COLLATE "POSIX" AS g, 'x'::varchar(3) AS v, NULL AS nothing FROM shop.orders`,
    '(SELECT id FROM shop.orders ORDER BY id DESC LIMIT 1) UNION ALL (SELECT id FROM other.orders)',
  ];
  queries.forEach((query, i) =>
    ['FULL', 'VIEW'].forEach((kind) => box.model(`shop.${kind.toLowerCase()}${i}`, `kind ${kind}`, query)),
  );
  box.model('shop.sampled', 'kind FULL', 'SELECT orders.id FROM shop.orders TABLESAMPLE BERNOULLI (100)');
  await box.deploy();
  expect(await box.count('shop.sampled')).toBe(3);

  await box.sql(`SET timezone = 'UTC'`);
  const describe = async (relation) => [
    await box.sql(
      `SELECT attname, format_type(atttypid, atttypmod), attcollation FROM pg_attribute WHERE attrelid = '${relation}'::regclass AND attnum > 0 ORDER BY attnum`,
    ),
    (await box.sql(`SELECT * FROM ${relation}`)).sort(),
  ];
  for (const [i, query] of queries.entries()) {
    await box.sql(`CREATE TEMP TABLE direct${i} AS ${query}`);
    const direct = await describe(`direct${i}`);
    expect([query, await describe(`shop.full${i}`), await describe(`shop.view${i}`)]).toEqual([query, direct, direct]);
  }
});

describe('D16', () => {
  test('a source column that widens makes the run ask for a plan, and nothing is rounded', async () => {
    const box = await sandbox();
    box.model('shop.orders', DAILY, `SELECT id, day, amount FROM raw.events WHERE ${IN_BATCH}`);
    await box.deploy();
    await box.sql('ALTER TABLE raw.events ADD COLUMN unread int');
    expect((await box.plan()).isEmpty).toBe(true);

    await box.sql(
      'ALTER TABLE raw.events ALTER amount TYPE numeric(10, 4); UPDATE raw.events SET amount = 1.2345 WHERE id = 17',
    );
    expect((await box.run('2026-01-07')).models[0].failure.message).toMatch(/\(amount\).*tidemark plan/);
    expect(await box.count('shop.orders')).toBe(15);
    expect(changesOf(await box.plan())).toEqual({ 'shop.orders': 'indirect' });
    await box.deploy('prod', { executionTime: '2026-01-07' });
    expect(await box.value('SELECT amount FROM shop.orders WHERE id = 17')).toBe('1.2345');
  });

  test.each(['run', 'plan'])('the views that a DROP CASCADE took come back with a %s', async (command) => {
    const box = await sandbox();
    const role = await box.newRole();
    box.model('shop.staged', `grants ('select' = ['${role}'])`, 'SELECT id, day FROM raw.events');
    box.model('shop.checked', 'audits (not_null(columns := (id)))', 'SELECT id FROM shop.staged');
    box.model('shop.orders', DAILY, `SELECT id, day FROM shop.staged WHERE ${IN_BATCH}`);
    await box.deploy();
    await box.sql('CREATE TABLE copy AS TABLE raw.events; DROP TABLE raw.events CASCADE');
    expect(statesOf(await box.run('2026-01-07'))).toEqual({ 'shop.staged': 'failed' });

    await box.sql('CREATE TABLE raw.events AS TABLE copy');
    expect((await box.plan()).repairs).toEqual(['shop.staged', 'shop.checked']);
    expect(
      (await box.cli(command, '--execution-time', '2026-01-07', ...(command === 'plan' ? ['--auto-apply'] : []))).code,
    ).toBe(0);
    expect([await box.count('shop.checked'), await box.count('shop.orders')]).toEqual([93, 18]);
    expect(await box.value(`SELECT has_table_privilege('${role}', 'shop.staged', 'SELECT')`)).toBe('t');
  });

  test.each(['run', 'plan'])('a table of ours that was dropped is built again by a %s', async (command) => {
    const box = await sandbox();
    box.model('shop.orders', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
    await box.deploy();
    await box.sql(`DROP TABLE ${await box.tidemark.tableName('shop.orders')} CASCADE`);
    expect((await (command === 'run' ? box.run('2026-01-06') : box.deploy())).succeeded).toBe(true);
    expect(await box.count('shop.orders')).toBe(15);
  });
});

test("a batch that waits for a loader's TRUNCATE reads the new rows, not an empty table", async () => {
  const box = await sandbox();
  box.model('shop.everything', 'kind FULL', 'SELECT id FROM raw.events');
  await box.deploy();
  const loader = await box.session();
  await loader.sql('BEGIN; TRUNCATE raw.events; INSERT INTO raw.events (id) VALUES (1), (2)');
  const run = box.run('2026-01-07');
  await eventually(() => box.value(`SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'raw.events'::regclass`));
  await loader.sql('COMMIT');
  expect((await run).phase).toBe('completed');
  expect(await box.count('shop.everything')).toBe(2);
});

test('pre- and post-statements run in every batch, and leave nothing in the session', async () => {
  const box = await sandbox();
  await box.sql('CREATE TABLE log (day date, stage text)');
  box.model(
    'shop.orders',
    `${ONE_BY_ONE}, session_properties (work_mem = '7MB'), audits (forall(criteria := (id > 0)))`,
    `CREATE TEMP TABLE chosen AS SELECT id, day FROM raw.events WHERE ${IN_BATCH};
     CREATE OR REPLACE FUNCTION negate(n int) RETURNS int LANGUAGE sql AS $$ SELECT -n; $$;
     INSERT INTO log VALUES (@start_date, @runtime_stage);
     SELECT negate(id) AS id, day, current_setting('work_mem') AS memory FROM chosen;
     UPDATE @this_model SET id = -id WHERE ${IN_BATCH};`,
  );
  await box.plan();
  expect(await box.sql(`SELECT count(*), to_regproc('negate') FROM log`)).toEqual([['0', null]]);
  await box.deploy();
  expect(await box.sql('SELECT min(id), count(*), max(memory) FROM shop.orders')).toEqual([['1', '15', '7MB']]);
  expect(await box.sql('SELECT count(DISTINCT day), count(*), max(stage) FROM log')).toEqual([
    ['5', '5', 'evaluating'],
  ]);
  expect((await box.plan()).isEmpty).toBe(true);
});

test('rows outside the batch are discarded, and start and end bound a model', async () => {
  const box = await sandbox();
  box.model('shop.orders', `${ONE_BY_ONE}, start 2026-01-02, end 2026-01-04`, 'SELECT id, day FROM raw.events');
  box.model('shop.child', DAILY, `SELECT id, day FROM shop.orders WHERE ${IN_BATCH}`);
  await box.deploy();
  expect(await box.sql('SELECT min(day), max(day), count(*) FROM shop.child')).toEqual([
    ['2026-01-02', '2026-01-04', '9'],
  ]);

  box.model('shop.orders', `${ONE_BY_ONE}, start 2026-01-02, end 2026-01-05`, 'SELECT id, day FROM raw.events');
  await box.deploy();
  expect([await box.count('shop.orders'), await box.count('shop.child')]).toEqual([12, 12]);
  box.model('shop.orders', ONE_BY_ONE, 'SELECT id, day FROM raw.events');
  await box.deploy();
  expect([await box.count('shop.orders'), await box.count('shop.child')]).toEqual([15, 15]);
});

test('the execution time moves on in FULL models and views', async () => {
  const box = await sandbox();
  for (const kind of ['FULL', 'VIEW'])
    box.model(`shop.${kind.toLowerCase()}`, `kind ${kind}`, 'SELECT @execution_date AS day');
  await box.deploy();
  await box.run('2026-01-09 06:00');
  expect(await box.sql('SELECT f.day, v.day FROM shop.full f, shop.view v')).toEqual([['2026-01-09', '2026-01-09']]);
});

test('declared columns are honoured, and never cut a value', async () => {
  const box = await sandbox();
  box.model(
    'shop.typed',
    'kind FULL, columns (amount numeric(8, 1), id bigint, code varchar(3))',
    "SELECT id, 'abc' AS code, amount, kind FROM raw.events WHERE id = 1",
  );
  await box.deploy();
  expect(await box.sql('SELECT *, pg_typeof(id) FROM shop.typed')).toEqual([['10.0', '1', 'abc', 'bigint']]);
  box.model('shop.typed', 'kind FULL, columns (code varchar(3))', "SELECT 'abcd' AS code");
  await expect(box.deploy()).rejects.toThrow(/value too long/);
});

test("PostgreSQL's errors come all at once, each at its file and line", async () => {
  const box = await sandbox({ config: 'variables: {label: "żółć\\nx"}' });
  box.model('shop.a', '', `SELECT @label AS label,\n  nothing\nFROM raw.events`);
  box.model('shop.b', DAILY, `SELECT day FROM raw.events\nWHERE ${IN_BATCH}\n  AND kind + 1 > 0`);
  box.model('shop.c', 'kind FULL', 'SELECT 1\nFROM raw.missing');
  box.model('shop.d', 'kind FULL,\naudits (not_null(columns := (nope)))', 'SELECT 1 AS one');
  box.model('shop.e', DAILY, 'SELECT 1 AS one');
  const error = await box.plan().catch((thrown) => thrown);
  expect(error.problems.map(({ file, line, message }) => `${file}:${line}: ${message}`)).toEqual([
    'models/shop.a.sql:3: column "nothing" does not exist',
    'models/shop.b.sql:4: operator does not exist: text + integer',
    'models/shop.c.sql:3: relation "raw.missing" does not exist',
    'models/shop.d.sql:2: column "nope" does not exist',
    'models/shop.e.sql:1: the query has no column day, the time_column',
  ]);
});

test('an error while running names the model and the file, and is not retried', async () => {
  const box = await sandbox();
  box.model('shop.orders', 'kind FULL', 'SELECT 1 / (id - 5) AS ratio FROM raw.events');
  await expect(box.deploy()).rejects.toThrow('shop.orders: models/shop.orders.sql:2: division by zero');
});
