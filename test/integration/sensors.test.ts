import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { defer, eventually } from '../support/folder.ts';
import { changesOf, sandbox, statesOf } from '../support/sandbox.ts';

test('the example loads from an HTTP API behind a sensor', async () => {
  const api = spawn(process.execPath, ['examples/rates/api.mjs']);
  defer(() => api.kill());
  const url = String((await once(api.stdout, 'data'))[0]).trim();
  const post = (path) => fetch(url + path, { method: 'POST' });
  const box = await sandbox({ sql: '' });
  cpSync('examples/rates', box.root, { recursive: true });
  box.configure();
  appendFileSync(join(box.root, '.env'), `BANK_URL=${url}\n`);
  await box.startWorker();
  const prices = async () =>
    (await box.sql(`SELECT price_of_100_euros FROM finance.prices WHERE currency = 'USD' ORDER BY day`)).flat();

  expect((await box.plan()).warnings).toEqual([expect.stringContaining('only as far as sensor bank finds')]);

  // A sensor that fails stops what it holds.
  const failed = await (await box.apply()).wait();
  expect(statesOf(failed)['finance.rates']).toBe('failed');
  expect(JSON.stringify(failed)).toMatch(/BANK_TOKEN is not set/);

  appendFileSync(join(box.root, '.env'), 'BANK_TOKEN=example-token\n');
  expect((await box.cli('plan', '--auto-apply')).code).toBe(0);
  expect(await prices()).toEqual(['108.10', '108.20', '108.30']);
  expect((await box.json('sensor', 'list')).sensors).toMatchObject([{ name: 'bank', cursor: null, lastTickAt: null }]);

  await post('/close');
  await post('/correct/2026-01-02');
  const [ticked] = (await box.json('sensor', 'tick')).sensors;
  expect(ticked).toMatchObject({ cursor: '1', readyUntil: '2026-01-04', error: null });
  expect(await (await box.tidemark.job(ticked.runId)).result()).toMatchObject({ requestedBy: 'sensor bank' });
  expect(await prices()).toEqual(['108.10', '108.21', '108.30', '108.40']);
  expect(await box.tidemark.sensors.tick('bank')).toMatchObject([{ cursor: '1', runId: null }]);

  // With the cursor gone the correction comes again, and its key keeps it from being restated twice.
  await box.sql('UPDATE tidemark.sensors SET cursor = NULL');
  expect(await box.tidemark.sensors.tick('bank')).toMatchObject([{ cursor: '1', runId: null }]);

  const schedules = await box.tidemark.schedules.sync();
  defer(() => box.tidemark.schedules.delete());
  expect(schedules).toContainEqual(expect.objectContaining({ crons: ['@every 2s'], state: 'active' }));
  await post('/close');
  await eventually(async () => (await prices()).length === 5);

  expect((await box.json('assets')).assets).toMatchObject([
    {
      ...{ name: 'finance.rates', kind: 'partitioned', group: 'treasury', owners: ['data-platform'] },
      ...{ tags: ['external'], deps: ['finance.currencies'], sensors: ['bank'] },
      lastMaterialization: { intervalStart: '2026-01-05T00:00:00Z', rows: 2, metadata: { offered: 3 } },
    },
  ]);
  expect((await box.cli('assets', 'finance.rates')).stdout.match(/"offered":3/g)).toHaveLength(6);
});

test('a sensor refreshes a whole table once for each key, and only its deployed code runs', async () => {
  const sensor = (result) => ({
    'sensors/inbox.ts': `import { defineSensor } from 'tidemark';
      import { readFileSync } from 'node:fs';
      export default defineSensor({ name: 'inbox', models: ['s.total'], evaluate: ({ cursor }) => (${result}) });`,
  });
  const box = await sandbox({
    files: { ...sensor(`JSON.parse(readFileSync('inbox.json', 'utf8'))`), 'inbox.json': '{}' },
  });
  box.model('s.total', 'kind FULL', 'SELECT count(*) AS n FROM raw.events');
  box.model('s.twice', 'kind FULL', 'SELECT 2 * n AS n FROM s.total');
  await box.deploy('prod', { executionTime: undefined });
  const tick = async (result) => {
    box.write({ 'inbox.json': JSON.stringify(result) });
    const [ticked] = await box.tidemark.sensors.tick();
    if (ticked.runId) await (await box.tidemark.job(ticked.runId)).result();
    return ticked;
  };

  box.write(sensor(`{ cursor: 'unplanned' }`));
  const plan = await box.plan();
  expect(changesOf(plan)).toEqual({ 's.total': 'metadata' });
  expect(plan.changes[0]).toMatchObject({ reasons: ['sensors changed'], diff: expect.stringContaining('unplanned') });

  await box.sql('DELETE FROM raw.events WHERE id > 10');
  await tick({ cursor: 'a', runs: [{ key: 'a.csv' }] });
  expect(await box.value('SELECT n FROM s.twice')).toBe('20');
  await box.sql('DELETE FROM raw.events WHERE id > 5');
  expect(await tick({ runs: [{ key: 'a.csv' }] })).toMatchObject({ cursor: 'a', runId: null });

  // Nothing of a faulty result takes effect.
  expect(await tick({ cursor: 'b', runs: [{ key: 'b.csv' }, { models: ['s.twice'] }] })).toMatchObject({
    ...{ cursor: 'a', runId: null },
    error: "sensors/inbox.ts:3: its result, runs: expected one of the sensor's models: s.total",
  });
  expect(await box.value(`SELECT body ->> 'title' FROM tidemark.notifications`)).toBe('Sensor inbox for prod failed');
  expect(await box.tidemark.sensors.reset('inbox', { cursor: 'z' })).toMatchObject([{ cursor: 'z', error: null }]);
  await tick({ runs: [{ key: 'a.csv' }] });
  expect(await box.value('SELECT n FROM s.twice')).toBe('10');
  await expect(box.tidemark.sensors.tick('inbx')).rejects.toThrow(/no sensor inbx.*inbox/);
});
