import { loadProject } from '../../src/project/load.ts';
import { placeOfIndex } from '../../src/sql/tokens.ts';
import { Folder } from '../support/folder.ts';

async function load(files) {
  const { definitions } = await loadProject({ project: new Folder({ 'config.yml': '', ...files }).root });
  return Object.fromEntries([...definitions.values()].map((model) => [model.name, model]));
}
const model = (name, header, query) => ({ [`models/${name}.sql`]: `MODEL (name s.${name}, ${header});\n${query}` });
const embedded = (name, query) => model(name, 'kind EMBEDDED', query);
const macro = (body) => ({
  'macros/m.ts': `import { defineMacro } from 'tidemark';\nexport const m = defineMacro({ name: 'm', expand: ${body} });`,
});

test('blueprints give a model each', async () => {
  const models = await load({
    'config.yml': 'variables: { shops: [x, y] }',
    'models/a.sql': `MODEL (name @region.sales, enabled @IF(@rate > 0, true, false),
      blueprints ((region := eu, rate := 2, field := a), (region := 'us', rate := 1), (region := uk, rate := 0)),
      audits (accepted_range(column := n, max_v := @rate)));
      SELECT @rate AS n, @BLUEPRINT_VAR('field', 0) FROM raw.sales_@{region}`,
    'models/b.sql': 'MODEL (name s.shop_@{shop}, blueprints @EACH(@shops, s -> (shop := s))); SELECT @shop',
    'models/c.sql': 'MODEL (name s.@{one}, blueprints ((one := c))); SELECT 1',
  });
  expect(Object.values(models).map(({ name, query }) => [name, query.text])).toEqual([
    ['eu.sales', 'SELECT 2 AS n, a FROM raw.sales_eu'],
    ['us.sales', 'SELECT 1 AS n, 0 FROM raw.sales_us'],
    ['s.shop_x', "SELECT 'x'"],
    ['s.shop_y', "SELECT 'y'"],
    ['s.c', 'SELECT 1'],
  ]);
});

test('a TypeScript macro imports, takes arguments, and may use other macros', async () => {
  const models = await load({
    'config.yml': 'variables: { rate: 3 }',
    'macros/lib/words.ts': 'export const shout = (text: string): string => text.toUpperCase();',
    'macros/index.ts': "export * from './sums.ts';",
    'macros/sums.ts': `import { defineMacro } from 'tidemark';
      import { shout } from './lib/words.ts';
      export default defineMacro({ name: 'owner', expand: ({ literal }) => literal("o'b") });
      export const sums = defineMacro({
        name: 'Sums',
        expand: ({ args: [list], named, variable, identifier }) =>
          list.items.map((item, i) => \`sum(\${item} * \${variable('rate')} + @rate) AS \${identifier(shout(named.as.value) + i)}\`),
      });`,
    ...model('m', 'owner @owner()', "SELECT @SUMS([a, b + 1], as := 't')"),
  });
  expect(models['s.m'].query.text).toBe('SELECT sum(a * 3 + 3) AS "T0", sum((b + 1) * 3 + 3) AS "T1"');
  expect(models['s.m'].metadata.owner).toBe("o'b");
});

test('embedded models nest, and keep their lines', async () => {
  const models = await load({
    ...model('base', 'kind FULL', 'SELECT 1 AS id'),
    ...model('hidden', 'kind FULL', 'SELECT 1 AS id'),
    ...embedded('a', 'SELECT s.b.id,\n  a3 FROM s.b\nWHERE a4'),
    ...model('b', 'kind EMBEDDED, depends_on (s.hidden)', '\n\nSELECT id, b4 FROM s.base, raw.t'),
    ...model('m', 'kind FULL', 'SELECT m2 FROM s.a AS x JOIN s.a ON m2\nWHERE m3'),
  });
  const { query, parents, sources, embeds } = models['s.m'];
  expect(Object.keys(models)).toEqual(['s.base', 's.hidden', 's.m']);
  expect([parents, embeds.map(({ name }) => name)]).toEqual([
    ['s.base', 's.hidden'],
    ['s.a', 's.b'],
  ]);
  expect(sources).toEqual([{ name: 'raw.t', file: 'models/b.sql', line: 4 }]);
  const marks = [...query.text.matchAll(/\b([abm])(\d)/g)];
  expect(marks).toHaveLength(9);
  for (const { 1: name, 2: line, index } of marks)
    expect(placeOfIndex(query, index)).toEqual({ file: `models/${name}.sql`, line: Number(line) });
});

test('the spellings of real projects are read', async () => {
  const header = "grain [id], audits [accepted_values(column = id, is_in = ['a', 'b'])], tags ['x']";
  const { metadata, checks } = (await load(model('m', header, 'SELECT 1 AS id')))['s.m'];
  expect(metadata.grains).toEqual([['id']]);
  expect(JSON.stringify(checks)).toContain("'a', 'b'");
});

const reader = (query) => model('m', 'kind FULL', query);
const doubling = Array.from({ length: 40 }, (_, i) => embedded(`e${i}`, `SELECT 1 FROM s.e${i + 1} a, s.e${i + 1} b`));
test.each([
  [
    /m.sql:2: @mask is a Python macro \(macros\/a.py:2\).*\n.*defineMacro/,
    { 'macros/a.py': '@macro()\ndef mask(e): pass', ...reader('SELECT @mask(a)') },
  ],
  [
    /@a is a Python[^]*@b is a Python/,
    { 'macros/a.py': 'def a(e): pass\ndef b(e): pass', ...reader('SELECT @a(),\n@b()') },
  ],
  [/@j is a Jinja macro/, { 'macros/a.sql': '{% macro j() %}1{% endmacro %}', ...reader('SELECT @j()') }],
  [
    /m.sql:2: @m failed: no\n {2}See macros\/m.ts:3/,
    { ...macro("() => {\nthrow new Error('no'); }"), ...reader('SELECT @m()') },
  ],
  [/@m did not give SQL/, { ...macro("async () => { throw new Error('no'); }"), ...reader('SELECT @m()') }],
  [/nested more than 100 deep/, { ...macro("() => '@m()'"), ...reader('SELECT @m()') }],
  [/macros\/m.ts:2: Unexpected/, macro('=> 1')],
  [/macros\/m.ts:2: defineMacro takes/, macro('1')],
  [
    /e.sql:1: an EMBEDDED model has no table, so it cannot have audits/,
    model('e', 'kind EMBEDDED, audits (not_null(columns := id))', 'SELECT 1 AS id'),
  ],
  [/e.sql:3: an EMBEDDED model is only a query/, embedded('e', 'SELECT 1;\nANALYZE t')],
  [
    /e.sql:2: @start_ds has no meaning in a FULL model/,
    { ...embedded('e', 'SELECT @start_ds'), ...reader('SELECT * FROM s.e') },
  ],
  [/a cycle: s.a -> s.b -> s.a/, { ...embedded('a', 'SELECT * FROM s.b'), ...embedded('b', 'SELECT * FROM s.a') }],
  [
    /a CTE here has the name of a table/,
    { ...embedded('e', 'SELECT * FROM t'), ...reader('WITH t AS (SELECT 1) SELECT * FROM s.e') },
  ],
  [/s.e is embedded, and has no table/, { ...embedded('e', 'SELECT 1'), ...reader('TABLE s.e') }],
  [/longer than 200000 characters/, Object.assign({}, ...doubling)],
  [/m.sql:3: this block is never closed/, reader('SELECT 1;\nON_VIRTUAL_UPDATE_BEGIN; ANALYZE t')],
  [
    /changes the rows of s.m/,
    reader('SELECT 1; ON_VIRTUAL_UPDATE_BEGIN; DELETE FROM @this_model; ON_VIRTUAL_UPDATE_END'),
  ],
  [
    /config.yml:3: @end_ds has no meaning in after_all/,
    { 'config.yml': 'after_all:\n  - SELECT 1\n  - SELECT @end_ds' },
  ],
  [/:3: syntax error.*\n.*trailing comma. Remove the comma before FROM/, reader('SELECT a,\nFROM t')],
  [/take QUALIFY/, reader('SELECT a FROM t QUALIFY row_number() OVER () = 1')],
  [/Write INTERVAL '1 day'/, reader('SELECT a + INTERVAL 1 DAY FROM t')],
  [/@STAR\(table, exclude/, reader('SELECT * EXCLUDE (a) FROM t')],
  [
    /:2: .*type DOUBLE\n.*DOUBLE PRECISION[^]*:3: .*ifnull\(\)\n.*COALESCE/,
    { 'config.yml': 'model_defaults: { dialect: duckdb }', ...reader('SELECT a::DOUBLE,\nifnull(a, b)') },
  ],
])('a project is refused with %s', (message, files) => expect(load(files)).rejects.toThrow(message));
