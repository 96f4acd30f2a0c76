import { eventually } from '../support/folder.ts';
import { mariadb, testWithMariadb } from '../support/mariadb.ts';
import { DAILY, EVENTS, IN_BATCH, sandbox } from '../support/sandbox.ts';

const ALL = `measures := (count(*), sum(amount), max(day)), checksum := (id, "kind", amount, at)`;
const LANDED = `${EVENTS}; ALTER TABLE raw.events ADD at timestamptz; UPDATE raw.events SET at = (day + time '23:30' - interval '1 day') AT TIME ZONE 'UTC'`;
const QUERY = `SELECT * FROM raw.events WHERE ${IN_BATCH}`;

/** Cancels a plan while the other database has its query, which must then end. */
async function cancelWhileRunning(box, countQueries) {
  const handle = await box.apply();
  await eventually(countQueries);
  await handle.cancel();
  await eventually(async () => (await countQueries()) === 0);
  expect((await handle.wait()).phase).toBe('cancelled');
}

testWithMariadb('a model is held against MariaDB, which sends only totals', async () => {
  const erp = await mariadb(`SET time_zone = '+00:00';
    CREATE TABLE Events (id int, day date, kind varchar(9), amount decimal(9, 4), at timestamp, utc datetime, rate double);
    INSERT INTO Events SELECT seq, DATE '2026-01-01' + INTERVAL (seq - 1) DIV 3 DAY, ELT(1 + seq % 3, 'a', 'b', 'c'), seq * 10, NULL, NULL, seq * 10 FROM seq_1_to_93;
    UPDATE Events SET at = day - INTERVAL 30 MINUTE, utc = day - INTERVAL 30 MINUTE`);
  const box = await sandbox({ sql: LANDED, config: `connections:\n  erp: { url: '${erp.url}' }` });
  const model = (name, args, more = '') =>
    box.model(name, `${DAILY}, grain id${more}, audits (reconcile(connection := erp, ${args}))`, QUERY);
  const berlin = ", time_zone 'Europe/Berlin'";
  model('s.table', `source := 'Events', ${ALL}, condition := kind <> 'it''s'`);
  model('s.sampled', `source := "Events", ${ALL}, sample := '50%'`);
  model('s.instants', `source := 'Events', ${ALL}, source_time_column := at`, berlin);
  model('s.clocks', `source := 'Events', source_time_column := utc, source_time_zone := 'UTC', checksum := id`, berlin);
  model(
    's.query',
    'query := $$WITH e AS (SELECT * FROM `Events`) SELECT id, day, rate AS amount FROM e WHERE kind <> "z"; $$, measures := sum(amount)',
  );
  await box.deploy();
  expect(await box.json('reconcile')).toMatchObject({ passed: true, results: { length: 75 } });
  expect((await box.cli('lineage', 's.query', '--upstream')).stdout).toContain('erp:Events (source)');
  expect((await box.json('lineage', 'erp:Events')).downstream).toHaveLength(5);

  await erp.sql(
    `UPDATE Events SET kind = 'B' WHERE id = 4; INSERT INTO Events (id, day, kind, amount) VALUES (100, '2026-01-06', 'a', 1)`,
  );
  const run = await box.run('2026-01-07');
  expect(run.models.find(({ model }) => model === 's.table').failure.checks[0]).toMatchObject({
    expected: '4',
    actual: '3',
  });
  const { breaks } = await box.tidemark.reconcile('s.table', { explain: true });
  expect(breaks.map(({ explanation }) => explanation)).toMatchObject([
    { cause: 'late data', firstLayer: 'raw.events', keys: { examples: [{ fault: 'changed', key: ['4'] }] } },
    { cause: 'loss', firstLayer: 'raw.events', prerequisite: expect.stringContaining('Load raw.events again') },
  ]);

  await erp.sql('INSERT INTO Events (id, day, kind, amount) SELECT seq, "2026-01-01", "a", 1 FROM seq_1000_to_30000');
  const sent = async () => Number((await erp.sql(`SHOW GLOBAL STATUS LIKE 'Rows_sent'`))[0][1]);
  const before = await sent();
  expect((await box.tidemark.reconcile('s.table')).breaks).toHaveLength(3);
  expect((await sent()) - before).toBeLessThan(30);

  for (const name of ['table', 'sampled', 'instants', 'clocks']) box.removeModel(`s.${name}`);
  model('s.query', "query := 'SELECT * FROM Events WHERE sleep(id) = 0'");
  const sleeping = `SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'`;
  await cancelWhileRunning(box, async () => (await erp.sql(sleeping)).length);

  model('s.table', "source := 'Nothing'");
  expect((await box.tidemark.reconcile('s.table')).errors[0].message).toContain("Nothing' doesn't exist");
  expect(await box.count(`tidemark.definitions AS d WHERE d::text LIKE '%${erp.password}%'`)).toBe(0);
});

test('work waits for a PostgreSQL that cannot be reached, and then compares', async () => {
  const erp = await sandbox({ sql: `${LANDED}; CREATE SEQUENCE raw.counter` });
  const connections = (url) => `connections:\n  erp: { url: '${url}' }`;
  const box = await sandbox({ sql: LANDED, config: connections(erp.url.replace(erp.database, 'not_there_yet')) });
  const model = (source) =>
    box.model(
      's.events',
      `${DAILY}, time_zone 'Europe/Berlin', audits (reconcile(connection := erp, ${source}, ${ALL}))`,
      QUERY,
    );
  model('query := (SELECT id, at::date AS day, kind, amount, at FROM raw.events)');
  const handle = await box.apply();
  await eventually(async () => JSON.stringify(await handle.status()).includes('Waiting for connection erp'));
  expect(await box.exists('s.events')).toBe(false);
  box.configure(connections(erp.url));
  await handle.result();
  expect(await box.count(`tidemark.evidence WHERE status = 'passed'`)).toBe(20);

  model('query := (SELECT * FROM raw.events WHERE pg_sleep(id * 600) IS NULL)');
  await cancelWhileRunning(box, () =>
    erp.count(`pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`),
  );

  model("query := (SELECT * FROM raw.events WHERE nextval('raw.counter') > 0)");
  expect((await box.tidemark.reconcile()).errors[0].message).toContain('read-only');
});
