import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { down } from '../../src/local/service.ts';
import { defer, Folder } from '../support/folder.ts';
import { sandbox } from '../support/sandbox.ts';

const demo = (folder, env = {}) =>
  promisify(execFile)(process.execPath, ['examples/demo.mjs', folder.root], { env: { ...process.env, ...env } });

test('the demo replaces an earlier one, and ends with an approved change on servers of its own', async () => {
  const mine = await sandbox({ sql: '' });
  const folder = new Folder({ 'demo/.demo': '', 'demo/models/left_over.sql': 'nonsense' });
  defer(() => down(join(folder.root, 'demo')));
  const { stdout, stderr } = await demo(folder, {
    TIDEMARK_DATABASE_URL: mine.url,
    SQLMESH__GATEWAYS__MAIN__CONNECTION__URL: mine.url,
    TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS,
  });
  expect(stdout).toContain('awaiting_approval');
  expect(stderr).toContain('nothing is computed');
  const [, page] = /Stop them .* down\n +Web page +(\S+)\n$/.exec(stdout);
  expect((await fetch(page)).status).toBe(200);
  const [, remedy] = /late data[^]*order_id 70001[^]*To mend it +(tidemark .*staging.orders.*)/.exec(stdout);
  expect(stdout).toContain(`$ ${remedy} --auto-apply`);
  expect(stdout + stderr).toMatch(/accepted_values\(status\) of staging.orders: 1 row fails/);
  expect(stdout).toContain('in prod: no breaks.');
  expect(await mine.value(`SELECT count(*) FROM pg_namespace WHERE nspname IN ('raw', 'tidemark')`)).toBe('0');

  const ask = (...args) => folder.json('-p', 'demo', ...args);
  expect((await ask('history')).history.slice(-4)).toMatchObject([
    {},
    {},
    { approvedBy: 'demo' },
    { changes: { length: 12 } },
  ]);
  const revenue = `SELECT count(DISTINCT order_date) >= 90, sum(orders) = (SELECT count(*) FROM shop.orders WHERE status = 'delivered' AND (channel <> 'store' OR order_date < current_date - 2)) FROM reports.daily_revenue`;
  expect((await ask('fetchdf', revenue)).rows).toEqual([['t', 't']]);
  expect((await fetch(/Temporal UI +(\S+)\n.*Try more/.exec(stdout)[1])).status).toBe(200);
  expect((await ask('down')).stopped).toContain('ui');
  await expect(fetch(page)).rejects.toThrow();
}, 240_000);

test('it deletes no folder that it did not make', async () => {
  await expect(demo(new Folder({ 'demo/notes.txt': '' }))).rejects.toThrow('is not from an earlier demo');
});
