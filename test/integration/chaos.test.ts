import { readFileSync } from 'node:fs';
import { SABOTAGE } from '../../bench/chaos/build.mjs';
import { faultsIn, lossesBetween } from '../../bench/chaos/oracle.mjs';
import { execute } from '../../src/local/programs.ts';

test('a short storm with each kind of fault breaks no guarantee', async () => {
  const options = '--seed 1 --faults 14 --gap 300 --burst 7 --recoveries 0 --patience 150'.split(' ');
  const { stdout, stderr } = await execute(process.execPath, ['bench/chaos/run.mjs', ...options], {
    timeout: 240_000,
  }).catch((failure) => failure);
  expect(stderr).not.toContain('VIOLATION');
  const { violations, faults, jobs, reads } = JSON.parse(stdout);
  expect([violations, Object.keys(faults).length]).toEqual([[], 11]);
  // How many runs get through so short a storm is a matter of timing.
  expect(jobs['run of prod: completed']).toBeGreaterThan(0);
  expect(reads).toBeGreaterThan(0);
}, 300_000);

test('the oracle notices each kind of wrong data', () => {
  const orders = [0, 1, 2, 3, 4, 5].map((id) => ({ id, day: Math.floor(id / 3), version: 1, logic: 1, audited: true }));
  const withThird = (change) => orders.with(2, { ...orders[2], ...change });
  const found = (rows, end) => [...faultsIn({ orders: rows }, end)].join();
  const end = { days: 2, version: 1, logic: 1, fixes: [0, 0] };
  expect(found(orders, end)).toBe('');
  expect(found(withThird({ audited: null }))).toMatch(/^an unaudited row/);
  expect(found([...orders, orders[5]])).toMatch(/^a duplicate/);
  expect(found(orders.slice(3))).toMatch(/^a hole/);
  expect(found(withThird({ version: 2 }))).toMatch(/^a mix of versions/);
  expect(found(withThird({ amount: 2001 }), end)).toMatch(/^a wrong row/);
  const lost = (rows) => [...lossesBetween({ orders }, { orders: rows }, false)].join();
  expect(lost(orders.slice(0, 3))).toMatch(/^a hole/);
  expect(lost(withThird({ logic: 2 }))).toMatch(/^rewritten history/);
});

test.each(Object.values(SABOTAGE).flat())('the sabotage of %s still finds its place', (file, text) => {
  expect(readFileSync(`dist/${file}`, 'utf8').split(text)).toHaveLength(2);
});
