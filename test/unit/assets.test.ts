import fc from 'fast-check';
import { z } from 'zod';
import { columnsOf } from '../../src/assets/columns.ts';
import { printerOf } from '../../src/assets/values.ts';
import { column, daily, defineAsset, runAsset } from '../../src/index.ts';
import { loadProject } from '../../src/project/load.ts';
import { asset, BY_DAY, code } from '../support/code.ts';
import { Folder } from '../support/folder.ts';

const load = (files) =>
  loadProject({ project: new Folder({ 'config.yaml': 'model_defaults:\n  start: 2026-01-01\n', ...files }).root });
const ONE = `row: z.object({ n: z.int() }), materialize: () => [{ n: 1 }]`;

test.each([
  ['text', z.string().max(3), z.email().nullish(), z.enum(['a']), z.union([z.literal('a'), z.null(), z.string()])],
  ['double precision', z.number(), z.float64(), z.coerce.number().default(1)],
  [
    'bigint',
    z.int(),
    z.number().int(),
    z.bigint(),
    z.uint32(),
    z.literal(1),
    z.string().transform(Number).pipe(z.int()),
  ],
  ['integer', z.int32()],
  ['date', z.iso.date(), z.string().date()],
  ['timestamptz', z.date(), z.iso.datetime({ offset: true })],
  ['timestamp', z.iso.datetime({ local: true })],
  ['uuid', z.uuid(), z.uuidv7()],
  ['boolean', z.boolean(), z.stringbool()],
  ['bigint[]', z.array(z.int())],
  ['jsonb', z.json(), z.object({}), z.record(z.string(), z.int()), z.array(z.array(z.int())), z.array(z.object({}))],
  ['numeric(5, 2)', column('numeric(5, 2)').describe('a').nullable(), column('numeric(5, 2)', z.number()).min(0)],
])('fields of type %s', (type, ...fields) => {
  expect(columnsOf(z.object({ ...fields })).map((found) => found.type)).toEqual(fields.map(() => type));
});

test('a number is refused exactly when its type would round it', () => {
  const parts = [fc.integer({ min: -1e6, max: 1e6 }), fc.integer({ min: 0, max: 9 }), fc.integer({ min: 0, max: 6 })];
  fc.assert(
    fc.property(...parts, (digits, places, scale) => {
      const fits = digits % 10 ** Math.max(0, places - scale) === 0;
      const number = Number(`${digits}e-${places}`);
      for (const value of [number, number.toFixed(9), `${digits}E-${places}`]) {
        const print = () => printerOf(`numeric(20, ${scale})`)(value);
        if (fits) expect(print()).toBe(String(value));
        else expect(print).toThrow(/decimal places/);
      }
    }),
    { seed: 1 },
  );
});

test.each([
  ['bigint', 2 ** 53 + 2, /lost digits/],
  ['timestamp', '2026-01-01T00:00:00+02:00', /drop its offset/],
  ['date', '03/04/2026', /2026-03-01/],
  ['numeric(6, -2)', 1250, /decimal places/],
  ['jsonb', { mean: NaN }, /no NaN/],
  ['jsonb', { seen: new Set([1]) }, /no Map or Set/],
  ['text', 'a\0', /NUL/],
  ['text', '\ud800', /surrogate/],
])('%s refuses %j', (type, value, message) => {
  expect(() => printerOf(type)(value)).toThrow(message);
});

test.each([
  ['timestamptz', 'Z', '.999999'],
  ['timestamptz(0)', 'Z', ''],
  ['timestamp(3) with time zone', '+01:00', '.999'],
  ['timestamp (2)', '', '.99'],
])('%s is cut, so that the server does not round it into the next day', (type, offset, kept) => {
  expect(printerOf(type)(`2026-01-01T23:59:59.9999999${offset}`)).toBe(`2026-01-01T23:59:59${kept}${offset}`);
});

test('runAsset needs no server, and validates as a worker does', async () => {
  const rates = defineAsset({
    name: 's.rates',
    partitions: daily({ timeColumn: 'at', timeZone: 'Europe/Berlin' }),
    row: z.object({ at: z.iso.datetime({ offset: true }), code: z.string().trim() }),
    async *materialize({ interval, query, resources, metadata, log }) {
      log.info('until %s', interval.end);
      metadata({ pages: 1 });
      for (const { code } of await query('SELECT code FROM s.codes')) yield { at: resources.pick(interval), code };
    },
  });
  const options = { interval: '2026-03-29', query: () => [{ code: ' a ' }] };
  expect(await runAsset(rates, { ...options, resources: { pick: ({ start }) => start } })).toEqual({
    rows: [{ at: '2026-03-29T00:00:00+01:00', code: 'a' }],
    metadata: { pages: 1 },
    logs: [{ level: 'info', message: 'until 2026-03-30T00:00:00+02:00' }],
  });
  await expect(runAsset(rates, { ...options, resources: { pick: ({ end }) => end } })).rejects.toThrow(
    /^row 1, field at: .* is not in the interval/,
  );
  await expect(runAsset(rates)).rejects.toThrow(/pass runAsset an interval/);
});

test('only code that can affect the rows is in the digest', async () => {
  const digestOf = async (text, helper = 'export const n = () => 1;', file = 'models/a.ts') => {
    const { definitions } = await load({ [file]: text, 'models/lib/n.ts': helper });
    return [...definitions.values()][0].asset.digest;
  };
  const file = (options = '', after = '') =>
    code(`import { n } from './lib/n';
      export default defineAsset({ name: 's.a', ${options} row: z.object({ n: z.int() }), materialize: () => [{ n: n() }] }); ${after}`);
  const digest = await digestOf(file());
  const same = [
    [file('/** why */', '/*! licence */ type Unused = string; const unused = () => 2;')],
    [file(`tags: ['a'], cron: '@hourly', timeout: '5s',`)],
    [file('', `const good = () => true; export const c = defineCheck({ name: 'c', model: 's.a', row: good });`)],
    [`\ufeff${file().replaceAll('\n', '\r\n').replaceAll("'", '"')}`],
    [file(), 'export const n = (): number => 1 // one'],
    [file(), undefined, 'models/moved.ts'],
  ];
  for (const args of same) expect([args, await digestOf(...args)]).toEqual([args, digest]);
  expect(await digestOf(file(), 'export const n = () => 2;')).not.toBe(digest);
  expect(await digestOf(file('', 'globalThis.patched = 1;'))).not.toBe(digest);
  expect(await digestOf(file().replace('z.int()', 'z.int().default(1)'))).not.toBe(digest);
});

test('one file may define many assets, and another may export them again', async () => {
  const { definitions } = await load({
    'models/many.ts': code(`export default ['a', 'b'].map((name) => defineAsset({ name: 's.' + name, ${ONE} }));`),
    'models/index.ts': `export { default as many } from './many.ts';`,
    'models/many.test.ts': 'throw new Error();',
  });
  expect([...definitions.values()].map(({ name, file }) => `${name} ${file}`)).toEqual([
    's.a models/many.ts',
    's.b models/many.ts',
  ]);
});

test("a package is bundled with its own zod, and the project's files get tidemark's", async () => {
  const { definitions } = await load({
    'node_modules/zod/index.js': `exports.edition = 'theirs';`,
    'node_modules/sdk/index.js': `exports.edition = require('zod').edition;`,
    'models/a.ts': code(
      `import { edition } from 'sdk'; export default defineAsset({ name: 's.a', group: edition, ${ONE} });`,
    ),
  });
  expect([...definitions.values()][0].asset).toMatchObject({ group: 'theirs', texts: [{ file: 'models/a.ts' }] });
});

test.each([
  [asset('s.a', `${ONE},\nowner: 'x'`), /s\.a\.ts:3: this asset has no key owner\n.*owners/],
  [asset('s.a', `${ONE},\ntimeout: 5`), /:3: timeout: expected a duration/],
  [asset('s.a', `${ONE},\n${BY_DAY}`), /:3: the row has no field day/],
  [asset('s.a', `${ONE},\ncron: 'often'`), /:3: cron: 'often' is not a cron/],
  [asset('s.a', `${ONE},\naudits: ['not_nul(columns := (n))']`), /:3: there is no audit not_nul/],
  [asset('s.a', `${ONE}, deps: ['s.a']`), /its own deps/],
  [asset('s.a', `materialize() {},\nrow: z.object({ n: z.string().transform(Number) })`), /:3: field n has no one/],
  [asset('s.a', `materialize() {}, row: z.object({ n: column('int); DROP TABLE t; --') })`), /not the name of a type/],
  [asset('a', ONE), /name: expected schema\.table/],
  [{ ...asset('s.a', ONE), 'models/b.sql': 'MODEL (name s.a); SELECT 1' }, /s\.a is also defined/],
  [{ ...asset('s.a', `${ONE}, deps: ['s.b']`), 'models/b.sql': 'MODEL (name s.b); SELECT * FROM s.a' }, /cycle/],
  [{ 'models/a.ts': code(`defineAsset({ name: 's.a', ${ONE} });`) }, /a\.ts:2: this is defined but not exported/],
  [
    { 'models/a.ts': code(`import '../resources.ts';`), 'resources.ts': code('defineResources({});') },
    /would store these resources/,
  ],
  [{ 'models/a.ts': code('const = 1;') }, /a\.ts:2: Expected identifier/],
  [{ 'models/a.ts': code(`export default defineAsset();`) }, /this asset needs name/],
  [
    {
      ...asset('s.a', ONE),
      'sensors/a.ts': code(
        `export default defineSensor({ name: 'a', models: ['s.a', 's.aa'], holds: true, evaluate() {} });`,
      ),
    },
    /s\.a has no intervals to hold[^]*no model s\.aa/,
  ],
  [
    {
      ...asset('s.a', ONE),
      'audits/a.ts': code(
        `export default defineCheck({ name: 'a', model: 's.a', onFailure: 'quarantine', run: () => [] });`,
      ),
    },
    /only a check with row can quarantine/,
  ],
])('a faulty file is refused at its line: %#', async (files, message) => {
  await expect(load(files)).rejects.toThrow(message);
});
