import { WorkflowUpdateFailedError } from '@temporalio/client';
import { DAILY, DAY_6, IN_BATCH, sandbox } from '../support/sandbox.ts';
import { eventually } from '../support/folder.ts';

async function waitingPlan(config = '') {
  const box = await sandbox({ config });
  box.model('shop.orders', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
  await box.startWorker();
  const flags = config ? [] : ['--require-approval'];
  const { planId, workflowId } = await box.json(
    'plan',
    '--auto-apply',
    '--detach',
    '--execution-time',
    DAY_6,
    ...flags,
  );
  const handle = await box.tidemark.job(planId);
  await handle.wait({ untilApproval: true });
  return { box, planId, handle, workflow: (await box.temporal()).workflow.getHandle(workflowId) };
}

test('the CLI approves, and the history keeps who did', async () => {
  const { box, planId, workflow } = await waitingPlan();
  expect(await box.json('status', planId)).toMatchObject({
    phase: 'awaiting_approval',
    models: [{ model: 'shop.orders', done: 5, rows: 15 }],
  });
  expect(await workflow.query('status')).toMatchObject({ phase: 'awaiting_approval', done: 1, total: 1 });
  expect((await workflow.query('__temporal_workflow_metadata')).currentDetails).toContain('Send a Signal');
  expect(await box.exists('shop.orders')).toBe(false);

  await box.json('approve', planId, '--comment', "it's right", { TIDEMARK_USER: 'reviewer' });
  expect((await box.cli('wait', planId)).code).toBe(0);
  expect(await box.count('shop.orders')).toBe(15);
  expect((await box.json('history')).history).toMatchObject([
    { planId, approvedBy: 'reviewer', comment: "it's right" },
  ]);
  expect(await box.cli('approve', planId)).toMatchObject({
    code: 1,
    stderr: `${planId} has already ended as promoted.\n`,
  });
});

test.each([
  ['no payload', [], { approvedBy: 'unnamed', comment: null }],
  ['a name', [{ by: 'on-call', comment: 'fine' }], { approvedBy: 'on-call', comment: 'fine' }],
  ['bare text', ['fine\0'], { comment: 'fine' }],
  ['nonsense', [{ by: 7, comment: [] }], { approvedBy: 'unnamed', comment: null }],
])('a signal with %s approves', async (_, payload, expected) => {
  const { handle, workflow } = await waitingPlan();
  await workflow.signal('approve', ...payload);
  expect(await handle.result()).toMatchObject({ phase: 'promoted', ...expected });
  expect(await workflow.result()).toEqual({ phase: 'promoted' });
});

test('an update approves, and refuses a second approval', async () => {
  const { handle, workflow } = await waitingPlan();
  await workflow.signal('pause');
  await workflow.executeUpdate('approve', { args: [{ by: 'first' }] });
  await expect(workflow.executeUpdate('approve')).rejects.toThrow(WorkflowUpdateFailedError);
  await workflow.signal('resume');
  expect((await handle.result()).approvedBy).toBe('first');
});

test('an approval that comes before the build is kept', async () => {
  const box = await sandbox();
  box.model('shop.one', 'kind FULL', 'SELECT 1 AS one');
  const handle = await box.tidemark.apply(await box.plan(), { requireApproval: true, allowNoWorker: true });
  await handle.approve({ by: 'early' });
  await box.startWorker();
  expect((await handle.result()).approvedBy).toBe('early');
});

test.each([
  ['rejected', ({ box, planId }) => box.json('reject', planId, '--comment', 'no')],
  ['cancelled', ({ box, planId }) => box.json('cancel', planId)],
  ['cancelled', ({ workflow }) => workflow.signal('cancel')],
])('a waiting plan can be %s', async (phase, end) => {
  const waiting = await waitingPlan();
  await end(waiting);
  const { code, stdout } = await waiting.box.cli('wait', waiting.planId, '--json');
  expect([code, JSON.parse(stdout).phase, await waiting.box.exists('shop.orders')]).toEqual([1, phase, false]);
});

test('a configured approval cannot be skipped, and expires', async () => {
  const { box, handle } = await waitingPlan('approval: {environments: [prod], timeout: 1 second}');
  expect((await handle.wait()).phase).toBe('expired');
  expect((await (await box.apply('prod', { requireApproval: false })).wait()).phase).toBe('expired');
  expect((await box.deploy('dev')).phase).toBe('promoted');
  expect(await box.exists('shop.orders')).toBe(false);
});

test('a waiting plan outlives its worker and its files', async () => {
  const { box, handle } = await waitingPlan();
  await box.workers[0].stop();
  box.removeModel('shop.orders');
  await handle.approve();
  await eventually(async () => (await handle.status()).notice?.includes('No worker is running'));
  await box.startWorker();
  await handle.result();
  expect(await box.count('shop.orders')).toBe(15);
});
