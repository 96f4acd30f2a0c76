import { eventually } from '../support/folder.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

test('a run during a forward-only promotion shows no interval whose logic the switch then changes', async () => {
  const box = await sandbox();
  const orders = (logic) =>
    box.model('shop.orders', DAILY, `SELECT DISTINCT day, ${logic} AS logic FROM raw.events WHERE ${IN_BATCH}`);
  const logics = async (model) => (await box.sql(`SELECT logic FROM shop.${model} ORDER BY day`)).join('');
  orders(1);
  box.model('shop.below', DAILY, `SELECT day, logic FROM shop.orders WHERE ${IN_BATCH}`);
  box.model('shop.whole', 'kind FULL', 'SELECT day, logic FROM shop.orders');
  await box.deploy();

  // An open transaction on the view keeps the promotion between its boundary and its switch.
  const reader = await box.session();
  await reader.sql('BEGIN; SELECT FROM shop.orders');
  orders(2);
  const plan = await box.apply('prod', { forwardOnly: true });
  await eventually(async () => (await plan.status()).notice?.includes('using shop.orders'));
  const run = await box.tidemark.run('prod', { executionTime: '2026-01-08' });
  await eventually(async () => (await run.status()).notice?.includes('about to promote a change of shop.orders'));
  expect(await logics('orders')).toBe('11111');

  // A pause lets the run through, so the boundary has to move.
  await plan.pause();
  await run.result();
  expect(await logics('orders')).toBe('1111111');
  await reader.sql('COMMIT');
  await plan.resume();
  await plan.result();
  await box.run('2026-01-09');
  for (const model of ['orders', 'below', 'whole']) expect([model, await logics(model)]).toEqual([model, '11111112']);
});
