// Records a history of each workflow, on local services of its own, for test/integration/replay.test.ts.
// Record again only when no released version can have left a workflow open that no longer replays.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { waitUntil } from '../dist/src/local/processes.js';
import { connect } from '../dist/src/index.js';

const FOLDER = 'test/fixtures/histories';

const root = mkdtempSync(join(tmpdir(), 'tidemark-histories-'));
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_|PG|SQLMESH__|TIDEMARK_(DATABASE_URL|_))/.test(name)) delete process.env[name];
}
Object.assign(process.env, { TEMPORAL_CONFIG_FILE: join(root, 'none.toml'), TIDEMARK_USER: 'recorder' });

const receiver = createServer((_, response) => response.end());
await once(receiver.listen(0, '127.0.0.1'), 'listening');
writeFileSync(join(root, 'config.yaml'), `notify: http://127.0.0.1:${receiver.address().port}\n`);
mkdirSync(join(root, 'models'));
const model = (name, header, query) =>
  writeFileSync(join(root, 'models', `${name}.sql`), `MODEL (name s.${name}, start 2026-01-01, ${header}); ${query}`);
const days = (columns) =>
  model(
    'days',
    'kind INCREMENTAL_BY_TIME_RANGE (time_column day, batch_size 1)',
    `SELECT day::date, ${columns} FROM generate_series(@start_date, @end_date, interval '1 day') AS day`,
  );

const tidemark = await connect({ project: root });
let connection;
try {
  connection = await Connection.connect({ address: (await tidemark.up()).temporalAddress });
  const client = new Client({ connection });
  await save(client, await play(client));
} finally {
  await connection?.close();
  await tidemark.down();
  receiver.close();
  rmSync(root, { recursive: true });
}

/** Takes each workflow down its main paths. Gives names for the jobs, by workflow id. */
async function play(client) {
  const names = new Map();
  const executionTime = '2026-01-04';
  const plan = async (name, decide) => {
    const handle = await tidemark.apply(await tidemark.plan('prod', { executionTime }), { requireApproval: true });
    names.set(handle.workflowId, name);
    await handle.wait({ untilApproval: true });
    await decide?.(handle);
    await handle.wait();
  };
  days('1 AS n');
  writeFileSync(
    join(root, 'models', 'sensor.ts'),
    `import { defineSensor } from 'tidemark';
    export default defineSensor({ name: 'always', models: ['s.total'], evaluate: () => ({ runs: [{}] }) });`,
  );
  model('total', "kind FULL, cron '@yearly'", 'SELECT sum(n) AS n FROM s.days');
  await plan('approved', async (handle) => {
    await handle.pause();
    await handle.approve();
    await handle.resume();
  });
  days('1 AS n, 2 AS m');
  await plan('rejected', (handle) => handle.reject());
  await plan('cancelled', (handle) => handle.cancel());
  days('1 / (extract(day FROM day)::int - 2) AS n');
  await plan('failed');
  await (await tidemark.run('prod', { executionTime: '2026-01-06' })).result();
  const { taskQueue } = await tidemark.up();
  await client.workflow.execute('tidemarkTick', { taskQueue, workflowId: 'tick', args: [{ environment: 'prod' }] });
  await client.workflow.execute('tidemarkWatch', { taskQueue, workflowId: 'watch', args: [{ environment: 'prod' }] });
  await client.workflow.execute('tidemarkSense', { taskQueue, workflowId: 'sense', args: [{ environment: 'prod' }] });
  await tidemark.janitor();
  await waitUntil(async () => (await client.workflow.count('ExecutionStatus = "Running"')).count === 0, 30_000);
  return names;
}

async function save(client, names) {
  const histories = new Map();
  // Newest first, so the first of each name is the one that stays.
  for await (const { type, workflowId, runId } of client.workflow.list()) {
    const history = JSON.parse(historyToJSON(await client.workflow.getHandle(workflowId, runId).fetchHistory()));
    histories.set([type, names.get(workflowId) ?? []].flat().join('-'), { workflowId, history });
  }
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  // Neither matters to a replay, and both tell of the machine.
  const anonymous = (key, value) =>
    key === 'stackTrace' ? undefined : typeof value === 'string' ? value.replace(`@${hostname()}`, '@host') : value;
  for (const [name, recorded] of histories)
    writeFileSync(join(FOLDER, `${name}.json`), `${JSON.stringify(recorded, anonymous)}\n`);
  console.log(`Recorded ${[...histories.keys()].sort().join(', ')}.`);
}
