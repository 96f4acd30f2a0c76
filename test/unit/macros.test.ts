import { expandMacros, expandStatements } from '../../src/project/macros.ts';
import { Phrase } from '../../src/sql/phrase.ts';
import { render } from '../../src/sql/template.ts';
import { placeOfIndex } from '../../src/sql/tokens.ts';

const variables = new Map(
  Object.entries({
    region: 'eu',
    odd: "it's a \\",
    n: -5,
    on: true,
    none: null,
    list: [1, 'a'],
    map: { a: 1 },
    spaced: 'a b',
  }),
);
const at = (time) => Date.parse(`${time}Z`);
const execution = at('2027-01-02T06:30:15');
const DAY = { start: at('2026-12-30T00:00'), end: at('2026-12-31T00:00'), execution };
const HOUR = { start: at('2026-12-30T05:00'), end: at('2026-12-30T06:00'), execution };

const expand = (text, times = DAY) =>
  render(expandMacros(Phrase.of({ file: 'm.sql', line: 1, text }), { variables }), {
    times: { ...times, zone: 'UTC' },
  });

// As SQLMesh 0.231 renders them for PostgreSQL.
test.each([
  ['start', DAY, '2026-12-30', '00:00:00', '1798588800.0', '1798588800000', '0'],
  ['end', DAY, '2026-12-30', '23:59:59.999999', '1798675199.999', '1798675199999', '23'],
  ['start', HOUR, '2026-12-30', '05:00:00', '1798606800.0', '1798606800000', '5'],
  ['end', HOUR, '2026-12-30', '05:59:59.999999', '1798610399.999', '1798610399999', '5'],
  ['execution', HOUR, '2027-01-02', '06:30:15', '1798871415.0', '1798871415000', '6'],
  ['latest', HOUR, '2027-01-02', '06:30:15', '1798871415.0', '1798871415000', '6'],
])('every form of @%s_ (%#)', (point, times, day, clock, epoch, millis, hour) => {
  const forms = {
    dt: `CAST('${day} ${clock}+00:00' AS TIMESTAMPTZ)`,
    dtntz: `CAST('${day} ${clock}' AS TIMESTAMP)`,
    date: `CAST('${day}' AS DATE)`,
    ds: `'${day}'`,
    ts: `'${day} ${clock}'`,
    tstz: `'${day} ${clock}+00:00'`,
    epoch,
    millis,
    hour,
  };
  expect(Object.keys(forms).map((form) => expand(`@${point}_${form}`, times))).toEqual(Object.values(forms));
});

test.each([
  ['x=@START_DS', "x='2026-12-30'"],
  ['@Region, @on, @none, @list', "'eu', TRUE, NULL, ARRAY[1, 'a']"],
  ['@odd', "E'it''s a \\\\'"],
  ['1-@n', '1-(-5)'],
  ['x<@n', 'x<(-5)'],
  ["@VAR('REGION', 'us'), @var('absent', @n), @VAR('absent')", "'eu', (-5), NULL"],
  ["@VAR(\n'region'\n) + 1", "'eu'\n\n + 1"],
  ['raw_@{region}_2026.@{region}', 'raw_eu_2026.eu'],
  ['"T @{region}", t_@{spaced}', '"T eu", "t_a b"'],
  ["@'@region/@{region}x'", "'eu/eux'"],
])('%j becomes %j', (text, expanded) => expect(expand(text)).toBe(expanded));

test.each([
  "'x@start_ds', E'\\'@n', $f$ @n $f$, \"@n\", '@{region}'",
  '1 -- @n\n/* @n /* @n */ @n */ + 1',
  "a @> b, a <@ b, j @? '$.a', v @@ q, v@@q, @ -5",
  "tags<@ARRAY[1], tags <@'{1,2}', name^@'a', j@>'{}'",
])('%j is left as written', (text) => expect(expand(text)).toBe(text));

test.each([
  ['1,\n@strat_ds', 'm.sql:2: unknown macro @strat_ds\n  Did you mean @start_ds?'],
  ['@amount', 'For an absolute value, write abs(amount).'],
  ['@VAR(region)', '@VAR takes the name of a variable in quotes'],
  ['t_@{start_ds}', '@start_ds cannot be part of a name'],
  ['t_@{none}', '@none cannot be part of a name'],
  ['@map', 'a variable that is a map cannot be used in SQL'],
])('%j is refused', (text, message) => expect(() => expand(text)).toThrow(message));

function statements(text) {
  const scope = { variables, locals: new Map(), thisModel: { name: 's.m', schema: 's', table: 'm' } };
  return Phrase.of({ file: 'm.sql', line: 1, text })
    .statements()
    .flatMap((statement) => expandStatements(statement, scope));
}
const flat = (text) =>
  statements(text)
    .map((template) => template.text.replace(/\s+/g, ' '))
    .join('; ');

test.each([
  [
    '@EACH([4, 5], x -> CASE WHEN f = x THEN 1 END AS c_@x)',
    'CASE WHEN f = 4 THEN 1 END AS c_4; CASE WHEN f = 5 THEN 1 END AS c_5',
  ],
  [
    "SELECT @EACH(['a'], x -> t.x || x AS x), @EACH(a, b, x -> x.id AS @{x}_id)",
    `SELECT t.x || 'a' AS "a", a.id AS a_id, b.id AS b_id`,
  ],
  ['SELECT @EACH([(1, 2), (3, 4)], (a, b) -> a + b)', 'SELECT 1 + 2, 3 + 4'],
  ['SELECT @EACH([1, 2], x -> @EACH([a, b], y -> @{y}_@x))', 'SELECT a_1, b_1, a_2, b_2'],
  ['SELECT @EACH(@EACH([1], x -> (x, 2)), y -> f(y))', 'SELECT f((1, 2))'],
  ['SELECT @EACH(@list, x -> doc -> x), @EACH([a], x -> 1 AS "C @x")', `SELECT doc -> 1, doc -> 'a', 1 AS "C a"`],
  ['SELECT @REDUCE(@FILTER([1, 2, 3], x -> x > 1), (x, y) -> x + y)', 'SELECT 2 + 3'],
  ['SELECT @REDUCE([a + b, c], (x, y) -> x * y) / 2', 'SELECT ((a + b) * c) / 2'],
  ['SELECT @IF(FALSE, a), b, @IF(@n > 0, c), d, @IF(NULL, e) FROM t', 'SELECT b, d FROM t'],
  ["SELECT @IF(@region IN ('eu', 'uk') AND NOT @n BETWEEN 0 AND 9, 1, @nope)", 'SELECT 1'],
  ['SELECT x WHERE a AND @IF(@none IS NULL, b OR c) AND 1-@IF(TRUE, -1)', 'SELECT x WHERE a AND (b OR c) AND 1-(-1)'],
  ['@IF(@on, GRANT SELECT, INSERT ON t TO a, b); @IF(FALSE, ANALYZE t)', 'GRANT SELECT, INSERT ON t TO a, b'],
  ['@IF(FALSE, SELECT a, b FROM t, SELECT c, d FROM u)', 'SELECT c, d FROM u'],
  [
    '@EACH([a, b], r -> GRANT SELECT, INSERT ON t TO r)',
    'GRANT SELECT, INSERT ON t TO a; GRANT SELECT, INSERT ON t TO b',
  ],
  [
    "SELECT @EVAL(1 + 2 * 3), @EVAL(7 / 2), @EVAL(0.1 + 0.2), @EVAL(2.0 * 2), @EVAL('a' || @n), @EVAL(9007199254740993 + 0)",
    "SELECT 7, 3, 0.3, 4.0, 'a-5', 9007199254740993",
  ],
  [
    'SELECT @EVAL(12345678901234567.89 + 0.01), @EVAL(1.10 * 2), @EVAL(9007199254740993 * 1.0), @EVAL(-7.0 / 8), @EVAL(-5.5 % 2)',
    'SELECT 12345678901234567.90, 2.20, 9007199254740993.0, (-0.875), (-1.5)',
  ],
  [
    "SELECT @EVAL(1e-7 + .5), @EVAL(1E+3 / 16), @EVAL(1e2), @EVAL(0x20000000000001 - 1_000), @EVAL(0x1e-5), @EVAL('v' || 1.10)",
    "SELECT 0.5000001, 62.5, 100.0, 9007199254739993, 25, 'v1.10'",
  ],
  [
    'SELECT @EVAL(9007199254740993.0 > 9007199254740992), @EVAL(1.0 = 1), @IF(0.0, a, b), @EVAL(1 NOT IN (2, NULL)), @EVAL(5 BETWEEN NULL AND 1), @EVAL(upper(NULL))',
    'SELECT TRUE, TRUE, b, NULL, FALSE, NULL',
  ],
  [
    '@DEF(z, 0); SELECT @EVAL(CASE WHEN @z = 0 THEN 0 ELSE (1 / @z) END), @EVAL(@z <> 0 AND 1 / @z > 1), @EVAL(@z = 0 OR 1 / @z > 1)',
    'SELECT 0, FALSE, TRUE',
  ],
  [String.raw`SELECT @EVAL(E'\x41\102\u00e9\303\xa9\q')`, "SELECT 'ABééq'"],
  ["SELECT @SQL('a + 1') * 2 FROM @SQL(@'raw_@region.t')", 'SELECT (a + 1) * 2 FROM raw_eu.t'],
  ['SELECT @AND(a OR b, NULL, c), @OR(NULL), @OR(@EACH([a, b], x -> x))', 'SELECT (a OR b) AND c, TRUE, a OR b'],
  ['@DEF(Size, 1 + 1); @DEF(twice, x -> x * 2); SELECT @twice(@size), @EACH([3], @twice)', 'SELECT (1 + 1) * 2, 3 * 2'],
  ['@DEF(f, k -> @IF(k <= 1, 1, k * @f(@EVAL(k - 1)))); SELECT @EVAL(@f(5))', 'SELECT 120'],
  [
    "@DEF(l, [1, 2]); @DEF(j, doc -> 'k'); SELECT @l, @j, x IN @l, x IN @list",
    "SELECT ARRAY[1, 2], doc -> 'k', x IN (1, 2), x IN (1, 'a')",
  ],
  ['SELECT @IF(FALSE, a),b', 'SELECT b'],
  [
    "SELECT @EVAL(CASE @region WHEN 'us' THEN 1 WHEN 'eu' THEN 2 END), @EVAL(CASE WHEN @n > 0 THEN 1 END)",
    'SELECT 2, NULL',
  ],
  ["SELECT @FILTER(['a_id', 'aid', 'id', 'b'], c -> c LIKE '%_id' AND c NOT LIKE '%\\_%')", "SELECT 'aid'"],
  ['SELECT * FROM @region.t', 'SELECT * FROM "eu".t'],
  ["SELECT @BLUEPRINT_VAR('region', 1)", 'SELECT 1'],
  [
    'SELECT @SAFE_SUB(a, b)',
    'SELECT CASE WHEN a IS NULL AND b IS NULL THEN NULL ELSE COALESCE(a, 0) - COALESCE(b, 0) END',
  ],
  [
    "SELECT @PIVOT(s, ['a', 'B c'], then_value := n, suffix := '_n')",
    `SELECT SUM(CASE WHEN s = 'a' THEN n ELSE 0 END) AS "a_n", SUM(CASE WHEN s = 'B c' THEN n ELSE 0 END) AS "B c_n"`,
  ],
  [
    "SELECT @RESOLVE_TEMPLATE('@{schema_name}/@{table_name}/@{region}') FROM @RESOLVE_TEMPLATE('@{catalog_name}.x.@{table_name}_2', mode := 'table')",
    `SELECT 's/m/eu' FROM "x"."m_2"`,
  ],
  [
    '@WITH(TRUE) c AS (SELECT 1) SELECT a FROM t LEFT @JOIN(FALSE) u ON left(a, 1) = b @JOIN(TRUE) c ON TRUE @WHERE(@on) a > 1 @GROUP_BY(FALSE) a, b @HAVING(FALSE) a @ORDER_BY(TRUE) a, b @LIMIT(FALSE) 3',
    'WITH c AS (SELECT 1) SELECT a FROM t JOIN c ON TRUE WHERE a > 1 ORDER BY a, b',
  ],
  [
    '@WITH(FALSE) c AS (SELECT 1), @WITH(TRUE) d AS (SELECT 2) SELECT (SELECT 1 @WHERE(FALSE) a)',
    'WITH d AS (SELECT 2) SELECT (SELECT 1)',
  ],
])('%j expands', (text, expanded) => expect(flat(text)).toBe(expanded));

test('every token can be traced to its line', () => {
  const [template] = statements(`@DEF(f, x ->
    x + line2);
    SELECT line3, @EACH([a, b], x -> -- a comment
      line4 +
      line5 AS x), @f(1),
      @IF(FALSE,
        line7,
        line8), @SAFE_ADD(line8,
      line9), @SQL('1
      + 2'), line10
    FROM line11`);
  const marks = [...template.text.matchAll(/line(\d+)/g)];
  expect(marks).toHaveLength(13);
  expect(marks.map(({ index }) => placeOfIndex(template, index).line)).toEqual(marks.map(([, line]) => Number(line)));
});

const TEN = '[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]';
test.each([
  ['SELECT\n@EECH([1], x -> x)', 'm.sql:2: unknown macro @EECH\n  Did you mean @each?'],
  ['@IF(\nid > 1, a)', 'm.sql:2: id cannot be computed when the project loads'],
  ["@IF(@start_ds > '2026', a)", '@start_ds cannot be computed'],
  ["@IF(@n = '1', a)", "-5 = '1' mixes types"],
  ["@DEF(runtime_stage, 'evaluating'); @IF(@runtime_stage = 'creating', ANALYZE t)", "there is no stage 'creating'"],
  ['@EVAL(1.0 / 3)', '1.0 / 3 has no exact decimal value'],
  ['@EVAL(1e999999999)', 'more than 1000 digits'],
  [`@DEF(x, 1.5);${'@DEF(x, @EVAL(@x * @x));'.repeat(40)}`, 'more than 1000 digits'],
  ['@EVAL(1 / 0)', 'division by zero'],
  ['@EACH([1], 2)', '@EACH takes a list and a lambda'],
  ['@REDUCE([1, 2], x -> x)', 'takes (x), and was given 2'],
  ["@PIVOT(a, [1], sufix := 'x')", 'has no argument sufix\n  Did you mean suffix?'],
  ["@DATE_SPINE('hour', a, b)", "does not take 'hour'"],
  ['@DEF(f, x -> @f(x)); @f(1)', 'macros are nested more than 100 deep'],
  [`${`@EACH(${TEN}, x -> `.repeat(9)}x${')'.repeat(9)}`, 'make more than 4000000 characters'],
  [`@DEF(s, 'ab');${"@DEF(s, @'@s@s');".repeat(60)}`, 'make more than 4000000 characters'],
])('%j is refused', (text, message) => expect(() => statements(text)).toThrow(message));
