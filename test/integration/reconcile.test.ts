import { eventually } from '../support/folder.ts';
import { receiver } from '../support/receiver.ts';
import { DAILY, DAY_6, EVENTS, IN_BATCH, ONE_BY_ONE, sandbox, statesOf } from '../support/sandbox.ts';

const ALL = 'measures := (count(*), sum(amount)), checksum := (id, amount)';
const from = (table, rest = '') => `SELECT id, day, kind, amount FROM ${table} WHERE ${IN_BATCH} ${rest}`;
const audits = (args, ...others) => `audits (${[...others, `reconcile(${args})`].join(', ')})`;
const dayOf = ({ span }) => span && new Date(span.start).toISOString().slice(8, 10);
const failuresOf = (status, name) => status.models.find(({ model }) => model === name).failure?.checks ?? [];
const brief = (checks) => checks.map((check) => `${dayOf(check)} ${check.measure} ${check.variance}`);
const mend = async (box, { command }) => {
  const { code, output } = await box.cli(...command.split(' ').slice(1), '--auto-apply', '--execution-time', DAY_6);
  expect([code, output]).toEqual([0, output]);
};

test('Q1: counts catch dropped rows, the checksum errors that cancel, and a lost day is a break', async () => {
  const box = await sandbox({
    sql: `${EVENTS}; CREATE TABLE raw.books AS SELECT id, day, side, amount * side AS amount, amount::float8 / 7 AS share FROM raw.events, unnest('{1,-1}'::int[]) AS side`,
  });
  const model = (name, args, query) => box.model(`q.${name}`, `${DAILY}, ${audits(args)}`, query);
  const events = `source := raw.events, ${ALL}`;
  const amounts = (expression) => `SELECT id, day, ${expression} AS amount FROM raw.events WHERE ${IN_BATCH}`;
  const books = (rest = '') => `SELECT * FROM raw.books WHERE ${IN_BATCH} ${rest}`;
  model('dropped', events, from('raw.events', 'AND id <> 5'));
  model('cancels', events, amounts('amount + CASE id WHEN 4 THEN 0.01 WHEN 5 THEN -0.01 ELSE 0 END'));
  model('lost_day', events, from('raw.events', "AND day <> '2026-01-03'"));
  model(
    'signs',
    'source := raw.events, checksum := (id, amount)',
    amounts('CASE id WHEN 1 THEN -amount ELSE amount END'),
  );
  model(
    'tripled',
    'source := raw.events, measures := max(id), checksum := id',
    `${from('raw.events')} UNION ALL SELECT id, day, kind, amount FROM raw.events, generate_series(1, 2) WHERE id = 1`,
  );
  model('lost_books', 'source := raw.books, measures := sum(amount)', books("AND day <> '2026-01-02'"));
  model('floats', 'source := raw.books, measures := sum(share)', books('ORDER BY id DESC'));
  model('unbalanced', 'balance := (greatest(amount, 0), greatest(-amount, 0))', books('AND (id, side) <> (7, 1)'));
  model(
    'tolerated',
    "source := raw.events, measures := (count(*), sum(amount)), tolerance := (0, '1%')",
    amounts('amount * 1.01'),
  );
  model(
    'beyond',
    'source := raw.events, measures := sum(amount), tolerance := 0.3',
    amounts('amount + CASE id WHEN 1 THEN 0.100000000000000000001 ELSE 0.1 END'),
  );
  model('sampled', `${events}, sample := '50%'`, from('raw.events'));
  model('thinned', "source := raw.events, key := id, sample := '50%'", from('raw.events', "AND day <> '2026-01-02'"));
  model(
    'summary',
    'source := raw.events, measures := sum(n), source_measures := count(*)',
    `SELECT day, count(*) AS n FROM raw.events WHERE ${IN_BATCH} GROUP BY day`,
  );
  const status = await (await box.apply()).wait();

  const found = Object.fromEntries(status.models.map(({ model }) => [model, brief(failuresOf(status, model))]));
  expect(found).toEqual({
    'q.dropped': ['02 count(*) -1', '02 sum(amount) -50', '02 checksum null'],
    'q.cancels': ['02 checksum null'],
    'q.lost_day': ['03 count(*) -3', '03 sum(amount) -240', '03 checksum null'],
    'q.signs': ['01 checksum null'],
    'q.tripled': ['01 checksum null'],
    'q.lost_books': ['02 has rows -1'],
    'q.floats': [],
    'q.unbalanced': ['03 balance(greatest(amount, 0), greatest(-amount, 0)) -70'],
    'q.tolerated': [],
    'q.beyond': ['01 sum(amount) 0.300000000000000000001'],
    'q.sampled': [],
    'q.thinned': ['02 count(*) of 50% -2'],
    'q.summary': [],
  });
  expect(Object.values(statesOf(status)).filter((state) => state === 'done')).toHaveLength(4);
  const [dropped] = failuresOf(status, 'q.dropped');
  expect(dropped.sample).toEqual({ columns: ['id', 'fault'], rows: [['5', 'missing']] });
  expect(await box.sql(dropped.query)).toEqual([
    ['model', '(14,14,1150.00)'],
    ['source', '(15,15,1200.00)'],
  ]);
  expect(await box.exists('q.dropped')).toBe(false);
  expect(
    await box.sql(
      `SELECT expected, actual, rolled_back FROM tidemark.evidence WHERE model = 'q.lost_day' AND status = 'failed' AND measure = 'count(*)'`,
    ),
  ).toEqual([['3', '0', 't']]);

  model('dropped', 'source := raw.events, source_time_column := placed_at', from('raw.events'));
  await expect(box.plan()).rejects.toThrow('models/q.dropped.sql:1: column "placed_at" does not exist');
});

test('a break is traced to its keys, its first layer and its cause, and the command mends it', async () => {
  const { url, received } = await receiver();
  const box = await sandbox({
    sql: `${EVENTS}; CREATE TABLE raw.kinds AS SELECT DISTINCT kind FROM raw.events`,
    config: `notify: [{ url: '${url}', events: [break] }]`,
  });
  box.model('s.a', DAILY, `SELECT id AS event, day, kind, amount AS cents FROM raw.events WHERE ${IN_BATCH}`);
  box.model('s.b', DAILY, `SELECT event, day, cents FROM s.a JOIN raw.kinds USING (kind) WHERE ${IN_BATCH}`);
  box.model('s.c', '', 'SELECT * FROM s.b');
  const stoppable = `SELECT * FROM raw.events WHERE (SELECT pg_advisory_xact_lock_shared(extract(day FROM @end_date)::int)::text) = ''`;
  const checked = audits(`query := (${stoppable}), ${ALL}, window := 4, recheck_seconds := 0`);
  box.model(
    's.d',
    `${DAILY}, grain id, ${checked}`,
    `SELECT event AS id, day, cents AS amount FROM s.c WHERE ${IN_BATCH}`,
  );
  await box.deploy();
  expect(await box.json('reconcile')).toMatchObject({ passed: true, breaks: [], results: { length: 15 } });

  const [b, d] = await Promise.all(
    ['s.b', 's.d'].map(async (name) => (await box.cli('table_name', name)).stdout.trim()),
  );
  await box.sql(`INSERT INTO raw.events VALUES (100, '2026-01-02', 'a', 7.77);
    DELETE FROM ${b} WHERE event = 7; DELETE FROM ${d} WHERE id = 7;
    INSERT INTO ${d} SELECT * FROM ${d} WHERE id = 10; UPDATE ${d} SET amount = 1 WHERE id = 14`);
  const { breaks } = await box.tidemark.reconcile('s.d', { explain: true });
  const told = ({ period, measures, explanation: { cause, keys, firstLayer, prerequisite } }) => [
    period,
    measures[0].direction,
    cause,
    keys.examples.map(({ fault, key }) => `${fault} ${key}`).join(),
    firstLayer,
    prerequisite,
  ];
  expect(breaks.map(told)).toEqual([
    ['2026-01-02', 'short', 'late data', 'missing 100', 's.a', null],
    ['2026-01-03', 'short', 'loss', 'missing 7', 's.b', null],
    ['2026-01-04', 'over', 'duplication', 'duplicated 10', 's.d', null],
    ['2026-01-05', 'short', 'changed values', 'changed 14', 's.d', null],
  ]);
  const shown = await box.cli('reconcile', 's.d', '--explain', '-s', '2026-01-02', '-e', '2026-01-02');
  expect(shown.code).toBe(1);
  expect(shown.stdout).toMatch(
    /count\(\*\) +4 +3 +1 short[^]*tidemark plan --restate-model s.a --start 2026-01-02 --end 2026-01-02\n.*1 break/,
  );
  for (const { explanation } of breaks.slice(1)) await mend(box, explanation);

  // The 2nd is still broken, and in the window. The 4th is broken only until it is looked at again.
  await box.sql(`DELETE FROM tidemark.notifications; INSERT INTO raw.events VALUES (101, '2026-01-04', 'a', 1)`);
  await box.sql('SELECT pg_advisory_lock(5)');
  const running = box.run('2026-01-07');
  await eventually(() => box.count(`pg_locks WHERE locktype = 'advisory' AND objid = 5 AND NOT granted`));
  expect(await box.count('s.d')).toBe(18);
  await box.sql('DELETE FROM raw.events WHERE id = 101');
  await box.sql('SELECT pg_advisory_unlock(5)');
  const run = await running;
  expect(statesOf(run)['s.d']).toBe('done');
  const message = await eventually(() => received.find(({ body }) => body.jobId === run.id)?.body);
  expect(message).toMatchObject({
    event: 'break',
    model: 's.d',
    data: { count: 1, breaks: [{ start: '2026-01-02T00:00:00Z' }] },
  });
  expect(JSON.stringify(received)).not.toContain('7.77');
  await mend(box, breaks[0].explanation);
  expect((await box.tidemark.reconcile()).passed).toBe(true);

  // A batch that was blocked is in no table, and is explained all the same.
  await box.sql(`INSERT INTO raw.kinds VALUES ('b')`);
  expect(statesOf(await box.run('2026-01-08'))['s.d']).toBe('failed');
  expect(await box.count('s.d')).toBe(19);
  const blocked = await box.tidemark.reconcile('s.d', { explain: true });
  expect(blocked.errors).toEqual([]);
  expect(blocked.breaks.map(told)).toEqual([
    ['2026-01-07', 'over', 'duplication', 'duplicated 19', 's.b', expect.stringContaining('Correct the query of s.b')],
  ]);
  expect(blocked.breaks[0].isPublished).toBe(false);
  expect((await box.cli('reconcile', 's.a')).stderr).toContain('nothing to reconcile');
});

test('every kind of model reconciles, with its quarantined rows, its zone and its eras', async () => {
  const box = await sandbox({
    sql: `${EVENTS}; ALTER TABLE raw.events ADD at timestamptz; UPDATE raw.events SET at = day + time '23:30' - interval '1 day';
      UPDATE raw.events SET kind = NULL WHERE id IN (2, 17);
      CREATE TABLE raw.accounts AS SELECT id, day, kind, amount FROM raw.events WHERE id <= 15`,
  });
  const held = "not_null(columns := kind, on_failure := 'quarantine')";
  const model = (name, kind, args, query, ...others) =>
    box.model(`k.${name}`, `${kind}, ${audits(`${args}, ${ALL}`, ...others)}`, query);
  const merges = 'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id, batch_size 2)';
  const eras = (rest) =>
    model(
      'eras',
      ONE_BY_ONE,
      'source := raw.events, window := 5, recheck_seconds := 0',
      from('raw.events', rest),
      held,
    );
  eras('');
  model(
    'berlin',
    `${DAILY}, time_zone 'Europe/Berlin'`,
    'source := raw.events, source_time_column := at',
    'SELECT id, at::date AS day, amount FROM raw.events WHERE at BETWEEN @start_dt AND @end_dt',
  );
  model(
    'text',
    "kind INCREMENTAL_BY_TIME_RANGE (time_column (ds, '%Y%m%d'))",
    'source := raw.events, source_time_column := day',
    `SELECT id, to_char(day, 'YYYYMMDD') AS ds, amount FROM raw.events WHERE ${IN_BATCH}`,
  );
  model('whole', 'kind FULL', 'source := raw.events', 'SELECT * FROM raw.events', held);
  model('viewed', 'kind VIEW', 'query := (SELECT * FROM raw.events WHERE kind IS NOT NULL)', 'SELECT * FROM k.whole');
  model('merged', merges, 'source := raw.accounts', from('raw.accounts'), held);
  model('timed', merges, 'source := raw.events, time_column := day', from('raw.events'), held);
  model('ranged', merges, 'query := (SELECT * FROM raw.events WHERE day <= @end_date)', from('raw.events'));
  model(
    'history',
    'kind SCD_TYPE_2_BY_COLUMN (unique_key id, columns *)',
    'source := raw.accounts',
    'SELECT * FROM raw.accounts',
  );
  box.model('k.below', `kind FULL, ${audits('source := raw.events, blocking := false')}`, 'SELECT * FROM k.whole');
  await box.deploy();
  const [below] = (await box.tidemark.reconcile('k.below', { explain: true })).breaks;
  expect(below.explanation).toMatchObject({
    cause: 'loss',
    firstLayer: 'k.whole',
    prerequisite: expect.stringContaining('quarantine'),
  });
  box.removeModel('k.below');

  // A bad update is held back, and a good one then takes its place.
  await box.sql(
    `UPDATE raw.accounts SET day = '2026-01-06', kind = NULL, amount = 1 WHERE id = 1; UPDATE raw.accounts SET day = '2026-01-06' WHERE id = 3`,
  );
  eras('AND id > 0');
  await box.deploy('prod', { forwardOnly: true, effectiveFrom: '2026-01-04' });
  expect(await box.run('2026-01-07')).toMatchObject({ error: null });
  await box.sql(`UPDATE raw.accounts SET day = '2026-01-07', kind = 'a', amount = 2 WHERE id = 1`);
  expect(await box.run('2026-01-08')).toMatchObject({ error: null });

  const report = await box.tidemark.reconcile(undefined, { executionTime: '2026-01-08' });
  expect(report).toMatchObject({ passed: true, errors: [] });
  const counts = {};
  for (const { model, measure, actual } of report.results)
    if (measure === 'count(*)') counts[model] = (counts[model] ?? 0) + Number(actual);
  expect(counts).toEqual({
    'k.eras': 21,
    'k.berlin': 21,
    'k.text': 21,
    'k.whole': 93,
    'k.viewed': 91,
    'k.merged': 15,
    'k.timed': 21,
    'k.ranged': 21,
    'k.history': 15,
  });
  expect(await box.count('k.eras')).toBe(19);
  const audit = await box.tidemark.audit('prod', {
    selectModels: ['k.eras', 'k.merged', 'k.berlin'],
    executionTime: '2026-01-08',
  });
  expect(audit).toMatchObject({ passed: true, errors: [] });

  await box.sql('UPDATE raw.events SET amount = 0 WHERE id = 4');
  const { breaks } = await box.tidemark.reconcile(undefined, { explain: true, executionTime: '2026-01-08' });
  expect(
    Object.fromEntries(
      breaks.map(({ model, explanation: { cause, command } }) => [model, `${cause}: ${command.slice(30)}`]),
    ),
  ).toEqual({
    'k.eras': 'late data: k.eras --start 2026-01-02 --end 2026-01-02',
    'k.berlin': 'late data: k.berlin --start 2026-01-02 --end 2026-01-02',
    'k.text': 'late data: k.text --start 2026-01-02 --end 2026-01-02',
    'k.timed': 'late data: k.timed --start 2026-01-02 --end 2026-01-02',
    'k.whole': 'late data: k.whole',
    'k.viewed': 'late data: k.whole',
    'k.ranged': 'late data: k.ranged',
  });
});

test('a table that merges shows readers no row that was not compared, however its batches fall', async () => {
  const { url, received } = await receiver();
  const box = await sandbox({
    sql: `${EVENTS}; CREATE TABLE raw.accounts AS SELECT * FROM raw.events WHERE id <= 15`,
    config: `notify: ['${url}']`,
  });
  const merges = 'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id, batch_size 1)';
  const checked = audits(`source := raw.accounts, ${ALL}`);
  box.model('m.merged', `${merges}, ${checked}`, from('raw.accounts', 'AND id <> 16'));
  // It is always a day behind its own schedule.
  box.model('m.slow', `${DAILY}, cron '0 23 * * *'`, from('raw.events'));
  box.model('m.behind', `${merges}, ${audits(`source := m.slow, ${ALL}`)}`, from('m.slow', 'AND id <> 16'));
  await box.deploy();
  expect(await box.count(`tidemark.evidence WHERE model = 'm.behind'`)).toBe(3);

  await box.sql('INSERT INTO raw.accounts SELECT * FROM raw.events WHERE id BETWEEN 16 AND 24');
  const broken = await box.run('2026-01-09');
  expect(statesOf(broken)).toEqual({ 'm.merged': 'failed', 'm.slow': 'done', 'm.behind': 'failed' });
  expect([await box.count('m.merged'), await box.count('m.behind')]).toEqual([15, 12]);
  expect(statesOf(await box.run('2026-01-09', { end: '2026-01-06' }))['m.merged']).toBe('failed');
  const { body } = await eventually(() => received.find((message) => message.body.event === 'failure'));
  expect(body.lines).toContain('m.merged: audit reconcile(raw.accounts): sum(amount) is not as expected');

  await box.sql('DELETE FROM raw.accounts WHERE id = 16');
  expect(statesOf(await box.run('2026-01-09'))['m.merged']).toBe('done');
  expect(await box.count('m.merged')).toBe(23);
});
