import { nextTick } from '../../src/time/cron.ts';
import { HOUR } from '../../src/time/unit.ts';
import { defer, eventually } from '../support/folder.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const ORDERS = `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`;

/** Schedules outlive a test's database, so they are deleted after it. */
async function scheduled() {
  const box = await sandbox();
  box.model('shop.orders', DAILY, ORDERS);
  await box.deploy();
  box.client = await box.temporal();
  box.schedule = (id) => box.client.schedule.getHandle(id);
  defer(async () => {
    for (const { id, state } of await box.tidemark.schedules.list())
      if (state !== 'missing') await box.schedule(id).delete();
  });
  return box;
}

const runsOf = async (box) => (await box.tidemark.jobs()).filter(({ type }) => type === 'run');

test('a schedule fires by itself, and its run is a job like any other', async () => {
  const box = await scheduled();
  const minute = new Date(Date.now() + 72_000).getUTCMinutes();
  box.model('shop.orders', `kind FULL, cron '${minute} * * * *'`, 'SELECT id, day FROM raw.events');
  await box.deploy();
  await box.sql('DELETE FROM raw.events WHERE id > 10');

  const { schedules } = await box.json('schedule', 'sync');
  expect(schedules).toMatchObject([
    { environment: 'prod', crons: [`${minute} * * * *`], timeZone: 'UTC', state: 'active' },
    { environment: null, state: 'active' },
  ]);
  const run = await eventually(async () => (await runsOf(box))[0], 80_000);
  expect(run.requestedBy).toBe('schedule');
  expect(await box.json('wait', run.id)).toMatchObject({ phase: 'completed' });
  expect(await box.count('shop.orders')).toBe(10);
  expect((await box.cli('schedule', 'list')).stdout).toMatch(/prod +\d+ \* \* \* \* +UTC +active +20\S+ +20\S+/);
}, 120_000);

test('ticks during a run wait as one, a scheduled run can be paused and cancelled, and an idle tick leaves no job', async () => {
  const box = await scheduled();
  const [{ id }] = await box.tidemark.schedules.sync();
  const schedule = box.schedule(id);
  const loader = await box.session();
  await loader.sql('BEGIN; LOCK raw.events');

  // As after an outage of ten days.
  await schedule.backfill({ start: new Date('2026-02-01'), end: new Date('2026-02-11') });
  const first = await box.tidemark.job((await eventually(async () => (await runsOf(box))[0])).id);
  await first.pause();
  await eventually(async () => (await first.status()).paused);
  expect(await runsOf(box)).toHaveLength(1);
  await first.cancel();
  expect((await first.wait()).phase).toBe('cancelled');
  await loader.sql('ROLLBACK');

  const second = await eventually(async () => (await runsOf(box)).find((run) => run.id !== first.id));
  await (await box.tidemark.job(second.id)).result();
  expect(await box.count('shop.orders')).toBe(93);

  await schedule.trigger('ALLOW_ALL');
  const { action } = await eventually(async () => (await schedule.describe()).info.recentActions[2]);
  expect(await box.client.workflow.getHandle(action.workflow.workflowId).result()).toEqual({ runId: null });
  expect((await schedule.describe()).info.numActionsSkippedOverlap).toBeGreaterThanOrEqual(7);
  expect(await runsOf(box)).toHaveLength(2);
});

test('a scheduled run beside a waiting plan writes only what prod serves, and the promotion catches up with it', async () => {
  const box = await scheduled();
  const [{ id }] = await box.tidemark.schedules.sync();
  box.model('shop.orders', DAILY, ORDERS.replace('id,', '-id AS id,'));
  const [plan] = await Promise.all([box.apply('prod', { requireApproval: true }), box.schedule(id).trigger()]);
  await (await box.tidemark.job((await eventually(async () => (await runsOf(box))[0])).id)).result();
  const totals = 'SELECT count(DISTINCT id), count(*), min(id) FROM shop.orders';
  expect(await box.sql(totals)).toEqual([['93', '93', '1']]);
  await plan.approve();
  await plan.result();
  expect(await box.sql(totals)).toEqual([['93', '93', '-93']]);
});

test('promotions keep the schedules current and paused, and they go with their environment', async () => {
  const box = await scheduled();
  const listed = async (environment) =>
    (await box.tidemark.schedules.list(environment)).map(({ crons, timeZone, state }) => [timeZone, crons, state]);
  expect((await box.cli('schedule', 'pause')).stderr).toContain('prod has no schedules');
  expect((await box.cli('schedule', 'sync', 'nowhere')).stderr).toContain('There is no environment nowhere');
  const [utc] = await box.tidemark.schedules.sync();
  await box.json('schedule', 'pause');

  box.model('shop.orders', `${DAILY}, cron '0 5 * * *'`, ORDERS);
  box.model('shop.berlin', `kind FULL, cron '0 6 * * *', cron_tz 'Europe/Berlin'`, 'SELECT 1 AS one');
  await box.deploy();
  expect(await listed('prod')).toEqual([
    ['Europe/Berlin', ['0 6 * * *'], 'paused'],
    ['UTC', ['0 5 * * *'], 'paused'],
  ]);
  expect((await box.schedule(utc.id).describe()).spec.calendars).toMatchObject([{ hour: [{ start: 5 }] }]);

  box.removeModel('shop.orders');
  await box.deploy();
  await box.json('schedule', 'resume');
  expect(await listed('prod')).toEqual([['Europe/Berlin', ['0 6 * * *'], 'active']]);
  await expect(box.schedule(utc.id).describe()).rejects.toThrow();

  const [berlin] = await box.tidemark.schedules.list('prod');
  await box.schedule(berlin.id).update((edited) => ({ ...edited, spec: { intervals: [{ every: '30 days' }] } }));
  await box.tidemark.schedules.sync();
  expect((await box.schedule(berlin.id).describe()).spec.calendars).toMatchObject([{ hour: [{ start: 6 }] }]);

  await box.deploy('dev', { includeUnmodified: true });
  const [dev, janitor] = await box.tidemark.schedules.sync('dev');
  await box.schedule(dev.id).delete();
  expect((await listed('dev'))[0][2]).toBe('missing');
  await box.tidemark.schedules.sync('dev');
  expect((await listed('dev'))[0][2]).toBe('active');

  await box.tidemark.invalidate('dev');
  await box.schedule(janitor.id).trigger();
  await eventually(async () => (await listed('dev')).length === 0 && !(await box.exists('shop__dev.berlin')));
  await expect(box.schedule(dev.id).describe()).rejects.toThrow();

  expect((await box.json('schedule', 'delete')).deleted).toHaveLength(2);
  await box.deploy();
  expect(await listed()).toEqual([]);
});

test("Temporal's times hold every tick of the models' crons, across changes of the clocks", async () => {
  const crons = [
    ['30 2 * * *', 'Europe/Berlin'],
    ['@daily', 'America/Santiago'],
    ['15 2 * * 7', 'America/New_York'],
    ['0 6 13 * 5', 'Asia/Calcutta'],
    ['0 0 L * *', 'UTC'],
    ['0 9 * * 5L', 'UTC'],
    ['0 8 * 1-6 1#2', 'UTC'],
  ];
  const box = await scheduled();
  box.removeModel('shop.orders');
  crons.forEach(([cron, zone], i) =>
    box.model(`shop.m${i}`, `kind FULL, cron '${cron}', cron_tz '${zone}'`, 'SELECT 1 AS one'),
  );
  await box.deploy();
  const schedules = await box.tidemark.schedules.sync();

  const start = Math.ceil(Date.now() / 1000);
  const end = start + 400 * 86_400;
  for (const [cron, cronZone] of crons) {
    const { startTime } = await box.client.workflowService.listScheduleMatchingTimes({
      namespace: 'default',
      scheduleId: schedules.find(({ timeZone }) => timeZone === cronZone).id,
      startTime: { seconds: start },
      endTime: { seconds: end },
    });
    const fired = new Set(startTime.map(({ seconds }) => Number(seconds) * 1000));
    const ticks = [];
    for (let time = start * 1000; (time = nextTick({ cron, cronZone }, time + 1)) < end * 1000;) ticks.push(time);
    // Where the clocks go back, a time comes twice, and Temporal may take the second.
    const clock = new Intl.DateTimeFormat('en', { timeZone: cronZone, timeStyle: 'short' });
    const isMet = (time) => [time, time + HOUR].some((at) => fired.has(at) && clock.format(at) === clock.format(time));
    expect(ticks.length).toBeGreaterThan(5);
    expect([cronZone, cron, ticks.filter((time) => !isMet(time)).map((time) => new Date(time))]).toEqual([
      cronZone,
      cron,
      [],
    ]);
  }
});
