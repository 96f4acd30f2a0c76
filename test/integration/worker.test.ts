import { eventually } from '../support/folder.ts';
import { administer, IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

test('a worker reports its health, metrics and logs, and on SIGTERM lets its batch commit', async () => {
  const box = await sandbox();
  box.model(
    'shop.orders',
    `${ONE_BY_ONE}, audits (not_null(columns := (id)), forall(criteria := (id <> 1), blocking := false))`,
    `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`,
  );
  const worker = await box.startWorker({}, '--metrics', '0', '--health', '0', '--log-format', 'json');
  const [metrics, health] = ['metrics', 'health'].map((path) => worker.log.match(`http://127.0.0.1:\\d+/${path}`)[0]);
  const check = async () => {
    const response = await fetch(health);
    return { status: response.status, ...(await response.json()) };
  };
  expect(await check()).toEqual({ status: 200, healthy: true, worker: true, warehouse: true, temporal: true });
  const refused = await Promise.all([
    box.cli('worker', '--metrics', new URL(health).port),
    box.cli('worker', '--health', 'http://x'),
  ]);
  expect(refused).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/^Cannot serve metrics .*EADDRINUSE/) },
    { code: 1, stderr: expect.stringContaining('must be a port, or host:port') },
  ]);

  await box.deploy();
  await box.sql(`UPDATE raw.events SET id = NULL WHERE id = 16`);
  const failed = await box.run('2026-01-07');
  const text = await (await fetch(metrics)).text();
  const value = (name, label = '') => Number(text.match(new RegExp(`^${name}{.*${label}.*} (\\d+)`, 'm'))?.[1]);
  expect([
    value('tidemark_batches_total', 'model="shop.orders"'),
    value('tidemark_rows_total'),
    value('tidemark_failed_checks_total', 'severity="warn"'),
    value('tidemark_failed_checks_total', 'severity="block"'),
    value('tidemark_jobs_total', 'phase="promoted"'),
  ]).toEqual([5, 15, 1, 1, 1]);
  expect(value('temporal_workflow_completed')).toBeGreaterThan(0);

  await administer(`ALTER DATABASE ${box.database} ALLOW_CONNECTIONS false`);
  await box.sql(
    `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'tidemark'`,
  );
  expect(await check()).toMatchObject({ status: 503, warehouse: false, temporal: true });
  await administer(`ALTER DATABASE ${box.database} ALLOW_CONNECTIONS true`);

  // A lock on the source holds the first of three batches until the worker has been told to stop.
  await box.sql(`UPDATE raw.events SET id = 16 WHERE id IS NULL`);
  const holder = await box.session();
  await holder.sql('BEGIN; LOCK raw.events');
  const run = await box.tidemark.run('prod', { executionTime: '2026-01-09' });
  await eventually(() => box.count(`pg_locks WHERE relation = 'raw.events'::regclass AND NOT granted`));
  const exited = worker.stop('SIGTERM');
  await eventually(async () => (await check()).worker === false);
  await holder.sql('COMMIT');
  expect([await exited, await box.count('shop.orders')]).toEqual([[0, null], 18]);
  await box.startWorker();
  await run.result();
  expect(await box.count('shop.orders')).toBe(24);

  const entries = worker.log
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries).toContainEqual(
    expect.objectContaining({ level: 'info', message: 'Job ended', jobId: failed.id, phase: 'failed' }),
  );
  expect(entries).toContainEqual(
    expect.objectContaining({ level: 'warn', message: 'Check failed', model: 'shop.orders', blocking: true }),
  );
  expect(worker.log).not.toContain(new URL(box.url).password);
});
