import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { init } from '../../src/index.ts';
import { DAILY, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

/** Runs tests written one to a line, and gives what each came to. */
async function outcomes(box, tests) {
  const lines = Object.entries(tests).map(([name, body]) => `${name}: {${body.replace(/\n\s*/g, ' ')}}`);
  box.write({ 'tests/test_all.yaml': lines.join('\n') });
  return summarise(await box.tidemark.test());
}

const summarise = ({ tests }) =>
  Object.fromEntries(
    tests.map(({ name, status, problems: [problem] }) => [
      name,
      problem ? `${problem.file}:${problem.line}: ${problem.message}` : status,
    ]),
  );

/** Those whose names begin with `not_` must fail, and the rest pass. */
async function expectByName(box, tests) {
  const expected = Object.keys(tests).map((name) => [name, name.startsWith('not_') ? 'failed' : 'passed']);
  expect(await outcomes(box, tests)).toEqual(Object.fromEntries(expected));
}

test('values mean what was written, and are compared as the type of their column', async () => {
  const box = await sandbox({ sql: '' });
  box.model('m.copy', '', 'SELECT v, v::text AS shown FROM raw.t');
  const copy = (type, given, expected) =>
    `model: m.copy, inputs: {raw.t: {${type && `columns: {v: '${type}'},`} rows: [{v: ${given}}]}}, outputs: {partial: true, query: [{${expected}}]}`;
  await expectByName(box, {
    code: copy('', '007', "shown: '007'"),
    not_code: copy('text', '007', 'v: 7'),
    big: copy('', '9007199254740993', "shown: '9007199254740993'"),
    not_big: copy('bigint', '9007199254740993', 'v: 9007199254740992'),
    scale: copy('', '1.10', "v: 1.1, shown: '1.10'"),
    not_version: copy('text', '1.10', 'v: 1.1'),
    not_rounded: copy('numeric(5,2)', '1.23', 'v: 1.234'),
    norway: copy('', 'no', "shown: 'no'"),
    flag: copy('boolean', 'no', 'v: false'),
    instant: copy('', '2026-01-01T01:00:00.123456+01:00', 'v: 2026-01-01 00:00:00.123456'),
    interval: copy('interval', '1 day', 'v: 24 hours'),
    float: copy('double', '0.30000000000000004', 'v: 0.3'),
    not_float: copy('float8', '0.3000001', 'v: 0.3'),
    not_infinite: copy('float8', '.inf', 'v: .nan'),
    json: copy('json', '{b: 9007199254740993, a: [007, no, 1.10]}', `v: '{"a":["007","no",1.1],"b":9007199254740993}'`),
    not_json: copy('jsonb', '{a: 1}', "v: {a: '1'}"),
    array: copy('text[]', `[a, 'b,"c\\', null, 'NULL']`, `v: '{a,"b,\\"c\\\\",NULL,"NULL"}'`),
    matrix: copy('int[]', '[[1, 2], [3, 4]]', "v: '{{1,2},{3,4}}'"),
    point: copy('point', "'(1, 2)'", "v: '(1.0,2)'"),
    not_null: copy('text', "''", 'v: null'),
    quotes: copy('', `"it's; -- \\\\ \\n ü"`, `v: "it's; -- \\\\ \\n ü"`),
  });
});

test('types come from the test, the source, external models or the compiled parent, and last from the values', async () => {
  const box = await sandbox({
    sql: 'CREATE TABLE here (v smallint, other text)',
    files: {
      'external_models.yaml': `- {name: '"db"."raw"."declared"', columns: {v: 'DECIMAL(6, 2)'}}`,
      'seeds/s.csv': 'v\n1\n',
    },
  });
  box.model('m.seed', "kind SEED (path '../seeds/s.csv')");
  box.model('m.parent', '', 'SELECT v::real + v AS v FROM raw.declared');
  box.model('m.middle', '', 'SELECT * FROM m.parent');
  box.model('m.cast', '', 'SELECT x::varchar(3) AS v, y FROM raw.absent');
  const cases = [
    ['here', '', 'smallint'],
    ['here', 'columns: {V: text},', 'text'],
    ['raw.declared', '', 'numeric'],
    ['m.seed', '', 'bigint'],
    ['m.middle', '', 'double precision'],
    ['m.cast', '', 'character varying'],
    ['raw.absent', '', 'integer'],
  ];
  const tests = cases.map(([table, columns, type], i) => {
    box.model(`m.m${i}`, '', `SELECT pg_typeof(v)::text AS type FROM ${table}`);
    return [
      `t${i}`,
      `model: m.m${i}, inputs: {${table}: {${columns} rows: [{v: 1}]}}, outputs: {query: [{type: ${type}}]}`,
    ];
  });
  await expectByName(box, Object.fromEntries(tests));
});

test('every form of input and output, with variables, CTEs and row order', async () => {
  const box = await sandbox({
    config: 'variables: {least: 0}',
    files: {
      'tests/rows.csv': '\ufeffid;day;amount\r\n1;2026-01-01;5\r\n2;2026-01-02;\r\n',
      'tests/rows.yaml': 'rows: [{id: 1, day: 2026-01-01, amount: 5}]',
    },
  });
  const kept = `SELECT raw.events.id, day, amount FROM raw.events WHERE ${IN_BATCH} AND amount > @least`;
  box.model(
    'm.a',
    DAILY,
    `WITH kept AS (${kept}), ids (n) AS (SELECT id FROM kept ORDER BY id DESC)\n(SELECT * FROM kept)`,
  );
  await box.sql('ALTER TABLE raw.events ADD PRIMARY KEY (id)');
  box.model('m.keyed', '', 'SELECT id, kind FROM raw.events GROUP BY id');
  box.model('m.sorted', '', 'SELECT id FROM raw.events ORDER BY id');
  box.model('m.stage', 'columns (stage text, n numeric(3, 1))', 'SELECT @runtime_stage AS stage, 1.26 AS n');
  box.model(
    'm.scratch',
    'kind FULL',
    `CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2'; DELETE FROM raw.events;
     CREATE TEMP TABLE s AS SELECT id FROM raw.events; INSERT INTO s VALUES (10); SELECT twice(id) AS n FROM s`,
  );
  const a = (input, outputs = 'query: [{id: 1, day: 2026-01-01, amount: 5}]', vars = '') =>
    `model: M.A, schema: x, gateway: main, vars: {start: 2026-01-01, end: 2026-01-02, ${vars}}, inputs: {raw.events: ${input}}, outputs: {${outputs}}`;
  const two =
    '[{id: 1, day: 2026-01-01, amount: 5}, {id: 2, day: 2026-01-02, amount: 9}, {id: 3, day: 2026-01-03, amount: 9}]';
  const sorted = (rows) => `model: m.sorted, inputs: {raw.events: [{id: 2}, {id: 1}]}, outputs: {query: ${rows}}`;
  await expectByName(box, {
    csv_file: a("{path: tests/rows.csv, format: csv, csv_settings: {sep: ';'}}"),
    csv_inline: a('{format: csv, rows: "id, day, amount\\n1, 2026-01-01, 5\\n"}'),
    csv_exported: a('{format: csv, rows: "id;day;amount;\\n  \\n1;2026-01-01;5;\\n"}'),
    yaml_file: a('{path: rows.yaml}'),
    queries: a(
      `{query: "SELECT 1 AS id, '2026-01-01' AS day, 5 AS amount;"}`,
      'query: {partial: true, query: SELECT 5.0 AS amount}',
    ),
    empty: a('[]', 'query: []'),
    variable: a(two, 'partial: true, query: [{id: 2}]', 'LEAST: 5.5'),
    any_order: a(two, 'partial: true, query: [{id: 2}, {id: 1}]'),
    not_repeated: a(two, 'partial: true, query: [{id: 2}, {id: 1}, {id: 1}]'),
    not_omitted: a(two, 'query: [{id: 1}, {id: 2}]'),
    not_empty: a(two, 'partial: true, query: []'),
    ctes: a(two, 'ctes: {Kept: {partial: true, rows: [{id: 2}, {id: 1}]}, ids: [{n: 2}, {n: 1}]}'),
    not_cte_order: a(two, 'ctes: {ids: [{n: 1}, {n: 2}]}'),
    order: sorted('[{id: 1}, {id: 2}]'),
    not_order: sorted('[{id: 2}, {id: 1}]'),
    keyed: 'model: m.keyed, inputs: {raw.events: [{id: 1}]}, outputs: {query: [{id: 1}]}',
    stage: 'model: m.stage, outputs: {query: [{stage: testing, n: 1.3}]}',
    scratch: 'model: m.scratch, inputs: {raw.events: [{id: 1}]}, outputs: {query: [{n: 2}, {n: 20}]}',
    scratch_given: 'model: m.scratch, inputs: {s: [{id: 4}]}, outputs: {query: [{n: 8}]}',
  });
  expect(await box.count('raw.events')).toBe(93);
  expect(await box.count("pg_proc WHERE proname = 'twice'")).toBe(0);
});

test("execution_time stops every clock, in the model's zone", async () => {
  const box = await sandbox({ sql: '' });
  box.model(
    'm.clock',
    "kind FULL, time_zone 'Asia/Tokyo'",
    `SELECT 'é now()' AS word, current_date, now(), pg_catalog.clock_timestamp(), current_timestamp(0), localtimestamp,
       localtime, current_time, 'yesterday'::date AS before, timestamp 'now' AS typed, age(date '2020-03-01'),
       extract(year FROM current_date) AS year, @execution_ds AS macro, s.*
     FROM statement_timestamp() AS s GROUP BY current_date, s`,
  );
  const at = '2020-03-01 20:00:00.25Z';
  await expectByName(box, {
    frozen: `model: m.clock, vars: {execution_time: ${at}}, outputs: {query: [{word: é now(), current_date: 2020-03-02,
      now: ${at}, clock_timestamp: ${at}, current_timestamp: 2020-03-01 20:00:00Z, localtimestamp: 2020-03-02 05:00:00.25,
      localtime: 05:00:00.25, current_time: 05:00:00.25+09, before: 2020-03-01, typed: 2020-03-02 05:00:00.25, age: 1 day,
      year: 2020, macro: 2020-03-02, s: ${at}}]}`,
  });
});

test('a faulty test names its line, and no test reads or changes what is real', async () => {
  const box = await sandbox({
    sql: `${EVENTS}; CREATE SEQUENCE raw.ids; CREATE FUNCTION raw.total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM raw.events'`,
    files: {
      'tests/test_broken.yaml': 'a: 1\n b: 2',
      'tests/test_value.yaml':
        'value:\n  model: m.a\n  inputs:\n    raw.events:\n    - id: 1\n    - day: 2026-01-01\n      id: x\n  outputs: {query: []}',
    },
  });
  box.model('m.a', '', 'SELECT 1 / id AS n, day FROM raw.events');
  box.model('m.hidden', '', 'SELECT raw.total()');
  box.model('m.next', '', "SELECT nextval('raw.ids')");
  const a = (input, outputs = 'query: []') => `model: m.a, inputs: {raw.events: ${input}}, outputs: {${outputs}}`;
  const cases = [
    ['model: m.a, outputs: {query: []}', 'm.a reads raw.events, for which this test has no input'],
    ['model: m.hidden, outputs: {query: []}', 'a function in this test reads the real table raw.events'],
    [
      'model: m.next, outputs: {query: []}',
      'cannot execute nextval() in a read-only transaction (models/m.next.sql:2)',
    ],
    [a('{query: SELECT * FROM raw.events}'), 'this query names the table events'],
    [a('{query: SELECT 1; COMMIT}'), 'query must be one SELECT'],
    [a('{rows: [], columns: {id: "int); COMMIT; --"}}'), 'int); COMMIT; -- is not a type'],
    ['model: m.b, outputs: {query: []}', 'there is no model m.b'],
    ['model: m.a, output: {}', 't7 has no key output'],
    [a('[{idd: 1}]'), 'raw.events has no column idd'],
    [a('[{id: 0}]'), 'division by zero (models/m.a.sql:2)'],
    [a('[{amount: 1.234}]'), '1.234 in column amount would be rounded'],
    [a('[{day: 01/02/2026}]'), '01/02/2026 in column day is ambiguous'],
    [a('[{id: 1}]', 'query: [{n: one}]'), 'invalid input syntax for type integer: "one"'],
    [a('[]', 'query: [{m: 1}]'), 'the query has no column m'],
    [a('[]', 'ctes: {c: []}'), 'the model has no CTE c'],
    [`${a('[]')}, vars: {start: soon}`, 'soon is not a time'],
    [`${a('[]')}, gateway: other`, ''],
  ];
  expect(await outcomes(box, Object.fromEntries(cases.map(([body], i) => [`t${i}`, body])))).toEqual({
    ...Object.fromEntries(
      cases.map(([, message], i) => [`t${i}`, expect.stringContaining(`tests/test_all.yaml:${i + 1}: ${message}`)]),
    ),
    'tests/test_broken.yaml': expect.stringContaining('tests/test_broken.yaml:1: invalid YAML'),
    value: 'tests/test_value.yaml:7: invalid input syntax for type integer: "x"',
  });
  expect(await box.value('SELECT is_called FROM raw.ids')).toBe('f');
});

test('the command selects and reports, and a failure stops a plan that has changes', async () => {
  const box = await sandbox({ config: 'linter: {warn_rules: [nomissingunittest]}' });
  box.model('m.a', '', 'SELECT id, kind FROM raw.events');
  box.model('m.b', '', 'SELECT 1 AS n');
  const a = (kind) =>
    `model: m.a, inputs: {raw.events: [{id: 1, kind: a}]}, outputs: {query: [{id: 1, kind: ${kind}}]}`;
  await outcomes(box, { good: a('a'), bad: a("'<b> '") });

  const failed = await box.cli('test', '--junit', 'out/junit.xml');
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(
    /test_all.yaml:2: .*\n +id +kind\n +expected +1 +"<b> "\n +but got +a\n\n1 test passed, 1 failed/,
  );
  const junit = readFileSync(join(box.root, 'out/junit.xml'), 'utf8');
  expect(junit).toMatch(/tests="2" failures="1" errors="0"[^]*<failure message=[^]*&#60;b&#62;/);
  expect(await box.cli('test', '-v', '-k', 'all*goo')).toMatchObject({
    code: 0,
    stdout: 'ok    tests/test_all.yaml::good\n1 test passed.\n',
  });
  expect(await box.json('test', 'tests/test_all.yaml::good', 'good')).toMatchObject({ passed: 1, failed: 0 });
  await expect(box.tidemark.test({ tests: ['tests/test_none.yaml'] })).rejects.toThrow('There is no test');
  await expect(box.tidemark.test({ patterns: ['none'] })).rejects.toThrow('No test matches');
  const { findings } = await box.tidemark.lint();
  expect(findings.filter(({ rule }) => rule === 'no_missing_unit_test')).toMatchObject([{ model: 'm.b' }]);

  expect(await box.cli('plan', '--explain')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/but got[^]*--skip-tests/),
  });
  await expect(box.plan()).rejects.toMatchObject({ name: 'TestsFailed', report: { failed: 1 } });
  expect((await box.plan('prod', { selectModels: ['m.b'] })).changes).toHaveLength(1);
  expect((await box.json('plan', '--explain', '--skip-tests')).changes).toHaveLength(2);
  expect(await box.count("pg_namespace WHERE nspname ~ '^(tidemark|m$|pg_temp)'")).toBe(0);
  await box.deploy('prod', { skipTests: true });
  expect((await box.plan()).isEmpty).toBe(true);
});

test("init's test passes, and so does one that create_test writes, once the source is gone", async () => {
  const box = await sandbox({
    sql: `CREATE TABLE t AS SELECT * FROM (VALUES
      (9007199254740993, '007', 1.10, true, '{"a": 1}'::jsonb, ARRAY['x y'], date '2026-01-01'),
      (2, E'null\\n', NULL, false, 'null', '{}', NULL), (3, '', 0, NULL, '5', NULL, 'infinity')) AS t (id, "Code", n, b, j, a, d)`,
  });
  rmSync(join(box.root, 'config.yaml'));
  init(box.root);
  box.configure();
  box.model('m.a', '', 'WITH c AS (SELECT * FROM t) SELECT *, j IS NULL AS e, jsonb_typeof(j) FROM c');
  const command = [
    'create_test',
    'm.a',
    '-q',
    't',
    'SELECT * FROM t',
    '--include-ctes',
    '--var',
    'start',
    '2026-01-01',
  ];
  expect(await box.json(...command)).toEqual({ file: 'tests/test_a.yaml' });
  expect(readFileSync(join(box.root, 'tests/test_a.yaml'), 'utf8')).toMatch(
    /ctes:[^]*query:\n +- id: 9007199254740993\n +Code: "007"\n +n: 1.10\n[^]*jsonb_typeof: "null"[^]*jsonb_typeof: number/,
  );
  await expect(box.tidemark.createTest('m.a')).rejects.toThrow('exists already');
  await expect(box.tidemark.createTest('m.a', { overwrite: true })).rejects.toThrow('has no input');
  await box.sql('DROP TABLE t');
  expect(summarise(await box.tidemark.test())).toEqual({ test_a: 'passed', test_sums_each_day_of_the_batch: 'passed' });
});
