import fc from 'fast-check';
import { ProjectError } from '../../src/errors.ts';
import { loadProject } from '../../src/project/load.ts';
import { Folder } from '../support/folder.ts';

async function load(files, folder = new Folder({ 'config.yaml': '' })) {
  folder.write(files);
  const { definitions, externalModels } = await loadProject({ project: folder.root });
  return { externalModels, ...Object.fromEntries([...definitions.values()].map((model) => [model.name, model])) };
}

const model = (header, query = 'SELECT 1 AS id') => ({ 'models/m.sql': `MODEL (name s.m, ${header});\n${query}` });
const read = async (header, query?) => (await load(model(header, query)))['s.m'];

const FULL_HEADER = `-- Orders by day.
model (
  NAME dw.Shop.Orders, /* in any case */
  kind incremental_by_time_range (time_column (day, '%Y%m%d'), batch_size 7, lookback 0),
  dialect postgres,
  start 2026-01-01,
  end '2026-03-31',
  cron '0 6 * * *',
  cron_tz 'Europe/Berlin',
  interval_unit 'hour',
  owner "Data Team",
  tags [a, 'b c'],
  grain (id, "Day"),
  indexes (id, (id, day)),
  columns (id bigint, day numeric(8, 0)),
  column_descriptions (id = 'It''s the key; (really)'),
  grants ('select' = ['Reader', analyst]),
  session_properties (work_mem = '1GB'),
  stamp 'v2',
  optimize_query false,
  audits (not_null(columns := (id, day)), unique_values(columns = id, blocking := false)),
);
CREATE TEMP TABLE scratch AS SELECT 1 AS id;
SELECT id, day FROM raw.events JOIN scratch USING (id) WHERE day >= @start_ds AND note <> ';';
ANALYZE @this_model;
`;

describe('headers', () => {
  test('every key is read', async () => {
    const orders = (await load({ 'models/a/b.sql': FULL_HEADER }))['shop.orders'];
    expect(orders).toMatchObject({
      kind: { name: 'INCREMENTAL_BY_TIME_RANGE', timeColumn: 'day', timeFormat: '%Y%m%d', batchSize: 7 },
      schedule: { cron: '0 6 * * *', cronZone: 'Europe/Berlin', unit: 'hour', end: Date.parse('2026-04-01') },
      declaredColumns: [
        { name: 'id', type: 'bigint' },
        { name: 'day', type: 'numeric(8, 0)' },
      ],
      settings: [['work_mem', '1GB']],
      stamp: 'v2',
      sources: [{ name: 'raw.events', line: 24 }],
      preStatements: [{ line: 23 }],
      postStatements: [{ line: 25 }],
      metadata: {
        description: 'Orders by day.',
        owner: 'Data Team',
        tags: ['a', 'b c'],
        grains: [['id', 'Day']],
        indexes: [['id'], ['id', 'day']],
        columnDescriptions: [['id', "It's the key; (really)"]],
        grants: [{ role: 'Reader' }, { role: 'analyst' }],
      },
      checks: [
        { label: 'not_null(id)', blocking: true },
        { label: 'not_null(day)', blocking: true },
        { label: 'unique_values(id)', blocking: false },
      ],
    });
  });

  test('a byte-order mark and CRLF change nothing', async () => {
    const saved = `\ufeff${FULL_HEADER.replaceAll('\n', '\r\n')}`;
    expect(await load({ 'models/m.sql': saved })).toEqual(await load({ 'models/m.sql': FULL_HEADER }));
  });

  test('defaults apply unless the header says otherwise', async () => {
    const models = await load({
      'config.yaml': `model_defaults: { kind: FULL, cron: '@hourly', start: 2026-01-01, audits: ['not_null(columns := id)'] }\nmodel_naming: { infer_names: True }\nignore_patterns: ['draft*']`,
      'models/Shop/orders.sql': 'MODEL (); SELECT 1 AS id',
      'models/off.sql': 'MODEL (name s.off, enabled false); SELECT nonsense nonsense nonsense',
      'models/draft.sql': 'nonsense',
      ...model('kind VIEW, cron @daily'),
    });
    expect(Object.keys(models).sort()).toEqual(['externalModels', 's.m', 'shop.orders']);
    expect(models['shop.orders']).toMatchObject({ kind: { name: 'FULL' }, schedule: { unit: 'hour' } });
    expect(models['s.m']).toMatchObject({ kind: { name: 'VIEW' }, schedule: { unit: 'day', start: '2026-01-01' } });
    expect(models['s.m'].checks).toMatchObject([{ label: 'not_null(id)' }]);
  });

  test('a value may be spelled like a key', async () => {
    const { metadata, parents } = await read('owner owner, grain start, references (kind), depends_on raw.start');
    expect({ metadata, parents }).toMatchObject({ metadata: { owner: 'owner', grains: [['start']] }, parents: [] });
  });

  test.each([
    ['owner bob kind FULL', /a comma is missing before kind$/],
    ['partitioned_by day\n kind FULL', /:1: a comma is missing before kind$/],
    ['references (a) audits (not_null(columns := id))', /a comma is missing before audits$/],
    ['kind INCREMENTAL_BY_TIME_RANGE (time_column id, batch_concurrency 1 batch_size 2)', /before batch_size$/],
    ["owner bob crn '@hourly'", /owner: expected one value. Is a comma missing/],
    ["kind SEED (path 'm.sql', csv_settings ';')", /csv_settings: expected \(key = value/],
    ['knd FULL', /no key knd\n {2}Did you mean kind\?/],
    ['kind FULL, kind VIEW', /kind is given twice/],
    ['kind FUL', /Did you mean FULL\?/],
    ['kind MANAGED', /kind MANAGED is not supported\n {2}Use one of/],
    ['kind INCREMENTAL_BY_TIME_RANGE', /needs time_column/],
    ["kind SEED (path 'x.csv')", /there is no file models\/x.csv/],
    ['dialect duckdb', /only postgres is supported/],
    ['signals (ready())', /signals: not supported. Start/],
    ['owner @who, blueprints ((who := a), (who := b))', /also defined.*\n {2}Put a variable of the blueprints/],
    ['blueprints ((who a))', /expected name := value, found who a/],
    ["cron '* * * * *'", /no more often than every 5 minutes/],
    ["cron '0 6 * *'", /needs five fields/],
    ["cron '0 6 * * * 0'", /needs five fields/],
    ["cron 'H 6 * * *'", /no fixed time/],
    ["cron_tz 'Mars/Olympus'", /expected a time zone/],
    ["time_zone 'Mars/Olympus'", /expected a time zone/],
    ["time_zone 'EST'", /expected a time zone/],
    ["time_zone '+05:30'", /expected a time zone/],
    ["time_zone 'Asia/Tokyo', session_properties (TimeZone = 'UTC')", /Remove timezone from session_properties/],
    ["cron '@hourly', interval_unit week", /longer than the period/],
    ["start '03/04/2026'", /start: expected a time. Write 2026-03-01/],
    ['start 2026-02-30', /start: expected a time/],
    ['start 2026-03-01, end 2026-02-01', /ends before it starts/],
    ['interval_unit month', /longer than the period/],
    ['owner ‘bob’', /‘ is a typographic quote/],
    ['kind\u00a0FULL', /non-breaking or invisible space \(U\+00A0\)/],
    ['audits (not_nul(columns := id))', /Did you mean not_null\?/],
    ['audits (not_null(column := id))', /Did you mean columns\?/],
    ['audits (accepted_range(column := id))', /give min_v, max_v or both/],
  ])('%j is refused', (header, message) => expect(read(header)).rejects.toThrow(message));
});

test.each([
  ['', /:1: this model has no query/],
  ['SELECT 1;\nSELECT 2', /:3: a model has only one query/],
  ["SELECT 'é',\n\nFROM t", /:4: syntax error at or near "FROM"/],
  ["SELECT 1,\n'open", /:3: the quote ' is never closed/],
  ['SELECT 1 AS id\u200b', /:2: .*invisible space \(U\+200B\)/],
  ['SELECT 1\n\0 + 1', /:3: this line holds a NUL/],
  ["SELECT *\nFROM {{ ref('a') }}", /:3: Jinja is not supported/],
  ['JINJA_QUERY_BEGIN; SELECT 1; JINJA_END;', /:2: Jinja is not supported/],
  ['SELECT @start_ds', /:2: @start_ds has no meaning in a FULL model/],
  ['SELECT * FROM s.m', /:2: s.m reads itself/],
  ['SELECT 1;\nCOMMIT', /:3: this statement cannot run inside the transaction/],
])('the body %j is refused', (query, message) => expect(read('kind FULL', query)).rejects.toThrow(message));

describe('audits', () => {
  const AUDITS = `AUDIT (name below, defaults (cap = 500));\nSELECT * FROM @this_model WHERE @column > @cap;
AUDIT (name soft, blocking false); SELECT 1;
AUDIT (name off, skip true); SELECT 1`;

  test('a file holds several, with defaults, and a model may define its own', async () => {
    const calls = 'audits (below(column := id), BELOW(column := id + 1, cap := 9), soft, off, own)';
    const files = { 'audits/a.sql': AUDITS, ...model(calls, 'SELECT 1 AS id; AUDIT (name own); SELECT 2') };
    const { checks } = (await load(files))['s.m'];
    expect(checks.map(({ blocking, test }) => [blocking, test.query.text.replace(/.*WHERE /, '')])).toEqual([
      [true, 'id > 500'],
      [true, '(id + 1) > 9'],
      [false, 'SELECT 1'],
      [true, 'SELECT 2'],
    ]);
  });

  test.each([
    [AUDITS, 'below', /a.sql:2: unknown macro @column\n {2}Pass it to the audit/],
    [AUDITS, 'below(column := id, capp := 9)', /m.sql:1: audit below has no argument capp\n {2}Did you mean cap\?/],
    ['AUDIT (name a);', '', /a.sql:1: this audit has no query/],
    ['AUDIT (name a); SELECT 1;\nSELECT 2', '', /a.sql:2: this statement belongs to no audit/],
    ['AUDIT (name a blocking false); SELECT 1', '', /a comma is missing before blocking$/],
    ['AUDIT (name a, standalone true); SELECT 1', 'a', /audit a is standalone/],
    ['AUDIT (name a); DELETE FROM t', 'a', /an audit is a query/],
  ])('%j used as %j is refused', (audit, call, message) =>
    expect(load({ 'audits/a.sql': audit, ...model(`audits (${call})`) })).rejects.toThrow(message),
  );

  test('an argument that is an expression keeps its meaning', async () => {
    const files = { 'audits/a.sql': 'AUDIT (name a); SELECT * FROM @this_model WHERE @x * 2 > 1-@y' };
    const { checks } = (await load({ ...files, ...model('audits (a(x := id + 1, y := -5))') }))['s.m'];
    expect(checks[0].test.query.text).toMatch(/WHERE \(id \+ 1\) \* 2 > 1-\(-5\)$/);
  });
});

test('external models are read as SQLMesh writes them, and hand-written ones win', async () => {
  const { externalModels } = await load({
    'external_models.yaml': `- name: '"dw"."raw"."a"'\n  columns: { id: INT }\n- name: raw.b\n  start: 1 week ago\n- name: raw.c\n  gateway: other`,
    'external_models/mine.yaml': '- name: RAW.B\n  description: Mine',
  });
  expect(externalModels).toMatchObject([
    { name: 'raw.a', columns: [{ name: 'id', type: 'INT' }] },
    { name: 'raw.b', description: 'Mine', file: 'external_models/mine.yaml' },
  ]);
});

test('one pass finds the problems of every file', async () => {
  const error = await load({
    'config.yaml': '\nbogus: 1',
    'audits/a.sql': '\n\nSELECT 1',
    'external_models.yaml': '- name: s.a\n- columns: {}',
    'models/a.sql': 'MODEL (name s.a);\nSELECT * FROM s.b',
    'models/b.sql': 'MODEL (name s.b);\nSELECT * FROM s.a',
    'models/c.sql': 'MODEL (\nname s.c,\ncron never,\nkind NONE,\naudits (nothing));\nSELECT @x',
    'models/d.sql': 'MODEL (name s.c); SELECT FROM FROM',
    'models/e.sql': 'MODEL (name s.e)\nSELECT 1',
    'models/f.py': '',
  }).catch((thrown) => thrown);
  expect(error.problems.map(({ file, line }) => `${file.replace('models/', '')}:${line}`).join(' ')).toBe(
    'audits/a.sql:3 config.yaml:2 external_models.yaml:1 external_models.yaml:2 a.sql:1 ' +
      'c.sql:3 c.sql:4 c.sql:5 c.sql:6 d.sql:1 d.sql:1 e.sql:2 f.py:1',
  );
});

describe('a damaged file loads, or is refused at one of its lines', () => {
  const PIECES = [
    ..."( ) [ ] , ; ' \" $$ /* */ -- @ @{ @{x} @x @VAR( @VAR('x') @'@x' @this_model @end_dt := = . \n \\ é 😀 0 -1".split(
      ' ',
    ),
    ...'kind SEED path name audits AUDIT MODEL columns __proto__ constructor * & ! : - { } {{ <<: ~ #'.split(' '),
  ];
  const damaged = (text) =>
    fc
      .array(fc.tuple(fc.nat(text.length), fc.nat(12), fc.constantFrom('', ...PIECES)), { minLength: 1, maxLength: 4 })
      .map((edits) => edits.reduce((so, [at, cut, piece]) => so.slice(0, at) + piece + so.slice(at + cut), text));

  test.each([
    ['models/m.sql', FULL_HEADER],
    [
      'models/m.sql',
      `MODEL (name @{x}.m, audits (a(c := @x)));\nSELECT @VAR('y', @x), @'@x', t_@{x}.a;\nAUDIT (name a, defaults (d = 1));\nSELECT @c, @d`,
    ],
    [
      'config.yaml',
      `gateways:\n  a: &a\n    connection: { host: "{{ env_var('A', 'b') }}" }\n  b: *a\nmodel_defaults:\n  kind: FULL\n  audits: [not_null(columns := a)]\nignore_patterns: [a]\nvariables: { x: [1] }`,
    ],
    ['.env', `A=1\nexport B="a\\"b" # c\nC='d'`],
    ['external_models.yaml', '- name: raw.a\n  columns: { id: int }\n- name: raw.b'],
  ])('%s', async (file, text) => {
    const folder = new Folder({ 'config.yaml': 'variables: { x: s }', 'models/n.sql': 'MODEL (name s.n); SELECT 1' });
    const property = fc.asyncProperty(damaged(text), async (content) => {
      const error = await load({ [file]: content }, folder).then(
        () => undefined,
        (thrown) => thrown,
      );
      if (!error) return;
      if (!(error instanceof ProjectError)) throw error;
      for (const { line } of error.problems) expect(content.split('\n')[line - 1]).toBeDefined();
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
  });
});
