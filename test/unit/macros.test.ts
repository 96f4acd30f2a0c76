import { expandMacros } from '../../src/project/macros.ts';
import { Phrase } from '../../src/sql/phrase.ts';
import { render } from '../../src/sql/template.ts';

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
  ['@EACH([1], x -> x)', 'the macro operator @EACH is not supported\n  Write out the SQL'],
  ['@VAR(region)', '@VAR takes the name of a variable in quotes'],
  ['t_@{start_ds}', '@start_ds cannot be part of a name'],
  ['t_@{none}', '@none cannot be part of a name'],
  ['@map', 'a variable that is a map cannot be used in SQL'],
])('%j is refused', (text, message) => expect(() => expand(text)).toThrow(message));
