import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/folder.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const orders = (box, columns, rest = '', header = 'kind FULL') =>
  box.model('shop.orders', header, `SELECT ${columns} FROM raw.events ${rest}`);

describe("the user's objects", () => {
  test('D1: views, materialized views and grants survive, or the plan stops and names them', async () => {
    const box = await sandbox();
    const [reader, clerk] = [await box.newRole(), await box.newRole()];
    orders(box, 'id, day, kind, amount');
    await box.deploy();
    await box.sql(`
      CREATE VIEW mine AS SELECT id, amount FROM shop.orders;
      CREATE MATERIALIZED VIEW totals AS SELECT sum(amount) AS amount FROM shop.orders;
      GRANT SELECT ON shop.orders TO ${reader} WITH GRANT OPTION;
      GRANT SELECT (id) ON shop.orders TO ${clerk};
      COMMENT ON COLUMN shop.orders.id IS 'my note';
      ALTER VIEW shop.orders SET (security_barrier = true)`);

    const steps = [
      ['id, day, kind, amount', 10],
      ['id, day, kind, amount, 1 AS extra', 9],
      ['id, kind, amount', 8],
      ['amount, 2 AS extra, id', 7],
      ['amount, 2 AS extra, id', 6],
    ];
    for (const [columns, rows] of steps) {
      orders(box, columns, `WHERE id <= ${rows}`);
      await box.deploy();
      await box.sql('REFRESH MATERIALIZED VIEW totals');
      expect([await box.count('mine'), Number(await box.value('SELECT amount FROM totals'))]).toEqual([
        rows,
        5 * rows * (rows + 1),
      ]);
      expect(
        await box.sql(`SELECT has_table_privilege('${reader}', 'shop.orders', 'SELECT WITH GRANT OPTION'),
          has_column_privilege('${clerk}', 'shop.orders', 'id', 'SELECT'), has_table_privilege('${clerk}', 'shop.orders', 'SELECT'),
          (SELECT col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = 'shop.orders'::regclass AND attname = 'id'),
          (SELECT reloptions FROM pg_class WHERE oid = 'shop.orders'::regclass)`),
      ).toEqual([['t', 't', 'f', 'my note', '{security_barrier=true}']]);
    }

    orders(box, 'id');
    await expect(box.plan()).rejects.toThrow(/view mine needs column amount of shop.orders, which would be removed/);
    await expect(box.plan()).rejects.toThrow(/materialized view totals needs column amount/);
    orders(box, 'id, amount::float8 AS amount');
    await expect(box.plan()).rejects.toThrow(/which would be retyped/);
    box.removeModel('shop.orders');
    await expect(box.plan()).rejects.toThrow(/view mine depends on shop.orders, which would be removed/);

    await box.sql('DROP VIEW mine; DROP MATERIALIZED VIEW totals');
    await box.deploy();
    expect(await box.count(`pg_views WHERE schemaname IN ('shop', 'tidemark_data')`)).toBe(0);
  });

  test.each([
    [
      'a whole-row reference',
      'CREATE VIEW mine AS SELECT id, to_jsonb(o) AS whole FROM shop.orders o',
      /view mine needs column kind/,
    ],
    [
      'a row type',
      `CREATE FUNCTION mine() RETURNS SETOF shop.orders LANGUAGE sql AS 'SELECT * FROM shop.orders'`,
      /function mine\(\)/,
    ],
    ['a rule', 'CREATE RULE mine AS ON DELETE TO shop.orders DO INSTEAD NOTHING', /rule mine/],
  ])('%s stops the removal of a column', async (_, statement, message) => {
    const box = await sandbox();
    orders(box, 'id, kind');
    await box.deploy();
    await box.sql(statement);
    orders(box, 'id');
    await expect(box.plan()).rejects.toThrow(message);
  });

  test('a dependent made while the plan waits stops the promotion', async () => {
    const box = await sandbox();
    orders(box, 'id, kind');
    await box.deploy();
    orders(box, 'id');
    const handle = await box.apply('prod', { requireApproval: true });
    await handle.wait({ untilApproval: true });
    await box.sql('CREATE VIEW late AS SELECT kind FROM shop.orders');
    await handle.approve();
    expect(await handle.wait()).toMatchObject({
      phase: 'failed',
      error: expect.stringContaining('view late needs column kind'),
    });
    expect(await box.count('late WHERE kind IS NOT NULL')).toBe(93);
  });

  test('a public name that is not ours is never touched', async () => {
    const box = await sandbox();
    await box.sql('CREATE SCHEMA shop; CREATE VIEW shop.orders AS SELECT 1 AS mine');
    orders(box, 'id');
    await expect(box.plan()).rejects.toThrow("shop.orders exists and is not tidemark's");

    await box.sql('DROP VIEW shop.orders');
    await box.deploy();
    await box.sql('DROP VIEW shop.orders; CREATE TABLE shop.orders AS SELECT 1 AS mine');
    box.removeModel('shop.orders');
    await box.deploy();
    expect(await box.value('SELECT mine FROM shop.orders')).toBe('1');
  });

  test('a view made anew gains no privilege that the user had revoked', async () => {
    const box = await sandbox();
    const role = await box.newRole();
    await box.sql(`CREATE SCHEMA shop; ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO ${role}`);
    orders(box, 'id, kind');
    await box.deploy();
    await box.sql(`REVOKE SELECT ON shop.orders FROM ${role}`);
    orders(box, 'kind');
    await box.deploy();
    expect(await box.value(`SELECT has_table_privilege('${role}', 'shop.orders', 'SELECT')`)).toBe('f');
  });
});

test("grants, indexes and descriptions follow the header, and leave the user's grants alone", async () => {
  const box = await sandbox();
  const [first, second, theirs] = [await box.newRole(), await box.newRole(), await box.newRole()];
  const header = (role, index, description) =>
    `kind FULL, grants ('select' = ['${role}']), indexes (${index}), column_descriptions (${description})`;
  const readers = async () =>
    (
      await box.sql(
        `SELECT rolname FROM pg_roles WHERE rolname IN ('${first}', '${second}', '${theirs}') AND has_table_privilege(oid, 'shop.orders', 'SELECT')`,
      )
    )
      .flat()
      .sort();
  const indexes = async () =>
    (
      await box.sql(`SELECT substring(indexdef FROM '\\(.*') FROM pg_indexes WHERE schemaname = 'tidemark_data'`)
    ).flat();

  orders(box, 'id, kind', '', header(first, 'id', "id = 'The key; DROP TABLE x --'"));
  await box.deploy();
  await box.sql(`GRANT SELECT ON shop.orders TO ${theirs}`);
  expect(await box.sql(`BEGIN; SET LOCAL ROLE ${first}; SELECT count(*) FROM shop.orders`)).toEqual([['93']]);
  await box.sql('ROLLBACK');
  expect([await indexes(), await box.value(`SELECT col_description('shop.orders'::regclass, 1)`)]).toEqual([
    ['(id)'],
    'The key; DROP TABLE x --',
  ]);

  orders(box, 'id, kind', '', header(second, '(kind, id)', "kind = 'Which'"));
  expect((await box.deploy()).models).toEqual([]);
  expect([await readers(), await indexes()]).toEqual([[second, theirs].sort(), ['(kind, id)']]);
  expect(await box.sql(`SELECT col_description('shop.orders'::regclass, n) FROM generate_series(1, 2) n`)).toEqual([
    [null],
    ['Which'],
  ]);

  orders(box, 'id, kind', '', header('nobody_here', 'id', "id = 'x'"));
  await expect(box.plan()).rejects.toThrow('models/shop.orders.sql:1: there is no role nobody_here');
});

test('D2: readers of 30 views see all old or all new, though the worker is killed half-way', async () => {
  const box = await sandbox();
  const names = Array.from({ length: 30 }, (_, i) => `shop.m${i}`);
  const write = (version) => names.forEach((name) => box.model(name, 'kind FULL', `SELECT ${version} AS version`));
  write(1);
  await box.deploy();

  const seen = new Set();
  let isReading = true;
  const read = async (order) => {
    const { sql } = await box.session();
    const union = order.map((name) => `SELECT version FROM ${name}`).join(' UNION ALL ');
    while (isReading)
      seen.add(
        (
          await sql(`SELECT string_agg(DISTINCT version::text, '+') || '/' || count(*) FROM (${union}) AS everything`)
        )[0][0],
      );
  };
  const readers = [read(names), read(names.toReversed())];

  const holder = await box.session();
  await holder.sql('BEGIN; SELECT * FROM shop.m15');
  write(2);
  const handle = await box.apply();
  await eventually(() =>
    box.value(
      `SELECT 1 FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock' AND relation = 'shop.m15'::regclass`,
    ),
  );
  await box.workers[0].stop();
  await holder.sql('COMMIT');
  await box.startWorker();
  await handle.result();
  await eventually(() => seen.has('2/30'));
  isReading = false;
  await Promise.all(readers);
  expect([...seen].sort()).toEqual(['1/30', '2/30']);
});

test('D3: an open transaction delays the promotion, and never the other readers', async () => {
  const box = await sandbox();
  const write = (version) =>
    ['shop.a', 'shop.b'].forEach((name) => box.model(name, 'kind FULL', `SELECT ${version} AS version`));
  write(1);
  await box.deploy();
  const [holder, reader] = [await box.session(), await box.session()];
  await holder.sql('BEGIN; SELECT * FROM shop.b');
  write(2);
  const handle = await box.apply();
  await eventually(async () => (await handle.status()).notice?.includes('shop.b'));

  // The server enforces the bound, so a slow test machine cannot fail it.
  await reader.sql(`SET lock_timeout = '2s'`);
  for (const until = Date.now() + 3000; Date.now() < until; await sleep(20)) {
    expect(await reader.sql('SELECT a.version + b.version FROM shop.a, shop.b')).toEqual([['2']]);
  }
  expect(await holder.sql('SELECT * FROM shop.a')).toEqual([['1']]);
  await holder.sql('COMMIT');
  await handle.result();
  expect(await reader.sql('SELECT a.version + b.version FROM shop.a, shop.b')).toEqual([['4']]);
});

test('a reader whose snapshot is older than the new table is waited for, and then named', async () => {
  const box = await sandbox();
  orders(box, 'id');
  await box.deploy();
  const old = await box.session();
  await old.sql(`SET application_name = 'nightly export'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`);
  orders(box, 'id', 'WHERE id < 10');

  box.configure('promotion: {snapshot_timeout: 1 second}');
  expect(await (await box.apply()).wait()).toMatchObject({
    phase: 'failed',
    error: expect.stringContaining('nightly export'),
  });

  box.configure();
  const handle = await box.apply();
  await eventually(async () => (await handle.status()).notice?.includes('nightly export'));
  expect(await old.sql('SELECT count(*) FROM shop.orders')).toEqual([['93']]);
  await old.sql('COMMIT');
  await handle.result();
  expect(await box.count('shop.orders')).toBe(9);
});

test('D7: long, multibyte, quoted and reserved names stay distinct, and one that cannot fit is refused', async () => {
  const box = await sandbox();
  const long = 'x'.repeat(61);
  const names = [
    `shop.${long}a`,
    `shop.${long}b`,
    `shop.${'é'.repeat(31)}`,
    'shop."Order Items"',
    'shop."order items"',
    '"select"."table"',
    `shop."a""b'c.d"`,
    '商店.注文',
  ];
  names.forEach((name, i) =>
    box.write({
      [`models/m${i}.sql`]: `MODEL (name ${name}, kind FULL, audits (not_null(columns := ("Order"))));\nSELECT ${i} AS "Order"`,
    }),
  );
  box.model('shop.all', '', names.map((name) => `SELECT "Order" FROM ${name}`).join(' UNION ALL '));
  await box.deploy();
  expect((await box.sql('SELECT * FROM shop.all')).flat()).toEqual(names.map((_, i) => String(i)));
  for (const [i, name] of names.entries()) expect(await box.value(`SELECT * FROM ${name}`)).toBe(String(i));

  await expect(box.plan('e'.repeat(58), { includeUnmodified: true })).rejects.toThrow(
    /models\/m0.sql:1: .* only 63 bytes/,
  );
  box.model(`shop.${'é'.repeat(32)}`, '', 'SELECT 1');
  await expect(box.plan()).rejects.toThrow(/only 63 bytes/);
});

test('a promotion gets through although runs move prod on faster than it catches up', async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
  await box.deploy();
  box.model('shop.orders', DAILY, `SELECT -id AS id, day FROM raw.events, pg_sleep(1) WHERE ${IN_BATCH}`);
  const handle = await box.apply();
  let days = 5;
  while (days < 500 && (await handle.status()).promotedAt === null)
    await box.run(new Date(Date.UTC(2025, 11, 32 + ++days)), { ignoreCron: true });
  await handle.result();
  expect(days).toBeLessThan(300);
  expect(await box.sql('SELECT count(*), max(id) FROM shop.orders')).toEqual([[String(3 * Math.min(days, 31)), '-1']]);
});
