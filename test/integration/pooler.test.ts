import pg from 'pg';
import { connect } from '../../src/index.ts';
import { defer, eventually } from '../support/folder.ts';
import { finishWhileFrozen, withGatedModel } from '../support/gate.ts';
import { pgbouncer, testWithPgbouncer } from '../support/pgbouncer.ts';
import { sandbox } from '../support/sandbox.ts';

testWithPgbouncer('a plan, a cancellation and retries go through PgBouncer, and leave its sessions clean', async () => {
  const box = withGatedModel(await sandbox());
  const role = await box.newRole();
  await box.sql(`GRANT CREATE ON DATABASE ${box.database} TO ${role};
    GRANT USAGE ON SCHEMA raw TO ${role}; GRANT SELECT ON raw.events TO ${role}`);
  box.url = await pgbouncer(Object.assign(new URL(box.url), { username: role, password: 'secret', search: '' }).href);
  box.configure();
  box.tidemark = await connect({ project: box.root });
  defer(() => box.tidemark.close());
  box.model(
    'shop.kinds',
    'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key kind)',
    `SET work_mem = '7MB';\nCREATE TEMP TABLE scratch AS SELECT 1;\nSELECT DISTINCT kind FROM raw.events`,
  );
  const frozen = await box.startWorker({}, '--concurrency', '1');
  await box.deploy();
  expect([await box.copies(), await box.count('shop.kinds')]).toEqual([[15, 15], 3]);

  await box.shut();
  const cancelled = await box.start();
  await eventually(box.waiting);
  await cancelled.cancel();
  expect((await cancelled.wait()).phase).toBe('cancelled');
  expect([await box.waiting(), await box.copies()]).toEqual([undefined, [15, 15]]);

  // First the server connection is lost, and then the worker freezes with its batch open in the pooler.
  const run = await box.start();
  const lost = await eventually(box.waiting);
  await box.sql(`SELECT pg_terminate_backend(${lost}, 5000)`);
  await eventually(box.waiting);
  await finishWhileFrozen(box, run, frozen);
  expect([await box.copies(), await box.count('shop.kinds')]).toEqual([[30, 30], 3]);

  const other = new pg.Client(box.url);
  await other.connect();
  defer(() => other.end());
  for (let turn = 0; turn < 20; turn++) {
    const { rows } = await other.query(`
      SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val AND name <> 'application_name'
      UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
      UNION ALL SELECT locktype FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'
      UNION ALL SELECT name FROM current_setting('application_name') AS name WHERE name LIKE 'tidemark %'`);
    expect(rows).toEqual([]);
  }
});
