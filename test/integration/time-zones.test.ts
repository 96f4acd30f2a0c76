import { IN_BATCH, sandbox } from '../support/sandbox.ts';

const TICKS = `
  CREATE SCHEMA raw;
  CREATE TABLE raw.ticks AS
  SELECT at, 1 AS n FROM generate_series(timestamptz '2025-03-01Z', '2025-11-10Z', '1 hour') AS at`;
const IN_SPAN = 'at BETWEEN @start_dt AND @end_dt';
const NEW_YORK = "time_zone 'America/New_York'";
const by = (column, more = '') => `kind INCREMENTAL_BY_TIME_RANGE (time_column ${column}${more})`;
const intervalsOf = ({ backfills }) => Object.fromEntries(backfills.map(({ model, intervals }) => [model, intervals]));

test('T7: hourly rows feed local days and weeks, and a day waits for its last hour', async () => {
  const box = await sandbox({ sql: TICKS, config: '  time_zone: America/New_York' });
  const from = 'start 2025-03-03';
  box.model('s.hours', `${by('at')}, cron '@hourly', ${from}`, `SELECT at FROM raw.ticks WHERE ${IN_SPAN}`);
  box.model(
    's.days',
    `${by('day')}, cron '0 0 * * *', ${from}`,
    `SELECT at::date AS day, count(*) AS hours FROM s.hours WHERE ${IN_SPAN} GROUP BY 1`,
  );
  box.model(
    's.weeks',
    `${by('week')}, interval_unit 'week', ${from}`,
    `SELECT date_trunc('week', day)::date AS week, sum(hours) AS hours FROM s.days WHERE ${IN_BATCH} GROUP BY 1`,
  );
  const { stdout } = await box.cli('plan', '--execution-time', '2025-11-03 04:30', '--no-prompts');
  expect(stdout).toContain('2025-03-03..2025-11-01 America/New_York (244 intervals)');

  await box.deploy('prod', { executionTime: '2025-11-03 04:30' });
  expect(await box.sql('SELECT * FROM s.days WHERE hours <> 24')).toEqual([['2025-03-09', '23']]);
  expect(await box.value('SELECT max(week) FROM s.weeks')).toBe('2025-10-20');

  expect((await box.run('2025-11-03 05:00')).phase).toBe('completed');
  expect(await box.sql('SELECT * FROM s.days WHERE hours <> 24 ORDER BY 1')).toEqual([
    ['2025-03-09', '23'],
    ['2025-11-02', '25'],
  ]);
  expect(await box.sql('SELECT * FROM s.weeks WHERE hours <> 168 ORDER BY 1')).toEqual([
    ['2025-03-03', '167'],
    ['2025-10-27', '169'],
  ]);
  expect([await box.count('s.days'), await box.count('s.weeks')]).toEqual([245, 35]);
});

test.each([
  ['America/Santiago', '2025-09-06', '2025-09-08'],
  ['America/Havana', '2025-11-01', '2025-11-03'],
  ['Australia/Lord_Howe', '2025-10-04', '2025-10-06'],
])('D10: in %s, every type of time column gets each row once', async (zone, first, last) => {
  const box = await sandbox({ sql: TICKS });
  const columns = {
    instant: ['t', 'at'],
    clock: ['t', 'at::timestamp'],
    midnight: ['t', 'at::date::timestamp'],
    date: ['t', 'at::date'],
    text: ["(t, '%Y-%m-%d %H')", "to_char(at, 'YYYY-MM-DD HH24')"],
    integer: ["(t, '%Y%m%d')", "to_char(at, 'YYYYMMDD')::int"],
    hourly: ['t', 'at', ", interval_unit 'hour'", 7],
  };
  for (const [name, [column, value, more = '', size = 1]] of Object.entries(columns)) {
    box.model(
      `s.by_${name}`,
      `${by(column, `, batch_size ${size}`)}, time_zone '${zone}', start ${first}, end ${last}${more}`,
      `SELECT ${value} AS t, at FROM raw.ticks WHERE ${IN_SPAN}`,
    );
  }
  const expected = await box.sql(
    `SELECT at FROM raw.ticks WHERE (at AT TIME ZONE '${zone}')::date BETWEEN '${first}' AND '${last}' ORDER BY at`,
  );
  const middle = new Date(Date.parse(first) + 86_400_000).toISOString().slice(0, 10);
  for (const options of [{}, { restateModels: ['raw.ticks'], start: middle, end: middle }]) {
    await box.deploy('prod', options);
    for (const name of Object.keys(columns))
      expect([name, await box.sql(`SELECT at FROM s.by_${name} ORDER BY at`)]).toEqual([name, expected]);
  }
});

test('a restatement takes local days, and reaches the days that overlap them in another zone', async () => {
  const box = await sandbox({ sql: TICKS });
  const [dates, executionTime] = ['start 2025-03-05', '2025-03-15'];
  box.model('s.york', `${by('at')}, ${NEW_YORK}, ${dates}`, `SELECT at, n FROM raw.ticks WHERE ${IN_SPAN}`);
  box.model(
    's.tokyo',
    `${by('day')}, time_zone 'Asia/Tokyo', ${dates}`,
    `SELECT at::date AS day, sum(n) AS n FROM s.york WHERE ${IN_SPAN} GROUP BY 1`,
  );
  await box.deploy('prod', { executionTime });
  // New York's 13th is the last to have ended, and Tokyo's 14th goes on beyond it.
  expect(await box.value('SELECT max(day) FROM s.tokyo')).toBe('2025-03-13');

  await box.sql(`UPDATE raw.ticks SET n = 2 WHERE (at AT TIME ZONE 'America/New_York')::date = '2025-03-09'`);
  const options = { executionTime, restateModels: ['raw.ticks'], start: '2025-03-09', end: '2025-03-09' };
  expect(intervalsOf(await box.plan('prod', options))).toEqual({
    's.york': [['2025-03-09T05:00:00Z', '2025-03-10T04:00:00Z']],
    's.tokyo': [['2025-03-08T15:00:00Z', '2025-03-10T15:00:00Z']],
  });
  await box.deploy('prod', options);
  expect(await box.sql('SELECT * FROM s.tokyo WHERE n > 24 ORDER BY 1')).toEqual([
    ['2025-03-09', '34'],
    ['2025-03-10', '37'],
  ]);
});

test('a reader that matches the clock times of another zone as written waits for all of them', async () => {
  const box = await sandbox({ sql: TICKS });
  const from = 'start 2025-03-05';
  box.model(
    's.utc',
    `${by('t')}, cron '@hourly', ${from}`,
    `SELECT at::timestamp AS t FROM raw.ticks WHERE ${IN_SPAN}`,
  );
  box.model(
    's.tokyo',
    `${by('day')}, time_zone 'Asia/Tokyo', ${from}`,
    'SELECT t::date AS day, count(*) FROM s.utc WHERE t BETWEEN @start_ts AND @end_ts GROUP BY 1',
  );
  await box.deploy('prod', { executionTime: '2025-03-06 16:00' });
  expect(await box.sql('SELECT * FROM s.tokyo')).toEqual([['2025-03-05', '24']]);
});

test('each audit runs in the zone of its own model, and a new zone rebuilds', async () => {
  const inZone = "AUDIT (name in_zone); SELECT 1 WHERE current_setting('TimeZone') <> @zone";
  const box = await sandbox({ sql: TICKS, files: { 'audits/in_zone.sql': inZone } });
  const table = (zone, audits) =>
    box.model('s.t', `kind FULL, time_zone '${zone}'${audits}`, "SELECT current_setting('TimeZone') AS zone");
  table('Asia/Kolkata', '');
  box.model('s.v', "audits (in_zone(zone := 'UTC'))", 'SELECT zone FROM s.t');
  await box.deploy();
  table('Asia/Kolkata', ", audits (in_zone(zone := 'Asia/Kolkata'))");
  expect((await box.plan()).backfills).toEqual([]);
  await box.deploy();
  expect((await box.run('2026-01-08')).phase).toBe('completed');
  expect(await box.value('SELECT zone FROM s.v')).toBe('Asia/Kolkata');

  table('Asia/Tokyo', '');
  expect((await box.plan()).changes[0]).toMatchObject({
    category: 'breaking',
    reasons: expect.arrayContaining(['time zone changed']),
  });
});

test.each([
  ['at::timestamp', IN_SPAN, /s\.m\.sql:1: .*ambiguous when the clocks go back\s+Use a timestamptz column/],
  ['at', 'at BETWEEN @start_ts AND @end_ts', /s\.m\.sql:2: @start_ts is a local time/],
])('local hours are refused: %s where %s', async (value, filter, message) => {
  const box = await sandbox({ sql: TICKS });
  box.model('s.m', `${by('t')}, cron '@hourly', ${NEW_YORK}`, `SELECT ${value} AS t FROM raw.ticks WHERE ${filter}`);
  await expect(box.plan()).rejects.toThrow(message);
});
