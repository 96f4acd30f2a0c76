import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';
import { DAILY, DAY_6, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

const FILE = 'models/orders.sql';
const ORDERS = `MODEL (
  name shop.orders, ${DAILY}, owner finance, description 'Orders',
  contract true,
  columns (
    id int NOT NULL,
    day date,
    kind text,
    amount numeric(6, 2) not null
  ),
  grain id,
  column_descriptions (amount = 'Before tax'),
  column_units (amount = 'EUR'),
  allowed_values (kind = ('a', 'b', 'c', 'NO')),
  freshness '26 hours',
  completeness '99.5%',
  audits (volume_anomaly)
);
SELECT id, day, kind, amount FROM shop.staged WHERE ${IN_BATCH}`;

async function shop() {
  const box = await sandbox({ files: { [FILE]: ORDERS } });
  box.model('shop.staged', 'kind FULL', 'SELECT * FROM raw.events');
  box.edit = (...pairs) => box.write({ [FILE]: pairs.reduce((text, [from, to]) => text.replace(from, to), ORDERS) });
  return box;
}

const failureOf = ({ models }) => models.find(({ failure }) => failure)?.failure.message;

test('a query that does not yield the contract fails the plan with file and line, and so does a faulty contract', async () => {
  const box = await shop();
  expect((await box.plan()).isEmpty).toBe(false);
  for (const [from, to, message] of [
    [
      'SELECT id,',
      'SELECT id::bigint,',
      ':5: shop.orders breaks its contract: the query yields id as bigint, not integer',
    ],
    [
      'amount FROM',
      'amount * 1 AS amount FROM',
      ':8: shop.orders breaks its contract: the query yields amount as numeric, not numeric(6,2)',
    ],
    ['day, kind,', 'day,', ':7: shop.orders breaks its contract: the query does not yield column kind'],
    [
      'amount FROM',
      'amount, 1 AS one FROM',
      ':18: shop.orders breaks its contract: the query yields column one (integer)',
    ],
    ['kind text', 'kind txet', ':7: type "txet" does not exist'],
    [/ {2}columns \([^]*?\n {2}\),/, '', ':3: a contract needs columns'],
    ['grain id', 'grain di', ':10: grain names di, which is not a column of the contract'],
    ["(kind = ('a'", "(day = ('a'", ':13: invalid input syntax for type date'],
    ["'26 hours'", "'soon'", ':14: freshness: expected a length of time'],
    ["'26 hours'", "(max_age := '1 day', column := kind)", ':14: freshness: kind is of type text'],
    ["'26 hours'", "(max_age := '1 day', colum := day)", ':14: freshness: expected'],
    ["'99.5%'", '99.5', ':15: completeness: expected a share'],
    [DAILY, 'kind FULL', ':15: completeness counts intervals'],
  ]) {
    box.edit([from, to]);
    await expect(box.plan()).rejects.toThrow(FILE + message);
  }
  box.edit();
  box.model('shop.staged', 'kind FULL', 'SELECT id, day, kind, amount::float8 FROM raw.events');
  const { code, stderr } = await box.cli('plan', '--explain');
  expect([code, stderr]).toEqual([1, expect.stringContaining(`${FILE}:8: shop.orders breaks its contract`)]);
});

test('rows are held to the contract, an edit that breaks readers needs consent, and it is shown and exported', async () => {
  const box = await shop();
  box.model(
    'shop.history',
    `kind SCD_TYPE_2_BY_COLUMN (unique_key id, columns *), contract true, grain id, columns (id int NOT NULL, n bigint)`,
    'SELECT 1 AS id, count(*) AS n FROM raw.events',
  );
  await box.deploy();
  for (const [day, row, audit] of [
    [7, `NULL, '2026-01-06', 'a', 1`, 'contract_not_null(id)'],
    [8, `1, '2026-01-06', 'a', 1`, 'contract_grain(id)'],
    [9, `100, '2026-01-06', 'z', 1`, 'contract_values(kind)'],
  ]) {
    await box.sql(`DELETE FROM raw.events WHERE amount = 1; INSERT INTO raw.events VALUES (${row})`);
    expect(failureOf(await box.run(`2026-01-0${day}`))).toContain(`audit ${audit} of shop.orders`);
  }
  expect([await box.count('shop.orders'), await box.count('shop.history')]).toEqual([15, 2]);
  await box.sql('DELETE FROM raw.events WHERE amount = 1');
  await box.run('2026-01-10');

  for (const [line, what, ...edits] of [
    [5, 'changes id from integer to bigint', ['id int', 'id bigint'], ['SELECT id,', 'SELECT id::bigint,']],
    [4, 'drops column kind', ['kind text,', ''], ['day, kind,', 'day,'], [/allowed_values.*/, '']],
    [8, 'lets amount be NULL', [' not null', '']],
    [10, 'no longer has one row for each (id)', ['grain id', 'grain (id, day)']],
    [12, 'no longer has amount in EUR', ['EUR', 'USD']],
    [13, 'allows new values in kind', ["'c'", "'c', 'd'"]],
    [3, 'withdraws the contract', ['contract true', 'contract false']],
  ]) {
    box.edit(...edits);
    await expect(box.plan('dev')).rejects.toThrow(
      `${FILE}:${line}: this change breaks the contract that shop.orders has in prod: it ${what}`,
    );
  }
  const allowed = await box.json(
    'plan',
    '--explain',
    '--execution-time',
    DAY_6,
    '--allow-contract-break',
    'shop.orders',
  );
  expect(allowed.hazards).toMatchObject([{ name: 'breaks-contract', model: 'shop.orders' }]);
  await box.deploy('dev', { allowContractBreaks: ['shop.orders'] });
  expect((await box.plan('dev')).isEmpty).toBe(true);
  await expect(box.plan()).rejects.toThrow('withdraws the contract');
  box.edit(['kind text,', ''], ['day, kind,', 'day,'], [/allowed_values.*/, '']);
  const forward = { forwardOnly: true, allowDestructiveModels: ['shop.orders'] };
  await expect(box.plan('prod', forward)).rejects.toThrow('in prod: it drops column kind');
  box.write({ [FILE]: null });
  await expect(box.plan()).rejects.toThrow('it removes the model');
  box.edit([", 'NO'", ''], ['kind text', 'kind text NOT NULL'], ['26 hours', '2 days']);
  expect(await box.plan()).toMatchObject({
    backfills: [],
    audits: ['shop.orders'],
    hazards: [{ name: 'loosens-sla' }],
  });

  expect(await box.tidemark.contracts.get('shop.staged')).toBeNull();
  expect((await box.cli('contract', 'show', 'shop.orders')).stdout).toMatch(
    /amount +numeric\(6,2\) NOT NULL +EUR +Before tax/,
  );
  expect((await box.cli('contract', 'show', 'shop.order')).stderr).toContain('Did you mean shop.orders?');
  const { stdout } = await box.cli('contract', 'export');
  const [, exported] = parseAllDocuments(stdout, { version: '1.1' }).map((document) => document.toJS());
  expect(exported).toMatchObject({
    ...{ apiVersion: 'v3.1.0', kind: 'DataContract', id: 'shop.orders', status: 'active', team: { name: 'finance' } },
    slaProperties: [{ property: 'latency', value: 26, unit: 'h', element: 'orders.day' }, { value: 99.5 }],
  });
  expect(exported.schema[0].properties).toMatchObject([
    { name: 'id', logicalType: 'integer', required: true, primaryKey: true, unique: true },
    { name: 'day', logicalType: 'date', required: false, partitioned: true },
    {
      name: 'kind',
      quality: [{ metric: 'invalidValues', arguments: { validValues: ['a', 'b', 'c', 'NO'] }, mustBe: 0 }],
    },
    { physicalType: 'numeric(6,2)', description: 'Before tax', customProperties: [{ property: 'unit', value: 'EUR' }] },
  ]);
  const [proposed] = await box.tidemark.contracts.export({ names: ['shop.orders'], fromFiles: true });
  expect([proposed.status, proposed.version === exported.version]).toEqual(['proposed', false]);
});

test("a source's contract is enforced in plans and at ingest, and a model's types are never cast at run time", async () => {
  const entry = `- name: raw.events
  contract: true
  columns:
    id: int NOT NULL
    kind: text
  grain: id
  allowed_values: { kind: [a, b, c] }
`;
  const box = await sandbox({ sql: EVENTS, files: { 'external_models.yaml': entry } });
  box.model(
    'shop.orders',
    `${DAILY}, contract true, columns (day date, amount numeric(6,2))`,
    `SELECT day, amount FROM raw.events WHERE ${IN_BATCH}`,
  );
  await box.deploy();
  for (const [change, undo, message] of [
    [
      'UPDATE raw.events SET id = NULL WHERE id = 1',
      'UPDATE raw.events SET id = 1 WHERE id IS NULL',
      'contract_not_null(id) of source raw.events',
    ],
    [
      `INSERT INTO raw.events VALUES (1)`,
      'DELETE FROM raw.events WHERE day IS NULL',
      'contract_grain(id) of source raw.events',
    ],
    [
      `INSERT INTO raw.events VALUES (0, NULL, 'z')`,
      'DELETE FROM raw.events WHERE id = 0',
      'contract_values(kind) of source',
    ],
    [
      'ALTER TABLE raw.events ALTER amount TYPE numeric(9,4)',
      'ALTER TABLE raw.events ALTER amount TYPE numeric(6,2)',
      'columns of its contract (amount)',
    ],
    [
      'ALTER TABLE raw.events RENAME id TO key',
      'ALTER TABLE raw.events RENAME key TO id',
      'contract_columns of source',
    ],
    ['ALTER TABLE raw.events ALTER id TYPE bigint', 'SELECT', 'column id is bigint, not integer'],
  ]) {
    await box.sql(change);
    expect(failureOf(await box.run('2026-01-07'))).toContain(message);
    await box.sql(undo);
  }
  expect(await box.count('shop.orders')).toBe(15);
  await expect(box.plan()).rejects.toThrow(
    'external_models.yaml:4: source raw.events breaks its contract: column id is bigint',
  );
  await box.tidemark.createExternalModels();
  expect(parse(readFileSync(`${box.root}/external_models.yaml`, 'utf8'))).toEqual(parse(entry));

  await box.sql('ALTER TABLE raw.events ALTER id TYPE int, ADD note text');
  expect((await box.run('2026-01-07')).phase).toBe('completed');
  expect(await box.tidemark.contracts.get('raw.events')).toMatchObject({
    isSource: true,
    columns: [{ name: 'id', type: 'integer', notNull: true }, { allowedValues: ['a', 'b', 'c'] }],
  });

  box.write({ 'external_models.yaml': `${entry}  owner: ann\n` });
  expect((await box.plan()).changes[0].reasons).toEqual(['contract of a source changed']);

  await box.sql('CREATE TABLE raw.rates AS SELECT 1 AS rate');
  box.model('shop.rates', 'contract true, columns (rate int)', 'SELECT rate FROM raw.rates');
  await box.deploy('prod', { executionTime: '2026-01-07' });
  await box.sql('DROP TABLE raw.rates CASCADE; CREATE TABLE raw.rates AS SELECT 1.5 AS rate');
  expect(failureOf(await box.run('2026-01-07'))).toContain('no longer yields the columns');
});
