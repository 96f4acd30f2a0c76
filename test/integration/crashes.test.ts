import { createServer, connect } from 'node:net';
import { defer, eventually } from '../support/folder.ts';
import { AT_GATE, gateOf, finishWhileFrozen, giveUpOnAttempt, withGatedModel } from '../support/gate.ts';
import { IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

async function gated(kind) {
  const box = withGatedModel(await sandbox(), kind);
  await box.deploy();
  return box;
}

test('D4: two runs on the same gap write each row once', async () => {
  const box = await gated();
  await box.startWorker();
  await box.shut();
  const runs = [await box.start(), await box.start()];
  await eventually(
    async () =>
      (await box.count(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)) === 2,
  );
  await box.open();
  await Promise.all(runs.map((run) => run.result()));
  expect(await box.copies()).toEqual([30, 30]);
  expect((await box.batchesOf(runs[0])) + (await box.batchesOf(runs[1]))).toBe(1);
});

test('a batch whose connection is cut is tried again', async () => {
  const box = await gated();
  await box.shut();
  const run = await box.start();
  await box.sql(`SELECT pg_terminate_backend(${await eventually(box.waiting)})`);
  await box.open();
  await run.result();
  expect(await box.copies()).toEqual([30, 30]);
});

test('cancel stops the running SQL, and readers keep what was committed', async () => {
  const box = await gated();
  await box.shut();
  const run = await box.start();
  await eventually(box.waiting);
  expect((await run.status()).models).toMatchObject([{ model: 'shop.orders', state: 'building', done: 0, total: 5 }]);
  expect((await box.cli('cancel', run.id)).code).toBe(0);
  expect((await run.wait()).phase).toBe('cancelled');
  expect([await box.waiting(), await box.copies()]).toEqual([undefined, [15, 15]]);
});

test('pause lets the running batch commit, and resume goes on', async () => {
  const box = await gated(ONE_BY_ONE);
  await box.shut();
  const run = await box.start();
  await eventually(box.waiting);
  await box.json('pause', run.id);
  await eventually(async () => (await run.status()).paused);
  await box.open();

  const child = (await box.temporal()).workflow.getHandle(`${run.workflowId}/shop.orders`);
  await eventually(
    async () => (await child.query('status')).paused && (await child.describe()).raw.pendingActivities.length === 0,
  );
  expect(await box.copies()).toEqual([18, 18]);
  await box.json('resume', run.id);
  await run.result();
  expect(await box.copies()).toEqual([30, 30]);
});

test('a run that a promotion overtakes goes on with the new definitions', async () => {
  const box = await gated(ONE_BY_ONE);
  await box.shut();
  const run = await box.start();
  await eventually(box.waiting);
  await run.pause();
  await eventually(async () => (await run.status()).paused);
  await box.open();
  box.model('shop.orders', ONE_BY_ONE, `SELECT -id AS id, day FROM raw.events WHERE ${IN_BATCH}`);
  await box.deploy();
  expect(await box.count('shop.orders WHERE id < 0')).toBe(18);
  await run.resume();
  await run.result();
  expect([await box.count('shop.orders WHERE id < 0'), await box.copies()]).toEqual([30, [30, 30]]);
});

test('a workflow that is terminated in Temporal shows as failed, and its SQL is stopped', async () => {
  const box = await gated();
  await box.shut();
  const run = await box.start();
  await eventually(box.waiting);
  await (await box.temporal()).workflow.getHandle(run.workflowId).terminate();
  expect(await run.wait()).toMatchObject({ phase: 'failed', error: expect.stringContaining('terminated') });
  expect(await box.waiting()).toBeUndefined();
});

// These end their workers, so they come after the tests that can share one.
test('a worker that is told to stop hands its batch to another', async () => {
  const box = await gated();
  await box.shut();
  const run = await box.start();
  await eventually(box.waiting);
  const [exit] = await Promise.all([box.workers[0].stop('SIGTERM'), box.startWorker()]);
  expect(exit).toEqual([0, null]);
  await box.open();
  await run.result();
  expect(await box.copies()).toEqual([30, 30]);
});

test('D5: a frozen worker loses its locks to the retry, and its batch counts once', async () => {
  const box = withGatedModel(await sandbox());
  // With a slot to spare, its open poll would swallow the retry.
  const frozen = await box.startWorker({}, '--concurrency', '1');
  await box.deploy();
  await box.shut();
  const run = await box.start();
  await eventually(box.waiting);
  await finishWhileFrozen(box, run, frozen);
  await eventually(() => /Activity (failed|completed as cancelled)|not found/i.test(frozen.log));
  expect([await box.copies(), await box.batchesOf(run)]).toEqual([[30, 30], 1]);
});

test('D5: a worker that dies between COMMIT and its reply does not write again', async () => {
  const box = withGatedModel(await sandbox());
  let isArmed = false;
  // A relay that passes the batch's COMMIT on to the server, and kills the worker before the answer.
  const { hostname, port } = new URL(box.url);
  const relay = createServer((client) => {
    const server = connect(Number(port), hostname);
    let hasWritten = false;
    client.on('data', (data) => {
      hasWritten ||= isArmed && data.includes('INSERT INTO tidemark.batches');
      if (hasWritten && data.includes('COMMIT')) doomed.kill('SIGKILL');
    });
    client.on('error', () => server.end());
    server.on('error', () => client.end());
    client.pipe(server).pipe(client);
  });
  await new Promise((listening) => relay.listen(0, hostname, listening));
  defer(() => relay.close());
  const doomed = await box.startWorker({ WAREHOUSE: box.url.replace(`:${port}/`, `:${relay.address().port}/`) });
  await box.deploy();

  isArmed = true;
  const run = await box.start();
  await eventually(async () => doomed.signalCode && (await box.copies())[0] === 30);
  expect((await box.tidemark.jobs())[0]).toMatchObject({ id: run.id, phase: 'running' });
  await box.startWorker();
  await giveUpOnAttempt(box, run);
  await run.result();
  expect([await box.copies(), await box.batchesOf(run)]).toEqual([[30, 30], 1]);
});

test('several workers share a plan', async () => {
  const box = await sandbox();
  const gate = gateOf(box);
  for (const name of ['a', 'b']) box.model(`shop.${name}`, 'kind FULL', `SELECT 1 AS one${AT_GATE}`);
  await Promise.all([1, 2].map(() => box.startWorker({}, '--concurrency', '1')));
  await gate.shut();
  const handle = await box.apply();
  await eventually(
    async () =>
      (await box.count(`pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)) === 2,
  );
  await gate.open();
  expect((await handle.result()).phase).toBe('promoted');
});
