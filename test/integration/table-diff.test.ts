import fc from 'fast-check';
import { eventually } from '../support/folder.ts';
import { plainDiff, randomTables, refill } from '../support/plain-diff.ts';
import { sandbox } from '../support/sandbox.ts';

/** `diff` compares the results of two queries, as tables s and t. */
async function tables() {
  const box = await sandbox({ sql: '' });
  const diff = async (source, target, options = {}) => {
    await box.sql(`DROP TABLE IF EXISTS s, t; CREATE TABLE s AS ${source}; CREATE TABLE t AS ${target}`);
    return (await box.tidemark.tableDiff('public.s', 't', options)).diffs[0];
  };
  return { box, diff };
}

const values = (rows, columns = 'id, v') => `SELECT * FROM (VALUES ${rows}) AS listed (${columns})`;
const BY_ID = { on: ['id'], showSample: true, stats: true };

test('Q5: duplicate keys, NULL keys, NULL against empty text, an empty side, json, arrays and NaN', async () => {
  const { box, diff } = await tables();
  const source = values(`(1, 'a'), (1, 'b'), (1, 'b'), (NULL, 'n'), (2, NULL), (3, 'x')`);
  const found = await diff(source, values(`(1, 'b'), (1, 'c'), (NULL, 'n'), (2, ''), (4, 'y')`), BY_ID);
  expect(found.rows).toEqual({
    ...{ source: 6, target: 5, matching: 2, different: 2 },
    ...{ onlyInSource: 2, onlyInTarget: 1, duplicateKeys: 1 },
  });
  expect(found.samples).toContainEqual({
    status: 'different',
    source: ['2', null],
    target: ['2', ''],
    differing: ['v'],
  });
  expect(found.stats[1]).toEqual({
    name: 'v',
    source: { rows: 6, nulls: 1, distinct: 4, min: 'a', max: 'x' },
    target: { rows: 5, nulls: 0, distinct: 5, min: '', max: 'y' },
    difference: { rows: -1, nulls: -1, distinct: 1, min: true, max: true },
  });
  const { stdout } = await box.cli('table_diff', 's:t', '-o', 'id', '--show-sample', '--stats');
  expect(stdout).toContain('NULL → ""');
  expect(stdout).toContain('1 duplicate key');
  expect(stdout).toContain('6 → 5 (-1)');

  for (const options of [BY_ID, { showSample: true }]) {
    expect((await diff(source, `${source} LIMIT 0`, options)).rows).toMatchObject({ target: 0, onlyInSource: 6 });
    expect(await diff(`${source} LIMIT 0`, `${source} LIMIT 0`, options)).toMatchObject({ equal: true });
  }
  // Joined on this key, they would make 400 million pairs.
  const many = (from) => `SELECT 1 AS id, v FROM generate_series(${from}, ${from} + 19999) AS v`;
  expect((await diff(many(1), many(2), { on: ['id'] })).rows).toMatchObject({ matching: 19_999, different: 1 });

  await box.sql(`CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE TYPE pair AS (a int, b json);
    CREATE DOMAIN price AS numeric; CREATE DOMAIN cost AS price;
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`);
  // A type, a value, the same value perhaps in another spelling, and a different one.
  const types = [
    ['json', '{"a": 1, "b": 2}', '{"b":2,"a":1}', '{"a": "\\u0000"}'],
    ['jsonb', 'null', 'null', '{}'],
    ['json[]', '{1}', '{1}', '{2}'],
    ['int[]', '{1,NULL}', '{1,NULL}', '{NULL,1}'],
    ['float8', 'NaN', 'NaN', 'Infinity'],
    ['float8', '1.7e308', '1.7e308', '-1.7e308'],
    ['float8', '0', '-0', '5e-324'],
    ['real', 'Infinity', 'Infinity', '-Infinity'],
    ['numeric', 'NaN', 'NaN', '0'],
    ['cost', '1.0', '1.00', '-1.0'],
    ['bigint', '9007199254740993', '9007199254740993', '9007199254740992'],
    ['timestamptz', '2026-01-01 01:00+01', '2026-01-01 00:00Z', '2026-01-01 00:00:00.000001Z'],
    ['date', 'infinity', 'infinity', '2026-01-01'],
    ['text COLLATE caseless', 'a', 'a', 'A'],
    ['interval', '1 mon', '1 mon', '30 days'],
    ['box', '(0,0),(1,1)', '(0,0),(1,1)', '(1,1),(2,2)'],
    ['point', '(1,2)', '(1,2)', '(2,1)'],
    ['mood', 'ok', 'ok', 'sad'],
    ['pair', '(,)', '(,)', '(1,)'],
    ['bytea', '\\x00', '\\x00', '\\x0000'],
    ['boolean', 't', 'yes', 'f'],
    ['money', '1', '1.00', '2'],
    ['tsvector', 'a b', 'b a', 'a'],
    ['int4range', '[1,2]', '[1,3)', 'empty'],
    ['bit(2)', '01', '01', '10'],
    ['time', '12:00', '12:00:00', '12:01'],
  ];
  const rowOf = (at) => `SELECT 1 AS id, ${types.map((type, i) => `'${type[at]}'::${type[0]} AS c${i}`)}`;
  for (const options of [BY_ID, { decimals: 3 }, {}, { on: types.map((_, i) => `c${i}`) }])
    expect(await diff(rowOf(1), rowOf(2), options)).toMatchObject({ equal: true, rows: { matching: 1 } });
  expect((await diff(rowOf(1), rowOf(3), BY_ID)).samples[0].differing).toEqual(types.map((_, i) => `c${i}`));
  expect((await diff(rowOf(1), rowOf(3), { showSample: true })).samples).toHaveLength(2);
});

test('Q6: one changed value in 100,000 rows is a difference, and only noise is forgiven', async () => {
  const { box, diff } = await tables();
  const rows = (value) =>
    `SELECT id, CASE id WHEN 777 THEN ${value} ELSE 1 END AS v FROM generate_series(1, 100000) id`;
  await diff(rows('1.0001'), rows('1.0002'), { where: 'false' });
  const shown = await box.cli('table_diff', 's:t', '--on', 'id', '--show-sample', '--exit-code');
  expect(shown).toMatchObject({ code: 1, stderr: '', stdout: expect.stringContaining('1.0001 → 1.0002') });
  expect(shown.stdout).toContain('99,999 rows matching (99.99%), 1 different');
  expect(shown.stdout).not.toContain('100%');
  expect(await box.cli('table_diff', 's:t', '-o', 'id', '-d', '3', '--exit-code')).toMatchObject({ code: 0 });

  const isEqual = async (a, b, options) =>
    (await diff(`SELECT 1 AS id, ${a} AS v`, `SELECT 1 AS id, ${b} AS v`, options)).equal;
  for (const options of [{ on: ['id'] }, {}]) {
    for (const type of ['numeric', 'float8', 'real'])
      expect(await isEqual(`1.0001::${type}`, `1.0002::${type}`, options)).toBe(false);
    expect(await isEqual('0.1::float8 + 0.2', '0.3::float8', options)).toBe(true);
    expect(await isEqual('1.0000000000004999::float8', '1.0000000000005001::float8', options)).toBe(true);
    expect(await isEqual('1e-20::float8', '2e-20::float8', options)).toBe(false);
    expect(await isEqual('1000000000.01::float8', '1000000000.02::float8', options)).toBe(false);
    expect(await isEqual('0.30000000000000004', '0.3', options)).toBe(false);
    expect(await isEqual('1.0001::float8', '1.0002::float8', { ...options, decimals: 3 })).toBe(true);
  }
  const noisy = await diff(values('(1, 0.1::float8), (1, 0.3)'), values('(1, 0.1::float8 + 0.2)'));
  expect(noisy.rows).toMatchObject({ matching: 1, different: 0, onlyInSource: 1, onlyInTarget: 0 });
});

test('large tables in the order of their key are compared window by window, with the same counts', async () => {
  const { box } = await tables();
  const fill = (table, query) =>
    box.sql(
      `DROP TABLE IF EXISTS ${table}; CREATE TABLE ${table} WITH (fillfactor = 10) AS ${query}; ANALYZE ${table}`,
    );
  const ids = (from, to) => `SELECT id, id AS v FROM generate_series(${from}, ${to}) AS id`;
  const rows = async (where) => (await box.tidemark.tableDiff('s', 't', { on: ['id'], where })).diffs[0].rows;
  // No row passes this in a query of a whole table.
  const inWindow = `nullif(current_query() ~ 'ct[i]d >=', false) IS NOT NULL`;
  const counts = { source: 40_000, target: 40_500, onlyInSource: 7_000, onlyInTarget: 7_500, duplicateKeys: 0 };

  await fill('s', ids(1, 40_000));
  await fill('t', `SELECT id, v + (id % 1000 = 0)::int AS v FROM (${ids(7001, 47_500)}) AS ids`);
  expect(await rows(inWindow)).toEqual({ ...counts, matching: 32_967, different: 33 });

  // A row far from its place, and then a copy of one.
  await fill('t', `${ids(7001, 19_999)} UNION ALL ${ids(20_001, 47_500)} UNION ALL SELECT 20000, 0`);
  expect(await rows()).toEqual({ ...counts, matching: 32_999, different: 1 });
  await fill('t', `${ids(7001, 47_499)} UNION ALL SELECT 20000, 0`);
  expect(await rows()).toEqual({ ...counts, matching: 33_000, different: 0, duplicateKeys: 1 });
});

test('schemas, options and bad input', async () => {
  const { box, diff } = await tables();
  const source = values(`(1, 1, 'x', 5, 0), (2, 2, '<b>|@you', 5, 0), (3, 3, 'z', 5, 0)`, 'id, n, "A b", at, gone');
  const target = values(`(1, 'x', 1.0, 6, 0), (2, 'y', 2.5, 6, 0), (3, 'w', 3, 6, 0)`, 'id, "A b", n, at, fresh');
  const found = await diff(source, target, { on: ['ID'], skipColumns: ['at'], showSample: true, limit: 1 });
  expect(found).toMatchObject({
    schema: {
      added: [{ name: 'fresh', type: 'integer' }],
      removed: [{ name: 'gone', type: 'integer' }],
      retyped: [{ name: 'n', source: 'integer', target: 'numeric' }],
      reordered: ['n', 'A b'],
    },
    rows: { matching: 1, different: 2 },
    columns: [0, 1, 2].map((mismatches) => ({ mismatches })),
    samples: [{ differing: ['n', 'A b'] }],
  });
  const flags = ['table_diff', 's:t', '-o', 'id', '-s', 'at, gone', '-s', 'fresh'];
  const [filtered] = (await box.json(...flags, '--where', 'id = 1 -- one')).diffs;
  expect(filtered).toMatchObject({
    equal: false,
    rows: { source: 1, matching: 1 },
    schema: { added: [], removed: [] },
  });
  const markdown = await box.cli(...flags, '--format', 'markdown', '--show-sample');
  expect(markdown.stdout).toContain('| 2 | **2 → 2.5** | **&#60;b&#62;\\|@&#8203;you → y** |');

  const refusal = (...args) => expect(box.tidemark.tableDiff(...args)).rejects;
  await refusal('s', 't', { on: ['idd'] }).toThrow('Neither side has a column idd. Did you mean id?');
  await refusal('s', 't', { where: 'true); COMMIT; DROP TABLE s; SELECT (1' }).toThrow('--where cannot be used');
  await box.sql('CREATE SEQUENCE counter');
  await refusal('s', 't', { where: "nextval('counter') > 0" }).toThrow('read-only');
  await refusal('s', 'public.u').toThrow('There is no table or view public.u.');
  await refusal('prod', 'dev').toThrow('There is no environment, plan or table prod.');
  await refusal('s', 'erp|t').toThrow('There is no connection erp.');
  await refusal('s', 't', { limit: 1.5 }).toThrow('limit must be a whole number');
  expect(await box.cli('table_diff', 's')).toMatchObject({ code: 1, stderr: expect.stringContaining('SOURCE:TARGET') });
  expect(await box.value("SELECT to_regnamespace('tidemark')")).toBeNull();

  expect(await diff(source, target, { on: ['gone'] })).toMatchObject({
    ...{ equal: false, rows: null, schema: { removed: [{ name: 'gone' }] } },
    reason: expect.stringContaining('gone is not on both sides'),
  });
  expect((await diff('SELECT 1 AS id', 'SELECT current_date AS id', BY_ID)).reason).toContain('integer in the source');
  expect((await diff('SELECT 1 AS id', 'SELECT 1 AS "ID"')).reason).toContain('no columns in common');
  expect((await diff('SELECT 1 AS id', 'SELECT 1 AS "ID"', { ignoreCase: true })).equal).toBe(true);
  const wide = (last) => `SELECT 1 AS id, ${Array.from({ length: 700 }, (_, i) => `${i} AS c${i}`)}, ${last} AS v`;
  expect((await diff(wide(1), wide(2), BY_ID)).samples[0].differing).toEqual(['v']);
});

test('a table that is reloaded while the diff waits for it does not look empty', async () => {
  const { box, diff } = await tables();
  await diff('SELECT 1 AS id', 'SELECT 1 AS id');
  const loader = await box.session();
  await loader.sql('BEGIN; TRUNCATE t; INSERT INTO t VALUES (1)');
  const report = box.tidemark.tableDiff('s', 't');
  await eventually(() => box.count("pg_locks WHERE NOT granted AND relation = 't'::regclass"));
  await loader.sql('COMMIT');
  expect((await report).equal).toBe(true);
});

test('the counts are those of a plain diff in memory', async () => {
  const box = await sandbox({ sql: 'CREATE TABLE s (k1 int, k2 text, a int, b text); CREATE TABLE t (LIKE s)' });
  await fc.assert(
    fc.asyncProperty(randomTables, async ([[source, target], keyCount]) => {
      await box.sql(`${refill('s', source)}; ${refill('t', target)}`);
      const options = { on: ['k1', 'k2'].slice(0, keyCount), showSample: true };
      const [{ rows, samples, columns }] = (await box.tidemark.tableDiff('s', 't', options)).diffs;
      expect(rows).toEqual(plainDiff(source, target, keyCount));
      expect(samples).toHaveLength(rows.different + rows.onlyInSource + rows.onlyInTarget);
      for (const { name, mismatches } of columns)
        expect(samples.filter(({ differing }) => differing.includes(name))).toHaveLength(mismatches);
    }),
    { seed: 6, numRuns: 150 },
  );
});
