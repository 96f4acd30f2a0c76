import { eventually } from '../support/folder.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const orders = (amount) =>
  `SELECT id, day, kind, (${amount})::numeric(8, 2) AS amount FROM raw.events WHERE ${IN_BATCH}`;
const EDITED = 'CASE id WHEN 10 THEN 31337.25 ELSE amount END';

test('environments are compared by model, over the intervals that both cover', async () => {
  const box = await sandbox();
  box.model('shop.orders', `${DAILY}, grain id`, orders('amount'));
  box.model('shop.kinds', 'kind FULL', 'SELECT DISTINCT kind FROM raw.events');
  box.model('shop.listed', 'kind VIEW', 'SELECT id, amount FROM shop.orders');
  await box.deploy();
  box.model('shop.orders', `${DAILY}, grain id`, orders(EDITED));
  box.model('shop.fresh', 'kind VIEW', 'SELECT 1 AS id');
  await box.deploy('dev', { start: '2026-01-03' });

  const report = await box.json('table_diff', 'prod:dev');
  expect(report).toMatchObject({ equal: false, onlyInSource: [], onlyInTarget: ['shop.fresh'] });
  expect(report.diffs).toMatchObject([
    {
      model: 'shop.orders',
      equal: false,
      rows: { source: 9, target: 9, matching: 8, different: 1, onlyInSource: 0, onlyInTarget: 0, duplicateKeys: 0 },
      intervals: { compared: [['2026-01-03T00:00:00Z', '2026-01-06T00:00:00Z']], onlyInTarget: [] },
    },
    { model: 'shop.listed', grain: [], rows: { matching: 8, onlyInSource: 7, onlyInTarget: 1 } },
  ]);
  const { stdout } = await box.cli('table_diff', 'prod:dev', 'shop.orders');
  expect(stdout).toContain('Compared over the intervals that both sides cover: 2026-01-03');
  expect(stdout).toContain('only the source covers them: 2026-01-01');

  const diffs = async (...args) => (await box.tidemark.tableDiff(...args)).diffs;
  const model = 'shop.orders';
  expect(await diffs('prod', 'dev', { model, allIntervals: true })).toMatchObject([{ rows: { onlyInSource: 6 } }]);
  expect(await diffs('raw.events', 'prod', { model })).toMatchObject([{ grain: ['id'], rows: { matching: 15 } }]);
  await expect(diffs('prod', 'dev', { model: 'shop.order' })).rejects.toThrow('Did you mean shop.orders?');
  await expect(diffs('prod', 'dve')).rejects.toThrow('There is no environment, plan or table dve.');
  await expect(diffs('prod', 'raw.events')).rejects.toThrow('with one model');
  await expect(diffs('prod', 'dev', { where: "kind = 'a'" })).rejects.toThrow(/^shop.listed: --where/);

  box.model('shop.kinds', 'kind FULL', 'SELECT kind FROM raw.events');
  await box.deploy('bare', { skipBackfill: true });
  expect(await diffs('prod', 'bare', { selectModels: ['shop.kinds'] })).toMatchObject([
    { equal: false, rows: null, reason: "The target's table has not been built." },
  ]);

  box.model('shop.kinds', 'kind FULL', 'SELECT DISTINCT kind FROM raw.events');
  box.model('shop.orders', `${DAILY}, grain id`, orders('amount + 1'));
  await box.deploy('later', { effectiveFrom: '2026-01-04' });
  expect(await diffs('prod', 'later', { model })).toMatchObject([
    { rows: { matching: 9, different: 6 }, intervals: { onlyInSource: [], onlyInTarget: [] } },
  ]);

  // A scan would wait for this lock.
  const holder = await box.session();
  await holder.sql(`BEGIN; LOCK TABLE ${await box.tidemark.tableName('shop.kinds')}`);
  expect(await diffs('prod', 'dev', { selectModels: ['shop.k*'] })).toMatchObject([{ equal: true, rows: null }]);
});

test('a waiting plan carries its diff, which holds up no approval and shows Temporal no values', async () => {
  const box = await sandbox();
  box.model('shop.orders', `${DAILY}, grain id`, orders('amount'));
  box.model('shop.broken', 'kind VIEW', 'SELECT 1 AS id');
  await box.deploy();
  box.model('shop.orders', `${DAILY}, grain id`, orders(EDITED));
  box.model('shop.broken', 'kind VIEW', "SELECT (kind || '31337')::int AS id FROM raw.events");
  const first = await box.apply('prod', { requireApproval: true });
  const diff = await eventually(async () => (await first.status()).diff);
  expect(diff.diffs.find(({ model }) => model === 'shop.orders').rows).toMatchObject({ matching: 14, different: 1 });
  const counts = '14 rows matching (93.33%), 1 different';
  const { stdout } = await box.cli('status', first.id);
  expect(stdout).toContain(`shop.orders: ${counts}`);
  expect(stdout).toContain('shop.broken: Reading it failed with SQL error 22P02.');
  const workflow = (await box.temporal()).workflow.getHandle(first.workflowId);
  await eventually(async () => (await workflow.query('__temporal_workflow_metadata')).currentDetails.includes(counts));
  const results = (await workflow.fetchHistory()).events
    .flatMap((event) => event.activityTaskCompletedEventAttributes?.result?.payloads ?? [])
    .map(({ data }) => Buffer.from(data).toString());
  expect(results.join()).toContain(counts);
  expect(results.join() + JSON.stringify(diff)).not.toContain('31337');
  expect((await box.cli('table_diff', `prod:${first.id}`, 'shop.orders', '--show-sample')).stdout).toContain(
    '100.00 → 31337.25',
  );
  await first.reject();
  await first.wait();
  await expect(box.tidemark.tableDiff('prod', first.id)).rejects.toThrow('is rejected');

  box.model('shop.broken', 'kind VIEW', 'SELECT 2 AS id FROM pg_sleep(600)');
  const second = await box.apply('prod', { requireApproval: true });
  const sleeping = () => box.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'");
  await eventually(sleeping);
  await second.approve();
  expect(await second.result()).toMatchObject({ phase: 'promoted', diff: null, notice: null });
  await eventually(async () => (await sleeping()) === 0);
});
