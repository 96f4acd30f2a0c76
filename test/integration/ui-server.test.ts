import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startUi } from '../support/browser.ts';
import { defer } from '../support/folder.ts';
import { DAILY, DAY_6, IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

/** Not with fetch, which sets Host itself. */
async function ask(url, headers = {}, body = undefined) {
  const sent = request(url, { method: body === undefined ? 'GET' : 'POST', headers }).end(body);
  const [response] = await once(sent, 'response');
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

const bearerOf = (url) => ({ authorization: `Bearer ${new URL(url).searchParams.get('token')}` });

test('only the holder of the token decides, from the page itself, and not when it is read-only', async () => {
  const box = await sandbox();
  box.model('s.events', DAILY, `SELECT * FROM raw.events WHERE ${IN_BATCH}`);
  const handle = await box.apply('prod', { requireApproval: true });
  await handle.wait({ untilApproval: true });
  const [{ url, origin }, viewer] = await Promise.all([startUi(box), startUi(box, ['--read-only'])]);
  const bearer = bearerOf(url);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}$/);

  const first = await ask(url);
  expect(first.headers['content-security-policy']).toMatch(/default-src 'self'.*frame-ancestors 'none'/);
  const cookie = first.headers['set-cookie'][0].split(';')[0];
  const statusOf = async (path, headers) => (await ask(origin + path, headers)).status;
  for (const path of ['/', '/?token=wrong', '/static/main.js', '/api/site']) expect(await statusOf(path)).toBe(401);
  expect(await statusOf('/assets/s.events', { cookie })).toBe(200);
  expect(await statusOf('/static/none.js', { cookie })).toBe(404);
  expect(await statusOf('/api/site', { cookie })).toBe(401);
  expect(await statusOf('/api/site', bearer)).toBe(200);
  expect(await statusOf('/api/decide', bearer)).toBe(404);

  const approval = JSON.stringify({ id: handle.id, verdict: 'approve' });
  const refused = [
    [origin, {}, approval, 401],
    [origin, { cookie }, approval, 401],
    [origin, bearerOf(viewer.url), approval, 401],
    [origin, { ...bearer, origin: 'https://example.com' }, approval, 403],
    [origin, { ...bearer, origin: viewer.origin }, approval, 403],
    [origin, { ...bearer, origin: 'null' }, approval, 403],
    [origin, { ...bearer, host: 'example.com', origin: 'http://example.com' }, approval, 403],
    [origin, bearer, '{', 400],
    [origin, bearer, JSON.stringify({ id: handle.id, verdict: 'cancel' }), 400],
    [viewer.origin, bearerOf(viewer.url), approval, 403],
  ];
  for (const [server, headers, body, status] of refused)
    expect([headers, (await ask(`${server}/api/decide`, headers, body)).status]).toEqual([headers, status]);
  expect(await handle.status()).toMatchObject({ phase: 'awaiting_approval', decidedBy: null });

  const rejection = JSON.stringify({ id: handle.id, verdict: 'reject', comment: 'Not today' });
  expect((await ask(`${origin}/api/decide`, { ...bearer, origin }, rejection)).status).toBe(200);
  expect(await handle.wait()).toMatchObject({ phase: 'rejected', comment: 'Not today' });

  const { port } = new URL(url);
  for (const more of [[], ['--detach']])
    expect((await box.cli('ui', '--port', port, ...more)).stderr).toContain(`Port ${port} is in use`);
  defer(() => box.cli('down'));
  const detached = await box.json('ui', '--detach');
  expect(await box.json('ui', '--detach')).toEqual(detached);
  expect((await ask(detached.url)).status).toBe(200);
  expect(statSync(join(box.root, '.tidemark/ui.token')).mode & 0o077).toBe(0);
  for (const file of ['ui.log', 'ui.service.json'])
    expect(readFileSync(join(box.root, '.tidemark', file), 'utf8')).not.toContain(detached.url.split('=')[1]);
  expect(await box.json('down')).toEqual({ stopped: ['ui'] });
});

test('health, intervals and quality follow failures, restatements and eras', async () => {
  const box = await sandbox();
  const { tidemark } = box;
  const audits = `audits (accepted_range(column := amount, min_v := 0), not_null(columns := (kind), on_failure := 'quarantine'))`;
  box.model('s.events', `${ONE_BY_ONE}, ${audits}`, `SELECT * FROM raw.events WHERE ${IN_BATCH}`);
  const daily = (total) => `SELECT day, ${total} AS total FROM s.events WHERE ${IN_BATCH} GROUP BY day`;
  box.model('s.daily', `${ONE_BY_ONE}, tags (finance)`, daily('sum(100 / amount)'));
  box.model('s.shown', 'kind VIEW', 'SELECT * FROM s.daily');
  box.model('s.whole', 'kind FULL', 'SELECT count(*) FROM raw.events');
  await box.sql('UPDATE raw.events SET kind = NULL WHERE id = 4');
  await box.deploy('dev');
  const promotion = await box.apply();
  await promotion.result();

  const healthAt = async (executionTime) =>
    Object.fromEntries((await tidemark.assets('prod', { executionTime })).map(({ name, health }) => [name, health]));
  const runsOf = async (name, executionTime) =>
    (await tidemark.asset(name, 'prod', { executionTime })).intervals.map(
      ({ start, end, state }) => `${start.slice(8, 10)}-${end.slice(8, 10)} ${state}`,
    );
  const board = () => tidemark.quality('prod', { end: '2026-01-08', days: 8 });
  const statuses = async () => (await board()).feeds[0].statuses.join(' ').trim();
  const all = (health) => ({
    'raw.events': null,
    's.events': health,
    's.daily': health,
    's.shown': health,
    's.whole': health,
  });
  expect(await healthAt(DAY_6)).toEqual(all('fresh'));
  expect(await healthAt('2026-01-07')).toEqual(all('gaps'));
  expect(await tidemark.assets('prod', { selectModels: ['tag:finance+'] })).toMatchObject([
    { name: 's.daily' },
    { name: 's.shown' },
  ]);
  // Dev built and checked the tables that prod serves.
  expect(await statuses()).toBe('passed quarantined passed passed passed');
  expect(await promotion.checks()).toMatchObject([
    { counts: { passed: 4, quarantined: 1 } },
    { counts: { passed: 5 } },
  ]);
  expect((await board()).days[1]).toMatchObject({ checks: 2, breaks: 1, quarantined: 1 });
  expect((await tidemark.qualityOf('s.events', '2026-01-02')).quarantined).toMatchObject({
    count: 1,
    rows: [{ payload: { id: '4', amount: '40.00' } }],
  });
  expect((await tidemark.qualityOf('s.events', '2026-01-03')).quarantined.count).toBe(0);

  // An audit stops one model on the 7th, and a division by zero its reader on the 6th.
  await box.sql('UPDATE raw.events SET amount = 0 WHERE id = 16; UPDATE raw.events SET amount = -1 WHERE id = 19');
  await box.run('2026-01-07');
  const failed = await box.run('2026-01-09');
  expect(await healthAt('2026-01-09')).toEqual({ ...all('failing'), 's.shown': 'gaps', 's.whole': 'fresh' });
  expect(await runsOf('s.events', '2026-01-09')).toEqual(['01-07 done', '07-08 failed', '08-09 missing']);
  expect(await runsOf('s.daily', '2026-01-09')).toEqual(['01-06 done', '06-07 failed', '07-09 missing']);
  expect((await tidemark.asset('s.daily')).failure.message).toContain('division by zero');
  expect(await statuses()).toBe('passed quarantined passed passed passed passed failed');
  const { evidence, findings } = await tidemark.qualityOf('s.events', '2026-01-07');
  expect(evidence[0]).toMatchObject({ status: 'failed', run: failed.id, stands: true, rolledBack: true });
  expect(findings[0].sample.rows).toMatchObject([expect.arrayContaining(['19', '-1.00'])]);

  await box.sql('UPDATE raw.events SET amount = 1 WHERE amount <= 0');
  const restate = (start, end, more) => ({
    executionTime: '2026-01-09',
    restateModels: ['s.events'],
    start,
    end,
    ...more,
  });
  await box.deploy('prod', restate('2026-01-06', '2026-01-06'));
  await box.run('2026-01-09');
  expect(await healthAt('2026-01-09')).toEqual(all('fresh'));
  expect(await statuses()).toBe('passed quarantined passed passed passed passed mended passed');

  // The old failure of the 7th does not come back with its gap.
  await box.deploy('prod', restate('2026-01-07', '2026-01-07', { skipBackfill: true }));
  expect(await healthAt('2026-01-09')).toEqual({ ...all('stale'), 's.whole': 'fresh' });
  expect(await runsOf('s.events', '2026-01-09')).toEqual(['01-07 done', '07-08 stale', '08-09 done']);
  await box.run('2026-01-09');

  box.model('s.daily', ONE_BY_ONE, daily('sum(amount)'));
  await box.deploy('prod', { executionTime: '2026-01-09', forwardOnly: true, effectiveFrom: '2026-01-05' });
  const asset = await tidemark.asset('s.daily', 'prod', { executionTime: '2026-01-10' });
  expect(asset).toMatchObject({
    ...{ parents: ['s.events'], children: ['s.shown'], doneUntil: '2026-01-09T00:00:00Z' },
    counts: { done: 8, missing: 1, stale: 0, failed: 0 },
    eras: [{ to: '2026-01-05T00:00:00Z' }, { to: null }],
  });
  expect(asset.batches[0]).toMatchObject({ start: '2026-01-08T00:00:00Z', intervals: 1, rows: 1 });
  expect((await tidemark.asset('raw.events')).columns).toHaveLength(4);
  await expect(tidemark.asset('s.dayly')).rejects.toThrow('Did you mean s.daily?');
  await expect(tidemark.quality('prod', { end: 'soon' })).rejects.toThrow('is not a time');
  expect((await tidemark.activity({ type: 'run', limit: 3 })).jobs).toMatchObject([
    { done: 2 },
    { failedModels: 0 },
    { id: failed.id },
  ]);
});
