import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { findPostgres } from '../../src/local/postgres-program.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

test('a warehouse that is restored from a dump goes on from where the dump was taken', async () => {
  const box = await sandbox();
  const major = Math.floor((await box.value('SHOW server_version_num')) / 10_000);
  const bin = await findPostgres(process.env, undefined, major, console.error);
  const dump = join(box.root, 'warehouse.dump');
  const orders = (amount) =>
    box.model(
      'shop.orders',
      `${DAILY}, audits (unique_values(columns := (id)))`,
      `SELECT id, day, kind, ${amount} AS amount FROM raw.events WHERE ${IN_BATCH}`,
    );
  box.model('shop.kinds', 'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key kind)', 'SELECT DISTINCT kind FROM shop.orders');
  box.model('shop.totals', 'kind VIEW', 'SELECT count(*) AS orders, sum(amount) AS amount FROM shop.orders');
  const totals = async () => (await box.sql('TABLE shop.totals'))[0].map(Number);
  const DAY_8 = '2026-01-08';

  orders('1');
  await box.deploy();
  orders('10');
  await box.deploy('prod', { forwardOnly: true, effectiveFrom: '2026-01-05' });
  expect(await totals()).toEqual([15, 42]);
  execFileSync(join(bin, 'pg_dump'), ['--format=custom', '--file', dump, box.url]);

  orders('10 + 0 * id');
  await box.deploy('prod', { forwardOnly: true, executionTime: DAY_8 });
  await box.sql('DROP SCHEMA raw, shop, tidemark, tidemark_data CASCADE');
  execFileSync(join(bin, 'pg_restore'), ['--exit-on-error', '--dbname', box.url, dump]);

  expect(await totals()).toEqual([15, 42]);
  orders('10');
  expect((await box.plan()).changes).toEqual([]);
  expect((await box.run(DAY_8)).succeeded).toBe(true);
  expect(await totals()).toEqual([21, 102]);
  orders('100');
  await box.deploy('prod', { forwardOnly: true, effectiveFrom: '2026-01-07', executionTime: DAY_8 });
  expect([await totals(), await box.count('shop.kinds')]).toEqual([[21, 372], 3]);
});
