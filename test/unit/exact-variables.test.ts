import { loadProject } from '../../src/project/load.ts';
import { Folder } from '../support/folder.ts';

async function queryWith(value, query, files = {}) {
  const { root } = new Folder({
    'config.yaml': `variables:\n  v: ${value}\n`,
    'models/m.sql': `MODEL (name s.m);\n${query}`,
    ...files,
  });
  return [...(await loadProject({ project: root })).definitions.values()][0].query.text;
}

test.each([
  ['1.10', '1.10'],
  ['1.0', '1.0'],
  ['9007199254740993', '9007199254740993'],
  ['12345678901234567.89', '12345678901234567.89'],
  ['-0.50', '(-0.50)'],
  ['+5', '5'],
  ['0.0000001', '0.0000001'],
  ['1e400', '1e400'],
  ['0x20000000000001', '9007199254740993'],
  ["'1.10'", "'1.10'"],
  ['[1.10, [9007199254740993]]', 'ARRAY[1.10, ARRAY[9007199254740993]]'],
  [`{{ env_var('NEVER_SET', '9007199254740993') }}`, '9007199254740993'],
  [`{{ env_var('NEVER_SET', '5') | int }}`, '5'],
])('the variable %s is %s in SQL', async (value, expected) => {
  expect(await queryWith(value, "SELECT @v AS a, @VAR('v') AS b")).toBe(`SELECT ${expected} AS a, ${expected} AS b`);
});

test('its digits also reach strings, tests and TypeScript macros', async () => {
  expect(await queryWith('1.10', "SELECT @'v@v' AS a, @IF(@v = 1.1, 1, 2) AS b")).toBe("SELECT 'v1.10' AS a, 1 AS b");
  const macro = `import { defineMacro } from 'tidemark';
    export const m = defineMacro({ name: 'm', expand: ({ variable }) => [variable('v').id, variable('v').rate + 1] });`;
  expect(await queryWith('{ id: 9007199254740993, rate: 1.50 }', 'SELECT @m()', { 'macros/m.ts': macro })).toBe(
    'SELECT 9007199254740993, 2.5',
  );
  const echo = `import { defineMacro } from 'tidemark';
    export const m = defineMacro({ name: 'm', expand: ({ args }) => args.map(({ value }) => JSON.stringify(value)) });`;
  expect(await queryWith('-1e-7', 'SELECT @m(9007199254740993, 1.50, @v)', { 'macros/m.ts': echo })).toBe(
    'SELECT "9007199254740993", 1.5, -1e-7',
  );
});

test("the numbers of a source's checks keep their digits", async () => {
  const { root } = new Folder({
    'config.yaml': '',
    'models/m.sql': 'MODEL (name s.m, kind FULL); SELECT * FROM raw.t',
    'external_models.yaml': `- name: raw.t
  allowed_values: { code: [007, 1.10] }
  audits: [{ name: accepted_range, column: id, max_v: 9007199254740993 }]`,
  });
  const [{ checks }] = (await loadProject({ project: root })).definitions.values();
  expect(checks.map(({ test }) => test.failsWhen.text).join()).toMatch(/'007', '1.10'.*9007199254740993/);
});

test('a number that SQL cannot write is refused', () =>
  expect(queryWith('.inf', 'SELECT 1')).rejects.toThrow(/^config.yaml:2: variables.v: expected text, a finite number/));

test('Jinja in a value is an error only in the gateway that is used', async () => {
  const { root } = new Folder({
    'config.yaml': `gateways:\n  a: {}\n  b:\n    connection:\n      sslmode: {% if x %}require{% endif %}\n`,
  });
  expect((await loadProject({ project: root })).config.gateway).toBe('a');
  await expect(loadProject({ project: root, gateway: 'b' })).rejects.toThrow(/^config.yaml:5: Jinja is not supported/);
});
