import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { DAILY, IN_BATCH, sandbox, statesOf } from '../support/sandbox.ts';

const EVENTS = `SELECT id, day, kind, amount FROM raw.events WHERE ${IN_BATCH}`;
const checksOf = ({ models }) => models.flatMap(({ failure, warnings }) => failure?.checks ?? warnings);

test('passes and rolled-back failures are on record, and a failure gives a query that finds its rows', async () => {
  const box = await sandbox();
  const audits = `not_null(columns := kind), row_count(min_v := 3), recency(column := day, max_age := '1 day')`;
  box.model('shop.orders', `${DAILY}, audits (${audits}, unique_values(columns := id))`, EVENTS);
  box.model(
    '"=cmd".shown',
    'audits (accepted_range(column := amount, min_v := 0))',
    'SELECT id, amount FROM shop.orders',
  );
  await box.deploy();

  await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 17');
  const gated = await box.run('2026-01-07');
  expect(await box.sql(checksOf(gated)[0].query)).toEqual([['17', '-1.00']]);
  expect(
    await box.sql(
      `SELECT DISTINCT audit, status, rolled_back FROM tidemark.evidence WHERE run = '${gated.id}' ORDER BY 1`,
    ),
  ).toEqual([
    ['accepted_range(amount)', 'failed', 't'],
    ['not_null(kind)', 'passed', 't'],
    ['recency(day)', 'passed', 't'],
    ['row_count(3..)', 'passed', 't'],
    ['unique_values(id)', 'passed', 't'],
  ]);

  await box.sql(
    `UPDATE raw.events SET id = 1, amount = 1 WHERE id = 17; DELETE FROM raw.events WHERE day = '2026-01-07'`,
  );
  const failed = await box.run('2026-01-08');
  const [empty, stale, repeated] = checksOf(failed);
  expect([empty.outcome, stale.audit]).toEqual([
    'in 2026-01-07, the row count is 0, expected at least 3',
    'recency(day)',
  ]);
  expect(await box.sql(repeated.query)).toEqual([['1', '2']]);
  expect((await box.cli('status', failed.id)).stdout).toMatch(/1 key repeats\n.*\n +1 +2\n +To see them all:\n +WITH /);
  expect(await box.value(`SELECT status FROM tidemark.latest_evidence WHERE audit = 'unique_values(id)'`)).toBe(
    'failed',
  );

  const records = parse((await box.cli('evidence')).stdout, { columns: true });
  expect(records).toHaveLength(await box.count('tidemark.evidence'));
  expect(records.find(({ status, measure }) => status === 'failed' && measure === 'row count')).toMatchObject({
    run: failed.id,
    environment: 'prod',
    model: 'shop.orders',
    interval_start: '2026-01-07T00:00:00Z',
    interval_end: '2026-01-08T00:00:00Z',
    expected: '3',
    actual: '0',
    variance: '-3',
    rolled_back: 'true',
  });
  expect(records.filter(({ measure, rolled_back }) => measure === 'row count' && rolled_back === 'false')).toHaveLength(
    5,
  );
  await box.sql(`UPDATE tidemark.check_results SET actual = '=1+1', expected = '-1+1' WHERE id = 1`);
  expect(parse((await box.cli('evidence')).stdout, { columns: true })[0]).toMatchObject({
    actual: "'=1+1",
    expected: "'-1+1",
  });
  const { evidence } = await box.json('evidence', '--run', failed.id, '--status', 'failed');
  expect(evidence.map(({ variance }) => variance)).toEqual(['-3', '-86400', '1']);
  const mistyped = await box.cli('evidence', '--model', 'shop.order');
  expect([mistyped.code, mistyped.stderr]).toEqual([1, expect.stringContaining('no evidence of model shop.order')]);

  // The command takes the audits from the files, and all rows unless it has dates.
  box.model('shop.orders', `${DAILY}, audits (forall(criteria := id <> 2))`, EVENTS);
  const all = await box.cli('audit');
  expect([all.code, all.stdout]).toEqual([
    1,
    expect.stringContaining('2 checks in prod: 1 passed, 0 warned, 1 failed.'),
  ]);
  const later = await box.json('audit', '--model', 'shop.orders', '-s', '2026-01-02');
  expect(await box.sql(`SELECT audit, status FROM tidemark.evidence WHERE run = '${later.run}'`)).toEqual([
    ['forall(id <> 2)', 'passed'],
  ]);
  box.model('shop.orders', `${DAILY}, audits (not_null(columns := nope))`, EVENTS);
  box.model('shop.fresh', 'audits (not_null(columns := n))', 'SELECT 1 AS n');
  const { passed, errors } = await box.tidemark.audit();
  expect([passed, errors.map(({ message }) => message).sort()]).toEqual([
    false,
    [
      expect.stringContaining('shop.orders.sql:1: column "nope"'),
      expect.stringContaining('prod has no shop.fresh yet'),
    ],
  ]);
});

test("a source's audits gate its readers, also through views, and standalone audits run in plans and runs", async () => {
  const box = await sandbox({
    files: {
      'external_models.yaml': `- name: raw.events
  audits:
    - { name: not_null, columns: "[id]" }
    - { name: accepted_values, column: kind, is_in: [a, b, c], error_if: 2 }
    - below(cap := 1000)`,
      'audits/all.sql': `AUDIT (name below); SELECT * FROM @this_model WHERE amount > @cap;
        AUDIT (name few_orders, standalone true, owner ann); SELECT count(*) FROM shop.direct HAVING count(*) > 14;
        AUDIT (name same_orders, standalone true, blocking true, depends_on (shop.far));
        SELECT id FROM shop.direct EXCEPT SELECT id FROM shop.far;`,
    },
  });
  box.model('shop.near', '', 'SELECT * FROM raw.events');
  box.model('shop.middle', '', 'SELECT * FROM shop.near');
  box.model('shop.far', DAILY, `SELECT id, day FROM shop.middle WHERE ${IN_BATCH} AND id <> 20`);
  box.model('shop.direct', DAILY, EVENTS);
  box.model('shop.apart', 'kind FULL', 'SELECT 1 AS one');
  const plan = await box.plan();
  expect([plan.views.length, plan.lint, plan.audits]).toEqual([5, [], expect.arrayContaining(['few_orders'])]);
  expect(checksOf(await box.deploy())).toMatchObject([
    { model: 'few_orders', status: 'warned', sample: { rows: [['15']] } },
  ]);
  expect((await box.plan()).isEmpty).toBe(true);
  await box.tidemark.createExternalModels();
  expect(readFileSync(`${box.root}/external_models.yaml`, 'utf8')).toContain('below(cap := 1000)');
  expect((await box.plan()).backfills).toEqual([]);

  await box.sql(`UPDATE raw.events SET kind = 'z' WHERE id IN (16, 17)`);
  const status = await box.run('2026-01-07');
  expect(statesOf(status)).toMatchObject({ 'shop.direct': 'failed', 'shop.near': 'failed', 'shop.apart': 'done' });
  expect([await box.count('shop.direct'), await box.count('shop.far')]).toEqual([15, 15]);
  expect(checksOf(status)[0]).toMatchObject({ source: 'raw.events', outcome: '2 rows fail' });
  expect((await box.sql(checksOf(status)[0].query)).map(([id]) => id)).toEqual(['16', '17']);
  const { results } = await box.tidemark.audit();
  expect(results.map(({ audit, status }) => `${audit} ${status}`).sort()).toEqual([
    'accepted_values(kind) failed',
    'below(cap := 1000) passed',
    'few_orders warned',
    'not_null(id) passed',
    'same_orders passed',
  ]);

  await box.sql(`UPDATE raw.events SET kind = 'a' WHERE id = 16`);
  expect((await box.run('2026-01-07')).phase).toBe('completed');
  expect(
    await box.count(`tidemark.evidence WHERE model = 'shop.far' AND source = 'raw.events' AND status = 'warned'`),
  ).toBe(1);
  expect(statesOf(await box.run('2026-01-08'))).toMatchObject({ 'shop.far': 'done', same_orders: 'failed' });

  // Another environment runs an audit again when what it reads is its own.
  box.model('shop.far', DAILY, `SELECT id, day FROM shop.middle WHERE ${IN_BATCH} AND id <> 3`);
  await expect(box.deploy('dev')).rejects.toThrow('audit same_orders');
  box.write({ 'audits/all.sql': 'AUDIT (name below); SELECT * FROM @this_model WHERE amount > @cap' });
  expect((await box.deploy()).phase).toBe('promoted');
});
