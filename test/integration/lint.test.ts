import { DAILY, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

const CAREFUL = 'grain id, audits (not_null(columns := (id)))';

async function shop(config = '') {
  const box = await sandbox({ config, sql: `${EVENTS}; ALTER TABLE raw.events ADD at timestamptz` });
  box.write({ 'seeds/ids.csv': 'id\n1\n' });
  box.model('shop.ids', `kind SEED (path '../seeds/ids.csv'), ${CAREFUL}`);
  box.model(
    'shop.orders',
    `${DAILY}, ${CAREFUL}`,
    `SELECT id, day, at AS paid, at AT TIME ZONE 'UTC' AS paid_utc FROM raw.events WHERE ${IN_BATCH}`,
  );
  box.model('shop.days', CAREFUL, 'SELECT id,\n  paid_utc::date AS sound,\n  paid::date AS shaky\nFROM shop.orders');
  box.model('mart.all', DAILY, 'SELECT id, day FROM shop.orders');
  return box;
}

test('lint uses the types that PostgreSQL gives, writes nothing, and succeeds on warnings', async () => {
  const box = await shop();
  const { findings, ...counts } = await box.json('lint');
  expect(counts).toEqual({ enabled: true, models: 4, errors: 0, warnings: 4 });
  expect(findings.map(({ file, line, rule }) => `${file}:${line} ${rule}`)).toEqual([
    'models/mart.all.sql:1 missing_grain',
    'models/mart.all.sql:1 missing_audit',
    'models/mart.all.sql:2 missing_time_filter',
    'models/shop.days.sql:4 zone_dependent_view',
  ]);
  expect(await box.value(`SELECT count(*) FROM pg_namespace WHERE nspname ~ '^(tidemark|shop)'`)).toBe('0');
});

test('an error fails the command, unless its model is left out', async () => {
  const box = await shop('linter: {rules: [zone_dependent_view]}');
  const failed = await box.cli('lint', '--select-model', 'shop.*');
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(/^models\/shop.days.sql:4: error: the cast .* \[zone_dependent_view\]\n.*AT TIME ZONE/);
  expect(failed.stdout).toContain('1 error and 0 warnings in 3 models.');
  expect(await box.json('lint', '--model', 'shop.ids', '--model', '+mart.all')).toMatchObject({ models: 3, errors: 0 });
  await expect(box.tidemark.lint({ selectModels: ['shop.day'] })).rejects.toThrow('Did you mean shop.days?');
});

test('a model that PostgreSQL refuses is reported at its line', async () => {
  const box = await shop();
  box.model('mart.all', '', 'SELECT id FROM shop.orders, shop.ids');
  await expect(box.tidemark.lint()).rejects.toThrow('models/mart.all.sql:2: column reference "id" is ambiguous');
});

test('a linter that is turned off says so', async () => {
  const box = await shop('linter: {enabled: false, rules: ALL}');
  expect(await box.cli('lint')).toMatchObject({ code: 0, stdout: expect.stringContaining('Nothing was checked') });
});

test('git: without git says what to install', async () => {
  const box = await shop();
  expect(await box.cli('lint', '--model', 'git:main', { PATH: box.root })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Install it, or put it on the PATH'),
  });
});
