import { builtBy, sandbox } from '../support/sandbox.ts';

const nested = (depth) => `${'SELECT id FROM ('.repeat(depth)}SELECT 1 AS id${') AS inner_query'.repeat(depth)}`;

test('a cycle is reported with its path', async () => {
  const box = await sandbox();
  for (const [name, parent] of ['ab', 'bc', 'ca', 'da']) box.model(`shop.${name}`, '', `SELECT * FROM shop.${parent}`);
  await expect(box.plan()).rejects.toThrow(
    /^models\/shop.a.sql:1: .*cycle: shop.a -> shop.b -> shop.c -> shop.a\n[^\n]*$/,
  );
});

test.each([
  ['subqueries', nested(240), nested(5000)],
  ['operators', `SELECT 1${' + 1'.repeat(700)} AS id`, `SELECT 1${' + 1'.repeat(20_000)} AS id`],
  [
    'unions',
    `SELECT 1 AS id${' UNION ALL SELECT 1'.repeat(700)}`,
    `SELECT 1 AS id${' UNION ALL SELECT 1'.repeat(20_000)}`,
  ],
])('%s are planned up to the stated depth, and refused past it', async (_, deep, tooDeep) => {
  const box = await sandbox();
  box.model('shop.deep', 'kind FULL', deep);
  expect(builtBy(await box.json('plan', '--explain'))).toEqual(['shop.deep']);
  box.model('shop.deep', 'kind FULL', tooDeep);
  expect(await box.cli('plan', '--explain')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^models\/shop.deep.sql:2: .*nested too deeply\n.*The limit is/),
  });
});

test('a chain of 2,000 models is planned', async () => {
  const box = await sandbox();
  for (let i = 0; i < 2000; i++)
    box.model(`shop.m${i}`, 'kind FULL', `SELECT id FROM ${i === 0 ? 'raw.events' : `shop.m${i - 1}`}`);
  expect((await box.json('plan', '--explain')).backfills).toHaveLength(2000);
});
