import { eventually } from '../support/folder.ts';
import { DAILY, EVENTS, IN_BATCH, sandbox, statesOf } from '../support/sandbox.ts';

const day = (number) => `2026-01-${String(number).padStart(2, '0')}`;
const at = (number) => ({ executionTime: day(number) });
const lines = async (box, query) =>
  (await box.sql(query)).map((row) => row.map((value) => value?.replace(/^2026-|\s00:00:00$/g, '') ?? '-').join(' '));
const revert = async (box, options) => (await box.tidemark.apply(await box.tidemark.revert('prod', options))).result();

const PEOPLE = `CREATE SCHEMA raw; CREATE TABLE raw.people (id int, name text, updated_at timestamp);
  INSERT INTO raw.people VALUES (1, 'a', '2026-01-01'), (2, 'b', '2026-01-01'), (NULL, 'n', '2026-01-01')`;

test('T8 and T9: slowly changing dimensions, through changes, deletes, a repeated key, a promotion and a revert', async () => {
  const box = await sandbox({ sql: PEOPLE });
  const write = (columns) => {
    box.model(
      'dim.by_time',
      'kind SCD_TYPE_2 (unique_key id, invalidate_hard_deletes true)',
      `SELECT ${columns} FROM raw.people`,
    );
    box.model(
      'dim.by_column',
      'kind SCD_TYPE_2_BY_COLUMN (unique_key [id], columns [name], invalidate_hard_deletes true)',
      `SELECT ${columns} FROM raw.people`,
    );
  };
  write('*');
  box.model(
    'dim.lenient',
    'kind SCD_TYPE_2_BY_COLUMN (unique_key (COALESCE(id, 0)), columns *, valid_from_name since, execution_time_as_valid_from true)',
    'SELECT id, name FROM raw.people',
  );
  box.model('dim.current', 'kind FULL', 'SELECT id, name FROM dim.by_time WHERE valid_to IS NULL');
  const versions = (model) =>
    lines(box, `SELECT id, name, valid_from, valid_to FROM dim.${model} ORDER BY id, valid_from`);
  const runAfter = async (change, number) => {
    await box.sql(change);
    return box.run(day(number));
  };
  await box.deploy('prod', at(2));
  await runAfter(
    `DELETE FROM raw.people WHERE id = 2; UPDATE raw.people SET name = 'A', updated_at = '2026-01-02 12:00' WHERE id = 1`,
    3,
  );
  await runAfter(`UPDATE raw.people SET name = 'ignored by time' WHERE id IS NULL`, 4);
  await runAfter(`INSERT INTO raw.people VALUES (2, 'b', '2026-01-01'), (3, 'c', '2026-01-04')`, 5);
  const byTime = [
    '1 a 1970-01-01 01-02 12:00:00',
    '1 A 01-02 12:00:00 -',
    '2 b 1970-01-01 01-03',
    '2 b 01-05 -',
    '3 c 1970-01-01 -',
    '- n 1970-01-01 -',
  ];
  expect(await versions('by_time')).toEqual(byTime);
  expect(await versions('by_column')).toEqual([
    ...['1 a 1970-01-01 01-03', '1 A 01-03 -', '2 b 1970-01-01 01-03', '2 b 01-05 -', '3 c 01-05 -'],
    ...['- n 1970-01-01 01-04', '- ignored by time 01-04 -'],
  ]);
  expect(await lines(box, 'SELECT since, valid_to FROM dim.lenient WHERE id = 2')).toEqual(['01-02 -']);

  const failed = await runAfter(`INSERT INTO raw.people VALUES (3, 'twin', '2026-01-05')`, 6);
  expect(statesOf(failed)).toMatchObject({
    'dim.by_time': 'failed',
    'dim.by_column': 'failed',
    'dim.current': 'skipped',
  });
  expect(failed.models.find(({ model }) => model === 'dim.by_time').failure.message).toContain(
    '(id) = (3) comes 2 times',
  );
  expect(await versions('by_time')).toEqual(byTime);
  await box.sql(`DELETE FROM raw.people WHERE name = 'twin'`);

  // Prod captures a version while the plan waits, and another before the revert. The source keeps neither.
  write('*, upper(name) AS loud');
  await box.deploy('dev', at(5));
  const handle = await box.apply('prod', { ...at(5), requireApproval: true });
  await handle.wait({ untilApproval: true });
  await runAfter(`UPDATE raw.people SET name = 'c2', updated_at = '2026-01-05' WHERE id = 3`, 6);
  await handle.approve();
  await handle.result();
  await runAfter(`UPDATE raw.people SET name = 'c3', updated_at = '2026-01-06' WHERE id = 3`, 7);
  expect(await lines(box, 'SELECT name, loud FROM dim.by_time WHERE id = 3 ORDER BY valid_from')).toEqual([
    'c -',
    'c2 -',
    'c3 C3',
  ]);
  await box.sql(`UPDATE raw.people SET name = 'c4', updated_at = '2026-01-07' WHERE id = 3`);
  await revert(box, at(8));
  for (const model of ['by_time', 'by_column']) {
    expect(await lines(box, `SELECT name FROM dim.${model} WHERE id = 3 ORDER BY valid_from`)).toEqual([
      'c',
      'c2',
      'c3',
      'c4',
    ]);
    await expect(box.sql(`SELECT loud FROM dim.${model}`)).rejects.toThrow(/does not exist/);
  }
  expect(await lines(box, 'SELECT name FROM dim.current WHERE id = 3')).toEqual(['c4']);
  await revert(box, at(8));
  expect(await lines(box, 'SELECT loud FROM dim.by_time WHERE id = 3 ORDER BY valid_from')).toEqual([
    '-',
    '-',
    'C3',
    '-',
  ]);
  expect((await box.plan('prod', at(8))).isEmpty).toBe(true);
  expect((await box.json('history', '--model', 'dim.by_time')).versions).toHaveLength(4);

  const restated = await box.plan('prod', { ...at(8), restateModels: ['raw.people'] });
  expect(restated.warnings.join()).toMatch(/stops at .*dim\.by_time/);
  box.model('dim.by_time', 'kind SCD_TYPE_2 (unique_key name)', 'SELECT * FROM raw.people');
  await expect(box.plan('prod', at(8))).rejects.toThrow(/without the history that it has captured/);
  box.model(
    'dim.by_time',
    'kind SCD_TYPE_2 (unique_key id, updated_at_name changed)',
    'SELECT id, name FROM raw.people',
  );
  await expect(box.plan('prod', at(8))).rejects.toThrow(
    /dim.by_time.sql:1: in kind SCD_TYPE_2_BY_TIME: column "changed" does not exist/,
  );
});

test('by key, by partition and append: each batch counts once, in order, through restatements', async () => {
  const box = await sandbox();
  const batch = `FROM raw.events WHERE ${IN_BATCH}`;
  const latest = (extra = '') =>
    box.model(
      'shop.latest',
      'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key kind, batch_size 1)',
      `SELECT nullif(kind, 'c') AS kind, amount${extra} ${batch}`,
    );
  latest();
  box.model(
    'shop.totals',
    `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key kind, batch_size 2, merge_filter source.day >= @start_date AND source.kind <> 'b',
       when_matched (WHEN MATCHED THEN UPDATE SET target.n = target.n + source.n, target.day = source.day))`,
    `SELECT kind, max(day) AS day, count(*) AS n ${batch} GROUP BY kind`,
  );
  box.model(
    'shop.parts',
    "kind INCREMENTAL_BY_PARTITION (batch_size 2), partitioned_by (date_trunc('week', day))",
    `SELECT id, day ${batch}`,
  );
  box.model('shop.daily', 'kind INCREMENTAL_BY_TIME_RANGE (time_column day, lookback 2)', `SELECT * ${batch}`);
  box.model('shop.log', 'kind INCREMENTAL_UNMANAGED', `SELECT id FROM shop.daily WHERE ${IN_BATCH}`);
  box.model('shop.stored', 'kind VIEW (materialized true)', 'SELECT count(*) AS n FROM shop.log');

  await box.deploy('dev', { start: day(3), executionTime: '2030-01-01', end: day(6) });
  await box.deploy('prod', at(7));
  await Promise.all([box.run(day(10)), box.run(day(10))]);
  const state = async () => [
    ...(await lines(box, 'TABLE shop.latest ORDER BY 1')),
    ...(await lines(box, 'SELECT kind, n FROM shop.totals ORDER BY 1')),
    ...(await lines(box, 'SELECT min(day), count(*) FROM shop.parts')),
    ...(await lines(box, 'SELECT count(DISTINCT id), count(*), (TABLE shop.stored) FROM shop.log')),
  ];
  expect(await state()).toEqual(['a 270.00', 'b 250.00', '- 260.00', 'a 9', 'b 2', 'c 9', '01-03 9', '27 27 27']);

  // Keys are merged again from that day on, sums are made anew, and the log is left as it is.
  await box.sql(`UPDATE raw.events SET amount = 1 WHERE id = 27; DELETE FROM raw.events WHERE id = 3`);
  await box.deploy('prod', { ...at(10), restateModels: ['raw.events'], start: day(1), end: day(2) });
  expect(await state()).toEqual(['a 1.00', 'b 250.00', '- 260.00', 'a 8', 'b 2', 'c 9', '01-03 9', '27 27 27']);

  await box.sql(`DELETE FROM raw.events WHERE kind = 'b'`);
  latest(', id');
  await expect(box.deploy('prod', at(10))).rejects.toThrow(
    /shop\.latest came out without keys that prod has[^]*--forward-only/,
  );
  await box.deploy('prod', { ...at(11), forwardOnly: true });
  expect(await lines(box, 'SELECT kind, id FROM shop.latest ORDER BY 1')).toEqual(['a 30', 'b -', '- 29']);

  latest(', id, day');
  const dated = await box.plan('prod', { ...at(11), effectiveFrom: day(5) });
  expect(dated.hazards.find(({ name }) => name === 'keeps-state').message).toMatch(/at 2026-01-11.*not at 2026-01-05/);
  await box.deploy('prod', { ...at(12), forwardOnly: true, emptyBackfill: true });
  expect(await lines(box, 'SELECT id, day FROM shop.latest ORDER BY kind')).toEqual(['30 -', '- -', '29 -']);
});

test('what a table has captured outlasts a wider type, another cron, a revert and a removal', async () => {
  const box = await sandbox();
  const rate = (value, header = '') =>
    box.model(
      'dim.rate',
      `kind SCD_TYPE_2_BY_COLUMN (unique_key id, columns *)${header}`,
      `SELECT 1 AS id, ${value} AS v`,
    );
  const rates = async () => (await box.sql('SELECT v FROM dim.rate ORDER BY valid_from')).join(' ');
  const facts = async () =>
    (await box.sql('SELECT DISTINCT day, v FROM shop.facts ORDER BY day')).map(([, v]) => v).join(' ');
  rate('0.1::real');
  box.model('shop.facts', DAILY, `SELECT day, v FROM raw.events JOIN dim.rate ON valid_to IS NULL WHERE ${IN_BATCH}`);
  await box.deploy('prod', at(3));

  rate('2::float8');
  await expect(box.plan('prod', { ...at(3), effectiveFrom: day(20) })).rejects.toThrow(
    /dim\.rate carries state, so its new logic begins where its rows end, at 2026-01-03/,
  );
  await box.deploy('prod', at(4));
  expect(await facts()).toBe('0.1 0.1 2');
  // The parent's column stays wide, and yet its reader computes only what has come due since.
  expect((await box.tidemark.revert('prod', at(5))).backfills.at(-1).intervals).toEqual([
    ['2026-01-03T00:00:00Z', '2026-01-05T00:00:00Z'],
  ]);
  await revert(box, at(5));
  expect([await rates(), await facts()]).toEqual(['0.1 2 0.1', '0.1 0.1 0.1 0.1']);

  rate('3::float8', ", cron '@hourly'");
  await box.deploy('prod', { executionTime: `${day(5)} 06:00` });
  rate('4::float8');
  await box.deploy('prod', at(6));
  expect([await rates(), await facts()]).toEqual(['0.1 2 0.1 3 4', '0.1 0.1 0.1 0.1 4']);

  box.model('shop.facts', '', 'SELECT 1 AS n');
  rate('4::float8', ', enabled false');
  await box.deploy('prod', { ...at(6), allowDestructiveModels: ['shop.facts'] });
  rate('4::float8');
  await box.deploy('prod', at(7));
  expect(await rates()).toBe('0.1 2 0.1 3 4');
  expect(await box.tidemark.versions('dim.rate')).toHaveLength(6);

  const sums = (settings, header = '') =>
    box.model(
      'shop.sums',
      `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id, when_matched (WHEN MATCHED THEN UPDATE SET target.n = COALESCE(target.n, 0) + source.n)${settings})${header}`,
      'SELECT 1 AS id, 1 AS n',
    );
  sums(', lookback 1');
  await expect(box.plan('prod', at(7))).rejects.toThrow(/lookback would count an interval twice/);
  sums('', ', allow_partials true');
  await expect(box.plan('prod', at(7))).rejects.toThrow(/partial interval twice/);
});

test("prod's writers wait from the last copy until the switch", async () => {
  const box = await sandbox({ sql: `${EVENTS}; CREATE TABLE raw.gate ()` });
  const log = (extra) =>
    box.model('shop.log', 'kind INCREMENTAL_UNMANAGED', `SELECT id${extra} FROM raw.events WHERE ${IN_BATCH}`);
  log('');
  await box.deploy();
  log(', kind');
  const reader = await box.session();
  await reader.sql('BEGIN; SELECT FROM shop.log');
  const handle = await box.apply();
  await eventually(async () => (await handle.status()).notice);
  const run = await box.tidemark.run('prod', at(7));
  await eventually(async () => (await run.status()).notice?.includes('about to promote a change of shop.log'));
  await reader.sql('COMMIT');
  await Promise.all([handle.result(), run.result()]);
  expect(await box.sql('SELECT count(*), count(DISTINCT id), count(kind) FROM shop.log')).toEqual([['18', '18', '3']]);
});

test('partials, models that read themselves, and auto-restatement', async () => {
  const box = await sandbox({
    sql: `CREATE SCHEMA raw; CREATE TABLE raw.ticks AS
          SELECT at, 1 AS n FROM generate_series(timestamptz '2026-01-01Z', '2026-01-20Z', '1 hour') AS at`,
  });
  const perDay = 'SELECT at::date AS day, sum(n) AS n FROM raw.ticks WHERE at BETWEEN @start_dt AND @end_dt GROUP BY 1';
  const running = (factor, n = 'n') =>
    box.model(
      'shop.running',
      DAILY,
      `SELECT day, ${n} * ${factor} + coalesce((SELECT max(total) FROM shop.running), 0) AS total FROM shop.live WHERE ${IN_BATCH}`,
    );
  box.model('shop.live', `${DAILY}, cron '@hourly', interval_unit 'day', allow_partials true`, perDay);
  box.model(
    'shop.auto',
    "kind INCREMENTAL_BY_TIME_RANGE (time_column day, auto_restatement_cron '0 0 * * 3', auto_restatement_intervals 3)",
    perDay,
  );
  box.model('shop.below', DAILY, `SELECT * FROM shop.auto WHERE ${IN_BATCH}`);
  running(1);
  const column = async (name, model) => (await box.sql(`SELECT ${name} FROM shop.${model} ORDER BY day`)).join(' ');

  await box.deploy('prod', { executionTime: '2026-01-04 06:30' });
  expect([await column('n', 'live'), await column('total', 'running')]).toEqual(['24 24 24 6', '24 48 72']);
  expect((await box.run('2026-01-04 06:45')).models).toEqual([]);
  await box.run('2026-01-04 09:00');
  expect(await column('n', 'live')).toBe('24 24 24 9');

  await box.sql(
    `UPDATE raw.ticks SET n = 0 WHERE at::date IN ('2026-01-02', '2026-01-04') AND extract(hour FROM at) = 1`,
  );
  await box.run('2026-01-06 01:00');
  expect([await column('n', 'live'), await column('n', 'below')]).toEqual(['24 24 24 23 24 1', '24 24 24 23 24']);
  await box.deploy('prod', { ...at(6), restateModels: ['shop.live'], start: day(2), end: day(2) });
  expect(await column('total', 'running')).toBe('24 47 71 94 118');

  // The 7th is a Wednesday.
  await box.sql(`UPDATE raw.ticks SET n = 2 WHERE at::date IN ('2026-01-03', '2026-01-05')`);
  await box.run(day(7));
  expect(await column('n', 'below')).toBe('24 24 24 23 48 24');
  await box.sql(`UPDATE raw.ticks SET n = 3 WHERE at::date = '2026-01-06'`);
  await box.run(day(8));
  expect(await column('n', 'below')).toBe('24 24 24 23 48 24 24');

  // Its own history is of a wider type than the new query yields.
  running(10, 'n::int');
  await box.deploy('prod', { ...at(9), forwardOnly: true, allowDestructiveModels: ['shop.running'] });
  expect(await column('total', 'running')).toBe('24 47 71 94 118 142 166 406');
  box.model(
    'shop.running',
    'kind INCREMENTAL_BY_TIME_RANGE (time_column day, forward_only true, on_additive_change ignore)',
    'SELECT @start_date AS day, (SELECT max(total) FROM shop.running)::int AS total, 1 AS extra',
  );
  await expect(box.plan('prod', at(9))).rejects.toThrow(/would hide a column from its own query/);
});
