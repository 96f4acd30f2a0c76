import { defer, eventually } from '../support/folder.ts';
import { receiver } from '../support/receiver.ts';
import { DAILY, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

const ORDERS = `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`;

test('Q3: freshness and completeness follow the rows, whatever the kind, and a column of NULLs is no pass', async () => {
  const box = await sandbox({
    sql: `${EVENTS}; DELETE FROM raw.events WHERE day = '2026-01-02' OR day > '2026-01-06'; CREATE TABLE raw.loads (at timestamptz)`,
    files: { 'external_models.yaml': '- name: raw.loads\n  freshness: { column: at, max_age: 1 hour }\n' },
  });
  const fresh = "freshness '26 hours'";
  box.model('shop.orders', `${DAILY}, ${fresh}, completeness (min := '80%', window := '5 days')`, ORDERS);
  box.model(
    'shop.coded',
    `kind INCREMENTAL_BY_TIME_RANGE (time_column (day, '%Y%m%d')), time_zone 'Asia/Tokyo', ${fresh}`,
    `SELECT to_char(day, 'YYYYMMDD')::int AS day FROM raw.events`,
  );
  box.model('shop.shown', fresh, 'SELECT * FROM shop.orders');
  box.model('shop.loads', `kind FULL, cron '0 6 * * *', ${fresh}`, 'SELECT * FROM raw.loads');
  box.model('shop.nulls', `kind FULL, freshness (column := at, max_age := '1 day')`, 'SELECT NULL::date AS at');
  await box.sql(`INSERT INTO raw.loads VALUES ('2026-01-06 06:30Z'), ('2099-01-01Z')`);
  await box.deploy('prod', { executionTime: '2026-01-06 06:00' });

  const measured = async (executionTime) =>
    Object.fromEntries(
      (await box.tidemark.contracts.check({ executionTime })).results.map(({ name, term, actual, isBreach }) => [
        term === 'freshness' ? name : term,
        [actual && Number(actual) / (term === 'freshness' ? 3600 : 1), isBreach],
      ]),
    );
  expect(await measured('2026-01-06 07:00')).toEqual({
    'raw.loads': [0.5, false],
    'shop.orders': [7, false],
    'shop.coded': [16, false],
    'shop.shown': [7, false],
    'shop.loads': [1, false],
    'shop.nulls': [null, true],
    completeness: [80, false],
  });
  expect(await measured('2026-01-07 03:00')).toMatchObject({
    'raw.loads': [20.5, true],
    'shop.orders': [27, true],
    'shop.shown': [27, true],
    'shop.loads': [21, false],
    completeness: [80, false],
  });

  // Runs that succeed without rows, in a new era.
  box.model(
    'shop.orders',
    `${DAILY}, ${fresh}, completeness (min := '80%', window := '5 days')`,
    ORDERS.replace('id,', '-id AS id,'),
  );
  await box.deploy('prod', { executionTime: '2026-01-07', forwardOnly: true });
  await box.run('2026-01-09');
  await box.sql('ALTER TABLE raw.loads RENAME TO gone');
  expect(await measured('2026-01-09')).toMatchObject({
    'raw.loads': [null, true],
    'shop.orders': [48, true],
    completeness: [60, true],
  });

  const check = (time) => box.cli('contract', 'check', 'shop.orders', '--execution-time', time);
  expect((await check('2026-01-07')).code).toBe(0);
  const { code, stdout } = await check('2026-01-09');
  expect([code, stdout]).toEqual([
    1,
    expect.stringContaining('3 of 5 intervals are filled, and the minimum is 80%; lacking 2026-01-07..2026-01-08'),
  ]);
  expect([await box.count('tidemark.notifications'), await box.tidemark.contracts.history('shop.orders')]).toEqual([
    0,
    [],
  ]);
  expect(await box.count(`tidemark.latest_evidence WHERE model = 'shop.orders' AND status = 'failed'`)).toBe(2);
});

test('a schedule watches the SLAs while runs are paused, and a breach or a failed tick notifies once', async () => {
  const hook = await receiver();
  const box = await sandbox({
    sql: `${EVENTS}; CREATE TABLE raw.loads AS SELECT now() AS at`,
    config: `notify: ${hook.url}`,
  });
  box.model('shop.loads', '', 'SELECT * FROM raw.loads');
  await box.deploy();
  await box.tidemark.schedules.sync();
  defer(() => box.tidemark.schedules.delete());
  await box.json('schedule', 'pause');
  const listed = async () =>
    (await box.tidemark.schedules.list('prod')).map(({ purpose, state }) => `${purpose} ${state}`);
  expect(await listed()).toEqual(['run paused']);

  box.model('shop.loads', `freshness (max_age := '1 hour', column := at)`, 'SELECT * FROM raw.loads');
  await box.deploy();
  expect(await listed()).toEqual(['run paused', 'sla active']);
  await box.json('schedule', 'pause', '--sla');
  await box.json('schedule', 'resume');
  expect(await listed()).toEqual(['run active', 'sla paused']);

  const client = await box.temporal();
  const schedule = client.schedule.getHandle((await box.tidemark.schedules.list('prod'))[1].id);
  const look = async (age) => {
    await box.sql(`UPDATE raw.loads SET at = now() - interval '${age}'`);
    const before = (await schedule.describe()).info.numActionsTaken;
    await schedule.trigger('ALLOW_ALL');
    const { info } = await eventually(() =>
      schedule.describe().then((now) => now.info.numActionsTaken > before && now),
    );
    const { workflowId, firstExecutionRunId } = info.recentActions.at(-1).action.workflow;
    return (await client.workflow.getHandle(workflowId, firstExecutionRunId).result()).breaches;
  };
  expect([await look('1 minute'), await look('3 hours'), await look('4 hours')]).toEqual([0, 1, 1]);
  expect((await box.cli('contract', 'check')).code).toBe(1);
  expect(await box.count('tidemark.notifications')).toBe(1);
  expect([await look('1 minute'), await look('2 days')]).toEqual([0, 1]);

  await eventually(() => hook.received.length === 2);
  expect(hook.received[0].body).toMatchObject({ event: 'break', title: '1 SLA breached in prod: shop.loads' });
  const history = await box.tidemark.contracts.history('shop.loads');
  expect(history.map(({ isBreach }) => isBreach)).toEqual([false, true, true, false, true]);
  expect(history[1]).toMatchObject({ term: 'freshness', expected: '3600', actual: expect.stringMatching(/^108\d\d$/) });

  const all = (await box.tidemark.schedules.list()).map(({ id }) => client.schedule.getHandle(id));
  await box.sql('ALTER TABLE tidemark.environments RENAME TO elsewhere');
  for (const each of [...all, ...all]) await each.trigger('ALLOW_ALL');
  await eventually(() => hook.received.length === 5);
  await box.sql('ALTER TABLE tidemark.elsewhere RENAME TO environments');
  expect(
    hook.received
      .slice(2)
      .map(({ body }) => `${body.event} ${body.environment}: ${body.title}`)
      .sort(),
  ).toEqual([
    'failure null: The janitor failed',
    'failure prod: The schedule for prod failed',
    'failure prod: The watch of SLAs for prod failed',
  ]);

  box.model('shop.loads', '', 'SELECT * FROM raw.loads');
  await box.deploy();
  expect(await listed()).toEqual(['run active']);
  expect(await box.count('tidemark.notifications')).toBe(5);
});
