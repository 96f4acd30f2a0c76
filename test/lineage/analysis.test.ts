import pg from 'pg';
import { analyse, columnsOf, parent, routinesOf } from './analyse.ts';

const PARENTS = [parent('public.t', { a: 1, b: 2, c: 3 }), parent('public.u', { a: 4, x: 5, y: 6 })];

let client, routines;

beforeAll(async () => {
  client = new pg.Client(process.env.TEST_DATABASE_URL);
  await client.connect();
  await client.query('CREATE TEMP TABLE t (a int, b int, c int); CREATE TEMP TABLE u (a int, x int, y int)');
  routines = await routinesOf(client);
});

afterAll(() => client.end());

async function versionOf(query) {
  return analyse(query, columnsOf(await client.query(query)), PARENTS, routines);
}

/** What the rows rest on, then each column. */
async function lineageOf(query) {
  const { inputs, rows, columns } = (await versionOf(query)).lineage;
  const names = (positions) =>
    positions
      .map((at) => inputs[at].join('.').replace('public.', ''))
      .sort()
      .join(' ');
  return [rows, ...columns].map(names).join(' | ');
}

test.each([
  ['SELECT a + b AS s, 1 AS one FROM t WHERE c > 0', 't.c | t.a t.b | '],
  ['SELECT count(*) FROM t', ' | '],
  ['WITH w AS (SELECT * FROM t) SELECT b FROM w', ' | t.b'],
  ['WITH t AS (SELECT x AS a FROM u) SELECT a FROM t', ' | u.x'],
  ['WITH t AS (SELECT b AS a FROM t) SELECT a FROM t', ' | t.b'],
  ['SELECT q FROM t AS s (p, q)', ' | t.b'],
  ['SELECT u.* FROM t JOIN u ON b = x', 't.b u.x | u.a | u.x | u.y'],
  ['SELECT * FROM t FULL JOIN u USING (a)', 't.a u.a | t.a u.a | t.b | t.c | u.x | u.y'],
  ['SELECT j.q FROM (t NATURAL JOIN u) AS j (p, q)', 't.a u.a | t.b'],
  ['SELECT j.a FROM t JOIN u USING (a) AS j', 't.a u.a | t.a u.a'],
  ['SELECT (SELECT max(x) FROM u WHERE a = b), c FROM t', ' | t.b u.a u.x | t.c'],
  ['SELECT c FROM t WHERE EXISTS (SELECT * FROM u WHERE x = t.a)', 't.a u.x | t.c'],
  ['SELECT v FROM t, LATERAL (SELECT b AS v, c AS unused) s', ' | t.b'],
  ['SELECT (SELECT v FROM u, (SELECT a AS v) s) FROM t', ' | t.a'],
  ['SELECT (SELECT 1 FROM u, (SELECT 1) p JOIN (SELECT 2) q ON a = 1) FROM t', ' | t.a'],
  ['SELECT a FROM (SELECT a, b FROM t UNION ALL SELECT x, y FROM u) s', ' | t.a u.x'],
  ['SELECT a FROM (SELECT a, b FROM t EXCEPT SELECT x, y FROM u) s', 't.a t.b u.x u.y | t.a u.x'],
  ['SELECT sum(a) OVER (w ORDER BY c), 1 FROM t WINDOW w AS (PARTITION BY b)', ' | t.a t.b t.c | '],
  ['SELECT b AS a FROM t ORDER BY a LIMIT 1', 't.b | t.b'],
  ['SELECT b AS a FROM t ORDER BY a + 0 LIMIT 1', 't.a | t.b'],
  ['SELECT min(b) AS a FROM t GROUP BY a', 't.a | t.b'],
  ['SELECT b AS k, sum(c) FROM t GROUP BY GROUPING SETS ((k, a), (1))', 't.a t.b | t.b | t.c'],
  ['SELECT DISTINCT ON (2) a, b FROM t', 't.b | t.a | t.b'],
  ['SELECT to_jsonb(t), a FROM t', ' | t.a t.b t.c | t.a'],
  ['SELECT t.to_jsonb, a FROM t', ' | t.a t.b t.c | t.a'],
  ['SELECT a FROM (SELECT a, generate_series(1, b) FROM t) s', 't.b | t.a'],
  ['SELECT key, c FROM t, jsonb_each(to_jsonb(b))', 't.b | t.b | t.c'],
  ['SELECT (SELECT b FROM unnest(ARRAY[1]) n) FROM t', ' | t.b'],
  ['SELECT q FROM t, LATERAL (VALUES (a, b), (1, c)) v (p, q)', ' | t.b t.c'],
  ['SELECT int4 FROM (SELECT 1::int, b::text FROM t) s', ' | '],
  ['WITH RECURSIVE r (p, q, s) AS (TABLE t UNION ALL SELECT q, q, s FROM r WHERE false) SELECT p FROM r', ' | t.a t.b'],
  ['WITH RECURSIVE early AS (SELECT b FROM late), late AS (TABLE t) TABLE early', ' | t.b'],
  ['SELECT a FROM t TABLESAMPLE SYSTEM (50)', 't.a t.b t.c | t.a'],
  ['SELECT ctid FROM t', 't.a t.b t.c | '],
])('%s', async (query, expected) => {
  expect(await lineageOf(query)).toBe(expected);
});

const dataOf = async (query) => (await versionOf(query)).fingerprint.data;
const rowsOf = async (query) => (await versionOf(query)).fingerprint.rows;

test.each([
  ['SELECT t.a FROM t', 'select  s.a /* note */ from t AS s'],
  ['SELECT * FROM t', 'SELECT a, b, c FROM t'],
  ['WITH p AS (TABLE t) SELECT a FROM p', 'WITH q AS (TABLE t), idle AS (TABLE u) SELECT a FROM q'],
  ['SELECT e.key FROM jsonb_each(NULL) e', 'SELECT f.key FROM jsonb_each(NULL) f'],
  ['SELECT g AS n FROM generate_series(1, 2) g', 'SELECT h AS n FROM generate_series(1, 2) h'],
  ['SELECT a FROM t GROUP BY 1 ORDER BY 1', 'SELECT a FROM t GROUP BY a ORDER BY t.a'],
])('the same: %s and %s', async (one, other) => {
  expect(await dataOf(other)).toBe(await dataOf(one));
});

test.each([
  ['SELECT p.a FROM t p, t q WHERE p.b = 1', 'SELECT q.a FROM t p, t q WHERE p.b = 1'],
  ['SELECT (SELECT min(i.a + o.b) FROM t i) AS v FROM t o', 'SELECT (SELECT min(i.a + i.b) FROM t i) AS v FROM t o'],
  ['SELECT xmlforest(p) FROM (SELECT a AS p FROM t) s', 'SELECT xmlforest(q) FROM (SELECT a AS q FROM t) s'],
  ['SELECT to_jsonb(s) FROM (SELECT a AS p FROM t) s', 'SELECT to_jsonb(s) FROM (SELECT a AS q FROM t) s'],
  [
    'SELECT p - p AS v FROM (SELECT random() p, random() q) s',
    'SELECT p - q AS v FROM (SELECT random() p, random() q) s',
  ],
  [`SELECT key::text AS v FROM jsonb_each('{}') key`, `SELECT e::text AS v FROM jsonb_each('{}') e`],
  [
    'SELECT array_agg(a) FROM (SELECT a FROM t ORDER BY b) s',
    'SELECT array_agg(a) FROM (SELECT a FROM t ORDER BY c) s',
  ],
  ['SELECT a FROM t', 'SELECT a FROM ONLY t'],
  ['SELECT 0 AS v', 'SELECT NULL::int AS v'],
])('different: %s and %s', async (one, other) => {
  expect(await dataOf(other)).not.toBe(await dataOf(one));
});

test.each([
  'count(*)',
  't.count',
  '(SELECT sum(a))',
  'sum(count(*)) OVER ()',
  'abs(generate_series(1, 2))',
  '(ARRAY[1, 2]).unnest',
  `(jsonb_each('{}')).*`,
])('adding %s changes the rows', async (added) => {
  expect(await rowsOf(`SELECT 1 AS one, ${added} FROM t`)).not.toBe(await rowsOf('SELECT 1 AS one FROM t'));
});

test.each(['count(*) OVER ()', '(SELECT sum(x + t.a) FROM u)', 'ARRAY(SELECT generate_series(1, a))', 'random()'])(
  'adding %s leaves the rows',
  async (added) => {
    expect(await rowsOf(`SELECT 1 AS one, ${added} FROM t`)).toBe(await rowsOf('SELECT 1 AS one FROM t'));
  },
);

test('SQL/JSON, which older servers lack', () => {
  const version = (query) => analyse(query, [{ name: 'k', type: 'integer' }], PARENTS, routines);
  const table = `SELECT k FROM t, JSON_TABLE(to_jsonb(b), '$' COLUMNS (k int PATH '$')) j`;
  expect(version(table).reads).toEqual({ 'public.t': ['b'] });
  const rowsWith = (added) => version(`SELECT k FROM (SELECT 1 AS k, ${added} FROM t) s`).fingerprint.rows;
  expect(rowsWith('JSON_ARRAYAGG(a)')).not.toBe(rowsWith('2'));
  expect(rowsWith('JSON_ARRAYAGG(a) OVER ()')).toBe(rowsWith('2'));
});

describe('size', () => {
  const range = (length) => Array.from({ length }, (_, i) => i);
  const chain = (length, step) =>
    `WITH ${range(length).map((i) => `w${i + 1} AS (${step(i === 0 ? 't' : `w${i}`)})`)} SELECT * FROM w${length}`;
  const timed = (query, names, parents) => {
    const start = process.cpuUsage();
    const { lineage } = analyse(
      query,
      names.map((name) => ({ name, type: 'integer' })),
      parents,
      routines,
    );
    expect(process.cpuUsage(start).user / 1e6).toBeLessThan(3);
    return lineage;
  };

  test('200 CTEs that each double the expression', () => {
    const query = chain(200, (last) => `SELECT l.a + r.a AS a FROM ${last} l, ${last} r`);
    expect(timed(query, ['a'], PARENTS)).toMatchObject({ inputs: [['public.t', 'a']], isExact: true });
  });

  test('1,000 columns through 50 CTEs', () => {
    const names = range(1000).map((i) => `c${i}`);
    const wide = parent('public.t', Object.fromEntries(names.map((name) => [name, 0])));
    expect(
      timed(
        chain(50, (last) => `SELECT * FROM ${last}`),
        names,
        [wide],
      ).columns,
    ).toEqual(range(1000).map((i) => [i]));
  });

  test('subqueries nested as deeply as the parser allows', () => {
    const query = range(200).reduce((inner) => `SELECT (${inner}) AS a`, 'SELECT max(b) FROM t');
    expect(timed(query, ['a'], PARENTS).inputs).toEqual([['public.t', 'b']]);
  });
});
