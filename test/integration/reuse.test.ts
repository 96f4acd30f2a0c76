import { builtBy, changesOf, DAILY, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

const FULL = 'kind FULL';
const COLUMNS = 'id, kind, amount, amount * 0.2 AS tax';

const changeOf = ({ changes }, name) => changes.find(({ model }) => model === name);
const orders = (box, columns = COLUMNS, rest = '') =>
  box.model('shop.orders', FULL, `SELECT ${columns} FROM raw.events ${rest}`);

/** Deploys shop.orders with these FULL children in schema mart. */
async function shop(children, options) {
  const box = await sandbox(options);
  orders(box);
  for (const [name, query] of Object.entries(children)) box.model(`mart.${name}`, FULL, query);
  await box.deploy();
  return box;
}

const READERS = {
  vat: 'SELECT sum(tax) AS vat FROM shop.orders',
  revenue: 'WITH o AS (SELECT * FROM shop.orders) SELECT kind, sum(amount) AS amount FROM o GROUP BY 1',
  size: 'SELECT count(*) AS n FROM shop.orders',
};

test('C1: a changed column rebuilds only the child that reads it', async () => {
  const box = await shop(READERS);
  const spared = await box.tidemark.tableName('mart.revenue');
  orders(box, COLUMNS.replace('0.2', '0.5'));
  const plan = await box.plan();
  expect(plan.changes).toMatchObject([
    {
      model: 'shop.orders',
      change: 'direct',
      category: 'breaking',
      reasons: ['query changed', 'column tax changed; read by mart.vat'],
      columns: [{ column: 'tax', change: 'changed', type: 'numeric' }],
      isProven: true,
    },
    { model: 'mart.vat', change: 'indirect', reasons: ['reads shop.orders.tax, which changed', 'column vat changed'] },
  ]);
  expect(builtBy(plan)).toEqual(['mart.vat', 'shop.orders']);
  await box.deploy();
  expect(await box.value('SELECT vat FROM mart.vat')).toBe('21855.000');
  expect(await box.tidemark.tableName('mart.revenue')).toBe(spared);
  expect((await box.plan()).isEmpty).toBe(true);
  expect(
    await box.sql(`SELECT DISTINCT body::jsonb -> 'reads' -> 'shop.orders' FROM tidemark.versions ORDER BY 1`),
  ).toEqual([['[]'], ['["tax"]'], ['["kind", "amount"]'], [null]]);
});

test('C1: a change travels through a view only along its column, and a spared child follows the new table', async () => {
  const box = await sandbox();
  const daily = (rate) =>
    box.model('shop.orders', DAILY, `SELECT day, amount, amount * ${rate} AS tax FROM raw.events WHERE ${IN_BATCH}`);
  daily('0.2');
  box.model('shop.all', '', 'SELECT * FROM shop.orders');
  box.model('mart.vat', DAILY, `SELECT day, tax FROM shop.all WHERE ${IN_BATCH}`);
  box.model('mart.revenue', DAILY, `SELECT day, amount FROM shop.all WHERE ${IN_BATCH}`);
  await box.deploy();
  daily('0.5');
  expect(builtBy(await box.plan())).toEqual(['mart.vat', 'shop.orders']);
  await box.deploy();
  await box.run('2026-01-09');
  expect([await box.count('mart.revenue'), await box.value('SELECT max(tax) FROM mart.vat')]).toEqual([24, '120.000']);
});

test('C2: comments, layout, keyword case and a table alias rebuild nothing', async () => {
  const box = await shop(READERS);
  box.model('shop.orders', FULL, 'select e.id, e.kind, -- why\n  e.amount, (e.amount*0.2) tax\nfrom RAW.EVENTS as e');
  const plan = await box.plan();
  expect([changesOf(plan), builtBy(plan), plan.views]).toEqual([{ 'shop.orders': 'metadata' }, [], []]);
});

test('C3: removing or reordering unread columns rebuilds no child', async () => {
  const box = await shop(READERS);
  orders(box, 'amount * 0.2 AS tax, amount, kind, id');
  const reordered = await box.plan();
  expect(reordered.changes).toMatchObject([
    { category: 'non_breaking', reasons: ['query changed', 'columns reordered'] },
  ]);

  orders(box, COLUMNS.replace('id, ', ''));
  const removed = await box.plan();
  expect(removed.changes).toMatchObject([
    { category: 'breaking', columns: [{ column: 'id', change: 'removed', type: 'integer' }] },
  ]);
  expect([builtBy(reordered), builtBy(removed)]).toEqual([['shop.orders'], ['shop.orders']]);
  await box.deploy();
  expect(await box.value('SELECT n FROM mart.size')).toBe('93');
});

test('C3: a child that reads by position is rebuilt when the order changes', async () => {
  const box = await shop({ first: 'SELECT p::text FROM shop.orders AS o (p)' });
  orders(box, 'kind, id, amount, amount * 0.2 AS tax');
  expect(builtBy(await box.plan())).toEqual(['mart.first', 'shop.orders']);
});

test('C4: an added column is breaking where it changes the rows', async () => {
  const queries = {
    plain: (added) => `SELECT ${added}kind FROM raw.events`,
    distinct: (added) => `SELECT DISTINCT ${added}kind FROM raw.events`,
    union: (added) => `SELECT ${added}kind FROM raw.events UNION SELECT ${added}kind FROM raw.events`,
    series: (added) => `SELECT ${added && 'generate_series(1, 2), '}kind FROM raw.events`,
    top: (added) => `SELECT ${added}kind FROM raw.events ORDER BY 1 LIMIT 3`,
  };
  const box = await sandbox();
  const write = (added) =>
    Object.entries(queries).forEach(([name, query]) => box.model(`m.${name}`, FULL, query(added)));
  write('');
  await box.deploy();
  write('id, ');
  const { changes } = await box.plan();
  expect(changes).toHaveLength(5);
  expect(changes.filter(({ category }) => category !== 'breaking')).toMatchObject([
    { model: 'm.plain', category: 'non_breaking', columns: [{ column: 'id', change: 'added', type: 'integer' }] },
  ]);
});

test('C5: a child that picks up an added column is rebuilt', async () => {
  const box = await shop({
    ...READERS,
    star: 'SELECT * FROM shop.orders',
    natural: `SELECT count(*) AS n FROM shop.orders NATURAL JOIN (SELECT DATE '2026-01-01' AS day) d`,
    whole: 'SELECT id, to_jsonb(t) AS body FROM shop.orders t',
  });
  orders(box, `${COLUMNS}, day`);
  const plan = await box.plan();
  expect(Object.fromEntries(plan.changes.map(({ model, category }) => [model, category]))).toEqual({
    'shop.orders': 'non_breaking',
    'mart.star': 'non_breaking',
    'mart.natural': 'breaking',
    'mart.whole': 'breaking',
  });
  await box.deploy();
  expect(
    await box.sql(`SELECT n, body ->> 'day', day FROM mart.natural, mart.whole JOIN mart.star USING (id) WHERE id = 1`),
  ).toEqual([['3', '2026-01-01', '2026-01-01']]);
});

test('C6: a grandchild that no longer compiles stops the plan, with its file and line', async () => {
  const box = await shop({ star: 'SELECT * FROM shop.orders', next: 'SELECT kind,\n  id + 1 AS next\nFROM mart.star' });
  const place = { file: 'models/mart.next.sql', line: 3 };
  orders(box, 'kind');
  await expect(box.plan()).rejects.toMatchObject({ problems: [{ ...place, message: 'column "id" does not exist' }] });
  orders(box, 'kind, id::text');
  await expect(box.plan()).rejects.toMatchObject({
    problems: [{ ...place, message: 'operator does not exist: text + integer' }],
  });
});

test('C7: a tighter audit rebuilds nothing, and fails on the rows that exist', async () => {
  const box = await shop(READERS);
  box.model('shop.orders', `${FULL}, audits (unique_values(columns := (kind)))`, `SELECT ${COLUMNS} FROM raw.events`);
  const plan = await box.plan();
  expect([changesOf(plan), builtBy(plan), plan.audits]).toEqual([{ 'shop.orders': 'metadata' }, [], ['shop.orders']]);
  await expect(box.deploy()).rejects.toThrow(/unique_values/);
});

test('C8: the case of a string or a quoted name, and the last digit of a number, are changes', async () => {
  const box = await sandbox({ sql: 'CREATE SCHEMA raw; CREATE TABLE raw.cased AS SELECT 1 AS "T", 2 AS t' });
  const write = (...values) =>
    box.model('m.values', FULL, `SELECT ${values.map((value, i) => `${value} AS c${i}`)}, 0 AS same FROM raw.cased`);
  write(`'a'`, '"T"', '1234567890123456.78');
  await box.deploy();
  write(`'A'`, 'T', '1234567890123456.79');
  expect((await box.plan()).changes[0].columns.map(({ column }) => column)).toEqual(['c0', 'c1', 'c2']);
});

test('C10: a new filter rebuilds a child that only counts', async () => {
  const box = await shop({ size: READERS.size });
  orders(box, COLUMNS, 'WHERE id <= 10');
  expect(changeOf(await box.plan(), 'mart.size').reasons).toEqual([
    'reads shop.orders, which changed',
    'its rows may differ',
  ]);
  await box.deploy();
  expect(await box.value('SELECT n FROM mart.size')).toBe('10');
});

test('the time column and the time macros decide the rows; declared columns are matched by name', async () => {
  const box = await sandbox();
  const write = ({ day = 'day', bound = '@start_date', type = 'int', dropped = '1' } = {}) => {
    box.model(
      'shop.orders',
      `${DAILY}, columns (id int, day date, amount ${type})`,
      `SELECT ${dropped} AS dropped, amount, ${day} AS day, id FROM raw.events WHERE day >= ${bound}`,
    );
    return box.plan();
  };
  box.model('mart.ids', FULL, 'SELECT id FROM shop.orders');
  await write();
  await box.deploy();
  expect(builtBy(await write({ dropped: '2' }))).toEqual([]);
  expect((await write({ type: 'bigint' })).changes).toMatchObject([
    {
      category: 'breaking',
      columns: [{ column: 'amount', change: 'retyped', previousType: 'integer', type: 'bigint' }],
    },
  ]);
  for (const edit of [{ day: 'day + 1' }, { bound: '@end_date' }, { bound: `CAST('1991-02-03' AS DATE)` }])
    expect(builtBy(await write(edit))).toEqual(['mart.ids', 'shop.orders']);
});

test('a statement that may rewrite columns, or depends_on, leaves no proof; an index does', async () => {
  const box = await sandbox();
  const write = (factor) => {
    const query = `SELECT id, amount * ${factor} AS amount FROM raw.events;`;
    box.model('shop.updated', FULL, `${query} UPDATE @this_model SET id = amount`);
    box.model('shop.indexed', FULL, `${query} CREATE INDEX ON @this_model (id)`);
  };
  write(1);
  box.model('mart.updated', FULL, 'SELECT id FROM shop.updated');
  box.model('mart.indexed', FULL, 'SELECT id FROM shop.indexed');
  box.model('mart.after', `${FULL}, depends_on (shop.indexed)`, 'SELECT 1 AS one');
  box.model('mart.staged', FULL, 'CREATE TEMP TABLE staged AS SELECT amount FROM shop.indexed; SELECT * FROM staged');
  await box.deploy();
  write(2);
  const plan = await box.plan();
  expect(builtBy(plan)).toEqual(['mart.after', 'mart.staged', 'mart.updated', 'shop.indexed', 'shop.updated']);
  expect(changeOf(plan, 'shop.updated')).toMatchObject({ category: 'breaking', isProven: false });
});

test("an edit of one column of a seed spares the other columns' readers", async () => {
  const box = await sandbox({ files: { 'seeds/rates.csv': 'code,rate\na,1\nb,2\n' } });
  box.model('ref.rates', `kind SEED (path '../seeds/rates.csv')`);
  box.model('mart.codes', FULL, 'SELECT code FROM ref.rates');
  box.model('mart.rates', FULL, 'SELECT rate FROM ref.rates');
  await box.deploy();
  box.write({ 'seeds/rates.csv': 'code,rate\na,2\nb,1\n' });
  const plan = await box.plan();
  expect(builtBy(plan)).toEqual(['mart.rates', 'ref.rates']);
  expect(changeOf(plan, 'ref.rates').reasons).toEqual(['seed data changed', 'column rate changed; read by mart.rates']);
  box.write({ 'seeds/rates.csv': 'code,rate\na,1\nb,2\nc,3\n' });
  expect(builtBy(await box.plan())).toEqual(['mart.codes', 'mart.rates', 'ref.rates']);
});

test("a source's schema matters only in the columns that are read", async () => {
  const box = await shop(READERS);
  await box.sql('ALTER TABLE raw.events ADD note text, ALTER day TYPE timestamp');
  expect((await box.plan()).isEmpty).toBe(true);
  await box.sql('ALTER TABLE raw.events ALTER id TYPE bigint');
  expect((await box.plan()).changes).toMatchObject([
    {
      model: 'shop.orders',
      change: 'indirect',
      reasons: [
        'source raw.events changed (column id retyped from integer to bigint)',
        'column id retyped from integer to bigint',
      ],
    },
  ]);
});

test('a changed function rebuilds what calls it, also through other functions, aggregates and operators', async () => {
  const rate = (value) => `CREATE OR REPLACE FUNCTION raw.rate() RETURNS numeric LANGUAGE sql RETURN ${value}`;
  const box = await shop(
    {
      taxed: 'SELECT id, raw.plus(amount, 0) AS tax FROM shop.orders',
      ids: 'SELECT id FROM mart.taxed',
      total: 'SELECT raw.total(amount) FROM shop.orders',
      operator: 'SELECT amount +# 1 AS more FROM shop.orders',
      attribute: 'SELECT e.rated FROM raw.events e',
    },
    {
      sql: `${EVENTS}; ${rate(0.2)};
        CREATE FUNCTION raw.plus(a numeric, b numeric) RETURNS numeric LANGUAGE plpgsql AS 'BEGIN RETURN a * RAW.rate() + b; END';
        CREATE AGGREGATE raw.total(numeric) (sfunc = raw.plus, stype = numeric, initcond = 0);
        CREATE OPERATOR +# (function = raw.plus, leftarg = numeric, rightarg = numeric);
        CREATE FUNCTION rated(raw.events) RETURNS numeric LANGUAGE sql RETURN raw.rate()`,
    },
  );
  await box.sql(rate(0.2));
  expect((await box.plan()).isEmpty).toBe(true);
  await box.sql(rate(0.5));
  const plan = await box.plan();
  expect(builtBy(plan)).toEqual(['mart.attribute', 'mart.operator', 'mart.taxed', 'mart.total']);
  expect(changeOf(plan, 'mart.taxed').reasons).toEqual(['function raw.plus changed', 'column tax changed']);
});

test("a function that the project's own statement creates leaves the second plan empty", async () => {
  const box = await sandbox();
  const query = `CREATE OR REPLACE FUNCTION raw.one() RETURNS int LANGUAGE sql RETURN 1;
    DO $$ BEGIN CREATE OR REPLACE FUNCTION raw.two() RETURNS int LANGUAGE sql RETURN 2; END $$;
    DROP OPERATOR IF EXISTS +# (int, int);
    CREATE OPERATOR +# (function = int4pl, leftarg = int, rightarg = int);
    SELECT raw.one() +# 1 AS two`;
  box.model('m.one', FULL, query);
  await box.deploy();
  expect((await box.plan()).isEmpty).toBe(true);
  box.model('m.one', `${FULL}, owner ann`, query);
  expect(changesOf(await box.plan())).toEqual({ 'm.one': 'metadata' });
});
