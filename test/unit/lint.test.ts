import { lintModels } from '../../src/lint/lint.ts';
import { buildGraph, findCandidates, routinesAround } from '../../src/plan/versions.ts';
import { loadProject } from '../../src/project/load.ts';
import { Folder } from '../support/folder.ts';

const columns = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));
const EVENTS = columns({
  id: 'integer',
  user_id: 'integer',
  day: 'date',
  at: 'timestamp(3) with time zone',
  local_at: 'timestamp without time zone',
  amount: 'numeric',
});
const SOURCES = new Map([
  ['raw.events', EVENTS],
  ['raw.users', columns({ user_id: 'integer', country: 'text', at: 'date' })],
  ['raw.items', columns({ event_id: 'integer', price: 'numeric' })],
]);

const DAILY = 'kind INCREMENTAL_BY_TIME_RANGE (time_column day)';
const RANGE = 'BETWEEN @start_date AND @end_date';
const BATCH = `raw.events WHERE day ${RANGE}`;

/** Lints shop.subject, beside a model shop.events that has the columns of raw.events and the grain id. */
async function lint(header, query, { config = '', forPlan = true, files = {} } = {}) {
  const folder = new Folder({ 'config.yaml': `model_defaults: {dialect: postgres}\n${config}`, ...files });
  folder.model('shop.events', 'kind FULL, grain id', 'SELECT * FROM raw.events');
  folder.model('shop.subject', header, query);
  const { config: settings, definitions, externalModels } = await loadProject({ project: folder.root });
  const shapes = new Map(['shop.events', 'shop.subject'].map((name) => [name, { columns: EVENTS }]));
  const routines = routinesAround([], []);
  const precedents = {
    categories: new Map(),
    reprocessed: new Set(),
    remembered: [],
    executionTime: Date.UTC(2026, 0, 6),
  };
  const graph = buildGraph(findCandidates(definitions, SOURCES, routines, undefined), shapes, routines, precedents);
  return lintModels([graph.get('shop.subject')], graph, settings.linter, {
    forPlan,
    externalModels,
    testedModels: () => new Set(['shop.subject']),
  });
}

const rulesOf = async (...args) => (await lint(...args)).map(({ rule }) => rule);

describe('an incremental model', () => {
  test.each([
    `SELECT * FROM ${BATCH}`,
    `SELECT day, sum(amount) FROM ${BATCH} GROUP BY day`,
    `SELECT user_id, at::date AS day, count(*) FROM raw.events WHERE at >= @start_dt AND at <= @end_dt GROUP BY 1, 2`,
    `SELECT date_trunc('day', at) AS day, count(*) FROM raw.events WHERE at BETWEEN @start_dt AND @end_dt GROUP BY date_trunc('day', at)`,
    `SELECT d AS day, n FROM (SELECT at::date AS d, count(*) AS n FROM raw.events WHERE at::date ${RANGE} GROUP BY d) s`,
    `WITH e (d, u) AS (SELECT day, user_id FROM ${BATCH}), per AS (SELECT d, u, count(*) AS n FROM e GROUP BY d, u)
     SELECT d AS day, avg(n) FROM per GROUP BY 1`,
    `SELECT e.day, u.country, sum(amount) FROM raw.events e JOIN raw.users u USING (user_id) WHERE e.day ${RANGE} GROUP BY 1, 2`,
    `WITH u AS (SELECT DISTINCT ON (user_id) * FROM raw.users ORDER BY user_id, at DESC)
     SELECT day, country FROM u JOIN raw.events e ON e.user_id = u.user_id AND e.day ${RANGE}`,
    `WITH totals AS (SELECT event_id, sum(price) AS total FROM raw.items GROUP BY 1)
     SELECT day, total FROM raw.events JOIN totals ON event_id = id WHERE day ${RANGE}`,
    `WITH t AS (SELECT event_id, sum(price) AS total FROM raw.items JOIN shop.events ON id = event_id WHERE day ${RANGE} GROUP BY 1)
     SELECT day, total FROM shop.events JOIN t ON event_id = id`,
    `SELECT id, day, sum(price) FROM raw.events JOIN raw.items ON event_id = id WHERE day ${RANGE} GROUP BY id`,
    `SELECT day, (SELECT max(price) FROM raw.items WHERE event_id = id) FROM ${BATCH}`,
    `SELECT day, (SELECT count(*) FROM raw.events o WHERE o.day = e.day AND o.day ${RANGE}) FROM raw.events e WHERE day ${RANGE}`,
    `SELECT day, country FROM raw.events e, LATERAL (SELECT country FROM raw.users u WHERE u.at <= e.day ORDER BY at DESC LIMIT 1) c WHERE day ${RANGE}`,
    `SELECT day, rank() OVER (PARTITION BY user_id, day ORDER BY amount) FROM ${BATCH}`,
    `SELECT day, rank() OVER b, sum(amount) OVER (a ORDER BY id) FROM ${BATCH} WINDOW a AS (PARTITION BY day), b AS (a ORDER BY amount)`,
    `SELECT day, sum(amount) OVER (ORDER BY day) FROM raw.events WHERE day <= @end_date`,
    `SELECT day, avg(sum(amount)) OVER (ORDER BY day ROWS 6 PRECEDING) FROM raw.events WHERE day BETWEEN @start_date - 6 AND @end_date GROUP BY 1`,
    `SELECT user_id, min(day) AS day FROM raw.events WHERE day <= @end_date GROUP BY 1`,
    `SELECT date_trunc('week', day) AS day, count(*) FROM raw.events WHERE date_trunc('week', day) ${RANGE} GROUP BY 1`,
    `SELECT DISTINCT day, user_id FROM ${BATCH}`,
    `SELECT DISTINCT ON (1, user_id) day, amount FROM ${BATCH} LIMIT ALL`,
    `SELECT day, user_id, sum(amount) FROM ${BATCH} GROUP BY GROUPING SETS ((1, 2), (1))`,
    `SELECT d::date AS day, count(id) FROM generate_series(@start_date, @end_date, '1 day') d LEFT JOIN raw.events e ON e.day = d GROUP BY d`,
    `WITH days AS (SELECT generate_series(@start_date, @end_date, '1 day')::date AS day)
     SELECT day, count(*) FROM days JOIN raw.users ON at <= day GROUP BY 1`,
    `WITH RECURSIVE days (day) AS (SELECT @start_date UNION ALL SELECT day + 1 FROM days WHERE day < @end_date)
     SELECT day, count(*) FROM days JOIN raw.users ON at <= day GROUP BY 1`,
    `WITH b AS (SELECT @start_date AS lo, @end_date AS hi) SELECT day, count(*) FROM raw.events, b WHERE day BETWEEN lo AND hi GROUP BY 1`,
    `WITH b AS (SELECT @start_date AS lo) SELECT day FROM raw.events WHERE day >= (SELECT lo FROM b)`,
    `WITH batch AS (SELECT * FROM ${BATCH}), active AS (SELECT DISTINCT user_id FROM batch),
       firsts AS (SELECT user_id, min(day) AS since FROM raw.events JOIN active USING (user_id) GROUP BY 1)
     SELECT day, since FROM batch JOIN firsts USING (user_id)`,
    `SELECT day, count(*) FROM (SELECT day FROM ${BATCH} UNION ALL SELECT at FROM raw.users WHERE at ${RANGE}) u GROUP BY 1`,
    `SELECT * FROM (SELECT day FROM raw.events UNION ALL SELECT at FROM raw.users) u WHERE day ${RANGE}`,
    `SELECT day, count(*) FROM raw.events GROUP BY day HAVING day ${RANGE}`,
    `SELECT @start_date AS day, count(*) FROM raw.users`,
    `SELECT day, count(*) FROM raw.events_between(@start_dt, @end_dt) GROUP BY day`,
    `CREATE TEMP TABLE part AS SELECT * FROM ${BATCH}; SELECT day, count(*) FROM part GROUP BY 1`,
    `SELECT day, @execution_dt AS built, 'now' AS word, age(at, local_at), raw.now(), current_user FROM ${BATCH}`,
  ])('passes: %s', async (query) => {
    expect(await lint(DAILY, query)).toEqual([]);
  });

  test.each([
    'SELECT day FROM raw.events',
    'SELECT day, @start_ds AS batch FROM raw.events',
    "SELECT day, rank() OVER (ORDER BY amount) FROM raw.events WHERE day > '2026-01-01'",
    `SELECT day FROM ${BATCH} UNION ALL SELECT at FROM raw.users`,
    `WITH unused AS (SELECT * FROM ${BATCH}) SELECT day FROM raw.events`,
  ])('lacks a time filter: %s', async (query) => {
    expect(await rulesOf(DAILY, query)).toEqual(['missing_time_filter']);
  });

  test.each([
    ['the window of sum()', `SELECT day, sum(amount) OVER (ORDER BY day) FROM ${BATCH}`],
    [
      'the window of lag()',
      `SELECT day, lag(amount) OVER w FROM ${BATCH} WINDOW w AS (PARTITION BY user_id ORDER BY day)`,
    ],
    ['the window of sum()', `SELECT day, sum(amount) OVER (ORDER BY day) FROM raw.events WHERE day >= @start_date - 6`],
    [
      'the window of rank()',
      `WITH e AS (SELECT * FROM ${BATCH}) SELECT day, rank() OVER (PARTITION BY user_id) FROM e`,
    ],
    ['the window of sum()', `SELECT day, sum(amount) OVER (PARTITION BY date_trunc('month', day)) FROM ${BATCH}`],
    ['the window of avg()', `SELECT day, avg(amount) OVER (PARTITION BY extract(dow FROM day)) FROM ${BATCH}`],
    ['the aggregate min()', `SELECT user_id, min(day) AS day FROM ${BATCH} GROUP BY 1`],
    ['the aggregate count()', `SELECT @start_date AS day, count(*) FROM ${BATCH}`],
    ['the aggregate sum()', `SELECT date_trunc('week', day) AS day, sum(amount) FROM ${BATCH} GROUP BY 1`],
    [
      'the aggregate sum()',
      `WITH e AS (SELECT * FROM ${BATCH}) SELECT day, amount / (SELECT sum(amount) FROM e) FROM e`,
    ],
    [
      'the aggregate count()',
      `WITH e AS (SELECT * FROM ${BATCH}), n AS (SELECT user_id, count(*) FROM e GROUP BY 1) SELECT * FROM e JOIN n USING (user_id)`,
    ],
    [
      'the aggregate max()',
      `SELECT max(e.day) AS day FROM raw.events e JOIN raw.users u USING (user_id) WHERE e.at >= @start_dt GROUP BY u.at`,
    ],
    ['this DISTINCT ON', `SELECT DISTINCT ON (user_id) day, user_id FROM ${BATCH} ORDER BY user_id, day DESC`],
    ['this DISTINCT', `SELECT DISTINCT @start_date AS day, user_id FROM ${BATCH}`],
    ['this LIMIT', `SELECT day FROM ${BATCH} ORDER BY amount DESC LIMIT 10`],
    ['this LIMIT', `SELECT day FROM ${BATCH} UNION ALL SELECT day FROM ${BATCH} FETCH FIRST 5 ROWS ONLY`],
  ])('depends on the batch size through %s: %s', async (what, query) => {
    expect(await lint(DAILY, query)).toMatchObject([
      { rule: 'batch_dependent_result', message: expect.stringContaining(`${what} spans`) },
    ]);
    expect(await lint(DAILY.replace(')', ', batch_size 1)'), query)).toEqual([]);
  });

  test('may group by month when its interval is a month', async () => {
    const query = `SELECT date_trunc('month', day) AS day, sum(amount) FROM ${BATCH} GROUP BY 1`;
    expect(await lint(`${DAILY}, cron '@monthly'`, query)).toEqual([]);
  });

  test.each(['now()', 'pg_catalog.clock_timestamp()', 'current_date', 'localtimestamp(0)', 'age(at)', "DATE 'Today'"])(
    'reads the clock with %s, which a FULL model may',
    async (clock) => {
      expect(await lint(DAILY, `SELECT day, 'ééééééééééééééé',\n(SELECT ${clock})\nFROM ${BATCH}`)).toMatchObject([
        { rule: 'clock_in_incremental', severity: 'warning', model: 'shop.subject', line: 3 },
      ]);
      expect(await lint('kind FULL', `SELECT ${clock} FROM raw.events`)).toEqual([]);
    },
  );
});

describe('a view', () => {
  test.each([
    'at::date',
    'CAST(e.at AS timestamp)',
    'date(max(at))',
    "date_trunc('day', at)",
    'extract(hour FROM at)',
    "date_part('dow', coalesce(at, now()))",
    "to_char(at + interval '1 hour', 'YYYY')",
    'current_date',
    'now()::date',
    '@execution_dt::date',
    'at AT LOCAL',
    "day AT TIME ZONE 'UTC'",
    "(local_at AT TIME ZONE 'UTC')::date",
    'at >= day',
    "at BETWEEN DATE '2026-01-01' AND DATE '2026-02-01'",
    '(WITH c (t) AS (SELECT at FROM raw.events) SELECT t::date FROM (SELECT * FROM c) s)',
  ])('depends on the zone through %s, which a table does not', async (expression) => {
    const query = `SELECT\n${expression} AS value FROM shop.events e`;
    expect(await lint('', query)).toMatchObject([{ rule: 'zone_dependent_view', line: 3 }]);
    expect(await lint('kind FULL', query)).toEqual([]);
  });

  test.each([
    'local_at::date',
    "(at AT TIME ZONE 'Europe/Berlin')::date",
    "date_trunc('day', at, 'UTC')",
    "date_trunc('day', timezone('UTC', at))",
    "date_trunc('minute', at)",
    "date_trunc('month', day)::date",
    "to_char(date_trunc('month', day), 'YYYY-MM')",
    'extract(epoch FROM at)',
    'extract(day FROM now() - at)',
    "at > now() - interval '1 hour'",
    "at > '2026-01-01 00:00+00'",
    'local_at > day',
    '@execution_date',
    '(SELECT at::timestamp FROM raw.users)',
    '(SELECT at::date FROM (SELECT local_at AS at) s)',
  ])('passes: %s', async (expression) => {
    expect(await lint('', `SELECT ${expression} AS value FROM raw.events`)).toEqual([]);
  });
});

describe('settings', () => {
  const FAULTY = 'SELECT *, amount + 1 FROM raw.events';
  const severities = async (linter, header = DAILY, options = {}) =>
    Object.fromEntries(
      (await lint(header, FAULTY, { config: `linter: ${linter}`, ...options })).map((f) => [f.rule, f.severity]),
    );

  test('by default nothing is an error, and plans leave out grains and audits', async () => {
    expect(await severities('')).toEqual({ missing_time_filter: 'warning' });
    expect(await severities('', DAILY, { forPlan: false })).toEqual({
      missing_time_filter: 'warning',
      missing_grain: 'warning',
      missing_audit: 'warning',
    });
  });

  test('a named rule takes precedence over ALL, and ignoring over both', async () => {
    expect(await severities('{rules: ALL, warn_rules: [NoSelectStar], ignored_rules: [missinggrain]}')).toEqual({
      missing_time_filter: 'error',
      missing_audit: 'error',
      no_select_star: 'warning',
      no_ambiguous_projections: 'error',
      no_missing_external_models: 'error',
    });
  });

  test("SQLMesh's names load", async () => {
    const rules = '[ambiguousorinvalidcolumn, invalidselectstarexpansion, nomissingunittest, nomissingaudits]';
    expect(await severities(`{enabled: true, rules: ${rules}}`)).toEqual({
      missing_time_filter: 'warning',
      missing_audit: 'error',
    });
  });

  test('the config or a model can turn rules off', async () => {
    expect(await severities('{enabled: false, rules: ALL}')).toEqual({});
    expect(await severities('{rules: ALL}', `${DAILY}, ignored_rules 'ALL'`)).toEqual({});
    expect(await severities('{rules: noselectstar}', `${DAILY}, ignored_rules ["MissingTimeFilter"]`)).toEqual({
      no_select_star: 'error',
    });
  });

  test('a careful model passes every rule', async () => {
    const query = `WITH e AS (SELECT * FROM ${BATCH}) SELECT day::date, count(*) AS n FROM e GROUP BY 1`;
    const options = { config: 'linter: {rules: ALL}', files: { 'external_models.yaml': '- name: raw.events' } };
    expect(await lint(`${DAILY}, grain day, audits (not_null(columns := (n)))`, query, options)).toEqual([]);
  });

  test('a single row needs no grain', async () => {
    expect(await rulesOf('', 'SELECT count(*) FROM raw.events', { forPlan: false })).toEqual(['missing_audit']);
  });

  test.each([
    ['\n  rules:\n    - missing_grain\n    - noselectstr', /config.yaml:5: .*no rule noselectstr.*mean no_select_star/],
    ['\n  warn_rules: tidy', /config.yaml:3: .*no rule tidy. The rules are missing_time_filter/],
    ['\n  rules: [nomissingaudits]\n  warn_rules: [missing_audit]', /config.yaml:4: .*missing_audit too/],
    ['\n  rules: {a: b}', /config.yaml:3: .*expected a list of rules/],
    ['\n  rules: 3', /config.yaml:3: .*there is no rule 3/],
  ])('%j is refused at its line', async (linter, message) => {
    await expect(severities(linter)).rejects.toThrow(message);
  });

  test("a model's unknown rule is refused at its line", async () => {
    await expect(severities('', `${DAILY},\nignored_rules (missing_gain)`)).rejects.toThrow(
      'models/shop.subject.sql:2: there is no rule missing_gain\n  Did you mean missing_grain?',
    );
  });
});

test('long and deep queries are linted', async () => {
  const ctes = Array.from(
    { length: 2000 },
    (_, i) => `c${i + 1} AS (SELECT day, amount + amount AS amount FROM c${i})`,
  );
  const long = `WITH c0 AS (SELECT * FROM ${BATCH}), ${ctes} SELECT day, sum(amount) OVER () FROM c2000`;
  const deep = `SELECT day, ${'amount + '.repeat(700)} sum(amount) OVER () FROM ${BATCH}`;
  const nested = `SELECT day, ${'(SELECT '.repeat(200)}amount${')'.repeat(200)}, sum(amount) OVER () FROM ${BATCH}`;
  const united = `${`SELECT day, 1 FROM ${BATCH} UNION ALL `.repeat(1000)} SELECT day, sum(amount) OVER () FROM ${BATCH}`;
  for (const query of [long, deep, nested, united])
    expect(await rulesOf(DAILY, query)).toEqual(['batch_dependent_result']);
});

test.each([
  'TABLE raw.events',
  'VALUES (1, 2), (3, 4)',
  'SELECT FROM raw.events TABLESAMPLE SYSTEM (1)',
  'SELECT j.* FROM (raw.events CROSS JOIN raw.items NATURAL JOIN raw.users) j (a, b)',
  "SELECT (e).*, t.* FROM raw.events e, JSON_TABLE('[]', '$[*]' COLUMNS (n int PATH '$')) t",
  'SELECT * FROM ROWS FROM (unnest(ARRAY[1]), generate_series(1, 2)) WITH ORDINALITY r (a, b, n)',
  'SELECT 1 FROM raw.events GROUP BY (), CUBE (id, day) ORDER BY (SELECT 1) OFFSET 1',
])('uncommon syntax raises no alarm in a view: %s', async (query) => {
  expect(await lint('', query)).toEqual([]);
});
