import { eventually } from '../support/folder.ts';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

// The function's cost makes the planner take the table for a large one. A lock on a day holds that day's piece up.
const SOURCE = `CREATE SCHEMA raw;
  CREATE TABLE raw.events AS SELECT id, DATE '2026-01-01' + (id - 1) / 1000 AS day FROM generate_series(1, 5000) AS id;
  CREATE INDEX ON raw.events (day); ANALYZE raw.events;
  CREATE FUNCTION raw.writer(day date) RETURNS text STABLE COST 100000 LANGUAGE plpgsql AS
  $$ BEGIN PERFORM pg_advisory_xact_lock_shared(extract(day FROM day)::int); RETURN pg_current_xact_id(); END $$`;

test('a large batch is written by several connections on one snapshot, once, and is taken back if it fails', async () => {
  const box = await sandbox({ sql: SOURCE });
  const orders = (id) =>
    box.model(
      'shop.orders',
      `${DAILY}, audits (unique_values(columns := (id)))`,
      `SELECT ${id} AS id, day, @start_date AS first, raw.writer(day) AS writer FROM raw.events WHERE ${IN_BATCH}`,
    );
  const summary = (table) =>
    box.sql(`SELECT count(*), count(DISTINCT id), count(DISTINCT writer), max(first) FROM ${table}`);
  const stored = async () =>
    `tidemark_data.${await box.value('SELECT id FROM tidemark.relations ORDER BY created_at DESC')}`;
  const indexes = (table) =>
    box.sql(
      `SELECT substring(indexdef, 'USING (\\w+)') FROM pg_indexes WHERE schemaname || '.' || tablename = '${table}'`,
    );
  const holder = await box.session();

  orders('id');
  await holder.sql('SELECT pg_advisory_lock(1), pg_advisory_lock(2), pg_advisory_lock(3), pg_advisory_lock(4)');
  const handle = await box.apply();
  await eventually(
    async () =>
      (await box.count(
        `pg_locks JOIN pg_database ON oid = database WHERE NOT granted AND datname = current_database()`,
      )) === 2,
  );
  await box.sql(`INSERT INTO raw.events VALUES (9999, '2026-01-05')`);
  await holder.sql('SELECT pg_advisory_unlock_all()');
  await handle.result();
  expect(await summary('shop.orders')).toEqual([['5000', '5000', '5', '2026-01-01']]);

  // The leader dies while one piece is still to commit.
  orders('-id');
  await holder.sql('SELECT pg_advisory_lock(3)');
  const interrupted = await box.apply();
  await eventually(async () => (await box.count(await stored())) === 4001);
  await box.sql(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'`,
  );
  await holder.sql('SELECT pg_advisory_unlock_all()');
  await interrupted.result();
  expect(await summary('shop.orders')).toEqual([['5001', '5001', '5', '2026-01-01']]);
  const loaded = await stored();

  orders('id % 4000');
  await expect(box.deploy()).rejects.toThrow(/unique_values/);
  expect(await box.count(await stored())).toBe(0);

  // The first small batch makes the indexes that such batches need.
  expect(await indexes(loaded)).toEqual([['brin']]);
  await box.sql(`INSERT INTO raw.events VALUES (10000, '2026-01-06')`);
  expect((await box.run('2026-01-07')).succeeded).toBe(true);
  expect(await indexes(loaded)).toEqual([['btree'], ['btree']]);

  // A second load extends the first one's index.
  box.model(
    'shop.halves',
    'kind INCREMENTAL_BY_TIME_RANGE (time_column day, batch_size 3)',
    `SELECT id, day, raw.writer(day) AS writer FROM raw.events WHERE ${IN_BATCH}`,
  );
  await box.deploy('dev', { selectModels: ['shop.halves'] });
  expect([await box.count('shop__dev.halves'), await indexes(await stored())]).toEqual([5001, [['brin']]]);
});
