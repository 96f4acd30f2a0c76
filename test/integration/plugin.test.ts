import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { Client } from '@temporalio/client';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { TidemarkPlugin } from '../../src/index.ts';
import { codec } from '../fixtures/host/codec.mjs';
import { eventually } from '../support/folder.ts';
import { startProgram } from '../support/program.ts';
import { DAILY, DAY_6, IN_BATCH, sandbox } from '../support/sandbox.ts';

Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });

test("a user's workflows plan, run and wait beside their own work, and replay", async () => {
  const box = await sandbox();
  box.model('shop.orders', DAILY, `SELECT id, day, 100 / amount AS n FROM raw.events WHERE ${IN_BATCH}`);
  box.model('shop.recent', 'kind VIEW', 'SELECT id FROM shop.orders');
  box.model('shop.total', 'kind FULL', 'SELECT count(*) AS n FROM shop.orders');
  const taskQueue = box.database;
  const host = await startProgram([resolve('test/fixtures/host/workers.mjs'), box.root, taskQueue]);
  const client = await box.temporal();
  const start = (type, ...args) => client.workflow.start(type, { taskQueue, workflowId: randomUUID(), args });
  const execute = async (...args) => (await start(...args)).result();
  const call = (...args) => execute('call', ...args);
  const waitFor = (interval, timeout) => call('waitForInterval', { model: 'shop.orders', ...interval }, timeout);
  const waitingPlan = () =>
    eventually(async () => (await box.tidemark.jobs()).find(({ phase }) => phase === 'awaiting_approval'));

  expect(await Promise.all([execute('hello', 'you'), execute('other')])).toEqual(['hello you', 'default other']);
  expect((await call('startRun')).error).toContain('There is no environment prod');

  // The wait begins before there is any environment, and a configured approval holds for a child too.
  box.configure('approval: {environments: [prod]}');
  const early = waitFor({ model: 'Shop.Recent', start: '2026-01-05' });
  const parent = await start('call', 'startPlan', { executionTime: DAY_6 });
  const { id, requestedBy } = await waitingPlan();
  expect(requestedBy).toBe(`workflow ${parent.workflowId}`);
  await box.json('approve', id);
  expect([await parent.result(), await early]).toEqual([{ jobId: id, phase: 'promoted' }, true]);
  expect(await call('startPlan', { executionTime: DAY_6 })).toBeNull();

  expect(
    await Promise.all([
      waitFor({ start: '2026-01-01', end: '2026-01-05' }),
      waitFor({ start: '2026-01-05 23:00' }),
      waitFor({ model: 'shop.total', start: '2026-01-05' }),
      ...['shop.orders', 'shop.recent', 'shop.total'].map((model) =>
        waitFor({ model, start: '2026-01-05', end: '2026-01-06' }, '1s'),
      ),
      waitFor({ model: 'shop.order', start: '2026-01-05' }),
      waitFor({ start: '2025-01-05' }),
      waitFor({ start: 'soon' }),
    ]),
  ).toEqual([
    ...[true, true, true, false, false, false],
    ...['Did you mean shop.orders?', 'outside its start and end', "'soon' is not a time"].map((text) => ({
      error: expect.stringContaining(text),
    })),
  ]);

  // The command's work, and that of a worker whose payloads no other can read.
  await box.json('run', '--execution-time', '2026-01-07');
  const sealed = new Client({ connection: client.connection, dataConverter: { payloadCodecs: [codec] } });
  const args = ['startRun', { executionTime: '2026-01-08' }];
  const run = await sealed.workflow.execute('call', {
    taskQueue: `${taskQueue}-sealed`,
    workflowId: randomUUID(),
    args,
  });
  expect([run.phase, await box.value('TABLE shop.total')]).toEqual(['completed', '21']);
  await box.sql(`UPDATE raw.events SET amount = 0 WHERE day = '2026-01-08'`);
  expect(await call('startRun', { executionTime: '2026-01-09' })).toEqual({ error: 'shop.orders failed.' });

  box.configure();
  // With eras, each part of the time is asked of the table that serves it.
  box.model('shop.orders', DAILY, `SELECT id, day, amount + 0.0 AS n FROM raw.events WHERE ${IN_BATCH}`);
  await box.json(
    'plan',
    '--auto-apply',
    '--forward-only',
    '--effective-from',
    '2026-01-08',
    '--execution-time',
    '2026-01-10',
  );
  const ends = ['2026-01-09', '2026-01-10'].map((end, i) => waitFor({ start: '2026-01-02', end }, ['1m', '1s'][i]));
  expect(await Promise.all(ends)).toEqual([true, false]);

  box.model('shop.total', 'kind FULL', 'SELECT no_such_column FROM shop.orders');
  expect((await call('startPlan')).error).toMatch(/^The project has problems at models\/shop.total.sql:2; [^_]+$/);
  box.model('shop.total', 'kind FULL', 'SELECT 1 AS n');
  const cancelled = await start('call', 'startPlan', { executionTime: '2026-01-10', requireApproval: true });
  const handle = await box.tidemark.job((await waitingPlan()).id);
  await cancelled.cancel();
  expect((await handle.wait()).phase).toBe('cancelled');
  expect(await host.stop('SIGHUP')).toEqual([0, null]);

  const plugins = [new TidemarkPlugin({ project: box.root })];
  const histories = [parent.workflowId, handle.workflowId].map(async (workflowId) => ({
    workflowId,
    history: await client.workflow.getHandle(workflowId).fetchHistory(),
  }));
  const errors = [];
  const options = { workflowsPath: resolve('test/fixtures/host/workflows.mjs'), plugins };
  for await (const { error } of Worker.runReplayHistories(options, await Promise.all(histories))) errors.push(error);
  expect(errors).toEqual([undefined, undefined]);

  const foreign = { taskQueue, workflowBundle: { code: '' }, dataConverter: { payloadCodecs: [codec] } };
  await expect(plugins[0].configureWorker(foreign)).rejects.toThrow('pass the plugin to bundleWorkflowCode');
  await expect(plugins[0].configureWorker({ taskQueue, connection: {} })).rejects.toThrow('npm ls @temporalio/worker');
  await (await plugins[0].host()).database.close();
}, 240_000);
