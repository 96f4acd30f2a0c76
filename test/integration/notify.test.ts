import { notify } from '../../src/notify/outbox.ts';
import { loadConfig } from '../../src/project/config.ts';
import { Site } from '../../src/site.ts';
import { defer, eventually } from '../support/folder.ts';
import { receiver } from '../support/receiver.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const AUDITS = `audits (not_null(columns := (id)), forall(criteria := (kind NOT LIKE '%-value'), blocking := false))`;

/** Every string in a message of Temporal's, with payloads read as text. */
function textOf(value) {
  if (ArrayBuffer.isView(value)) return Buffer.from(value).toString();
  return typeof value === 'object' && value !== null ? Object.values(value).map(textOf).join(' ') : String(value);
}

test('webhooks hear of approvals, failures, warnings and breaks, and no secret or row leaves', async () => {
  let flaky = 0;
  const answers = {
    '/hangs/hook-secret': () => undefined,
    '/flaky/hook-secret': () => [503, 302][flaky++] ?? 200,
    '/refuses/hook-secret': () => 400,
  };
  const { url, received } = await receiver(({ path }) => (answers[path] ?? (() => 200))());
  const at = (name) => received.filter(({ path }) => path === `/${name}/hook-secret`);
  const box = await sandbox();
  box.model('shop.orders', `${DAILY}, ${AUDITS}`, `SELECT id, day, kind FROM raw.events WHERE ${IN_BATCH}`);
  box.model('shop.parsed', DAILY, `SELECT day, kind::int FROM raw.events WHERE kind = 'row-text' AND ${IN_BATCH}`);
  const worker = await box.startWorker(
    { TEMPORAL_UI_URL: 'http://ui.invalid' },
    '--concurrency',
    '1',
    '--log-level',
    'debug',
  );
  const database = await new Site(loadConfig({ project: box.root })).openDatabase();
  defer(() => database.close());
  const raise = (title, more) =>
    database.transaction((tx) => notify(tx, { event: 'break', environment: 'prod', title, ...more }));
  await raise('before any webhook');
  await box.deploy();
  await eventually(
    async () => (await box.value(`SELECT created_at < now() - interval '1.5s' FROM tidemark.notifications`)) === 't',
  );

  // The worker is not started again.
  box.configure(`notify:
  - ${url.replace('//', '//me:hook-secret%21@')}/json/hook-secret
  - { url: '${url}/slack/hook-secret', format: slack, events: [approvals] }
  - { url: '${url}/dev/hook-secret', environments: [dev] }
  - { url: '${url}/hangs/hook-secret' }
  - { url: '${url}/flaky/hook-secret', events: [failure, warning] }
  - { url: '${url}/refuses/hook-secret', events: [failure, break], name: strict }`);
  box.model('shop."<!channel> & co"', 'kind FULL', 'SELECT 1 AS n');
  const plan = await box.apply('prod', { requireApproval: true });
  await eventually(() => at('slack').length && at('hangs').length);
  await plan.approve();
  await plan.result();
  expect(at('slack')[0].body).toMatchObject({
    mrkdwn: false,
    text: expect.stringContaining('&lt;!channel&gt; &amp; co'),
  });

  await box.sql(`UPDATE raw.events SET kind = 'row-value' WHERE day = '2026-01-06'`);
  const warned = await box.run('2026-01-07');
  await box.sql(`UPDATE raw.events SET id = NULL, kind = 'row-text' WHERE day = '2026-01-07'`);
  const failed = await box.run('2026-01-08');
  expect(JSON.stringify(failed)).toContain('row-text');
  // A config that breaks leaves the webhooks as they were.
  box.configure(`notify: [${url}/json/hook-secret`);
  await database.transaction((tx) => notify(tx, { event: 'break', environment: 'prod', title: 'rolled back' }), {
    isTrial: true,
  });
  for (const title of ['a break', 'the same break']) await raise(title, { key: 'k' });
  await eventually(() => at('json').length === 4 && at('flaky').length === 4 && at('refuses').length === 2);

  expect(at('json').map(({ body }) => body)).toMatchObject([
    {
      event: 'approval',
      environment: 'prod',
      jobId: plan.id,
      url: expect.stringContaining(plan.workflowId),
      lines: expect.arrayContaining([expect.stringMatching(/^Data diff: (?!not ready)/)]),
    },
    {
      event: 'warning',
      jobId: warned.id,
      lines: [expect.any(String), expect.stringMatching(/^shop.orders: audit forall.*: 3 rows fail$/)],
    },
    { event: 'failure', title: `Run ${failed.id} for prod failed` },
    { event: 'break', title: 'a break' },
  ]);
  expect(at('json')[2].body.lines.slice(1).sort()).toEqual([
    'shop.orders: audit not_null(id): 3 rows fail',
    'shop.parsed: failed',
  ]);
  expect(at('json')[0].headers.authorization).toBe(`Basic ${btoa('me:hook-secret!')}`);
  expect(at('flaky').map(({ status, body }) => `${status} ${body.event}`)).toEqual([
    '503 warning',
    '302 warning',
    '200 warning',
    '200 failure',
  ]);
  expect([at('slack').length, at('dev').length, received.some(({ path }) => path === '/elsewhere')]).toEqual([
    1,
    0,
    false,
  ]);
  await eventually(
    async () => (await box.count(`tidemark.deliveries WHERE webhook = 'strict' AND state = 'refused'`)) === 2,
  );
  expect(JSON.stringify(received.map(({ body }) => body))).not.toMatch(/row-(text|value)/);
  expect(await worker.stop('SIGTERM')).toEqual([0, null]);

  // Everything that tidemark keeps or says.
  const tables = await box.sql(
    `SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relnamespace = 'tidemark'::regnamespace`,
  );
  const kept = await box.sql(tables.map(([table]) => `SELECT t::text FROM ${table} t`).join(' UNION ALL '));
  const { workflow } = await box.temporal();
  const warehouseId = plan.workflowId.split('-')[1];
  const said = [];
  for await (const { workflowId, runId } of workflow.list()) {
    if (!workflowId.includes(warehouseId)) continue;
    const handle = workflow.getHandle(workflowId, runId);
    said.push(textOf([await handle.fetchHistory(), (await handle.describe()).raw]));
  }
  const temporal = said.join();
  for (const expected of ['"webhook":"strict', '"model":"shop.orders', 'HTTP 302'])
    expect(temporal).toContain(expected);
  expect(worker.log).toMatch(/HTTP 503[^]+The config does not load|The config does not load[^]+HTTP 503/);
  const { password } = new URL(box.url);
  expect(password).toHaveLength(48);
  for (const secret of [password, 'hook-secret', url]) {
    for (const [place, text] of Object.entries({ temporal, tables: kept.join(), log: worker.log }))
      expect({ place, leaks: text.includes(secret) }).toEqual({ place, leaks: false });
  }
  expect(temporal + worker.log).not.toMatch(/row-(text|value)/);
});
