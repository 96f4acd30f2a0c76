// What must hold once the faults have stopped.
import { Client, Connection } from '@temporalio/client';
import { waitUntil } from '../../dist/src/local/processes.js';
import { ambush } from './faults.mjs';
import { faultsIn } from './oracle.mjs';
import { dayIn } from './project.mjs';
import { inOneStatement } from './readers.mjs';

const RIGHTFUL_FAILURE = /^audit not_null\(audited\) of shop.orders/;

async function openWork(cluster) {
  const open = await cluster.sql('SELECT id, phase, notice FROM tidemark.jobs WHERE finished_at IS NULL');
  const names = open.map(({ id, phase, notice }) => `${id} (${phase}: ${notice})`);
  let connection;
  try {
    connection = await Connection.connect({ address: cluster.address });
    for await (const { workflowId } of new Client({ connection }).workflow.list({
      query: "ExecutionStatus = 'Running'",
    }))
      names.push(workflowId);
  } catch (error) {
    names.push(`Temporal: ${error.message}`);
  }
  await connection?.close();
  return names;
}

/** No job or workflow is left open, and none has failed for a fault. */
export async function checkFinished({ cluster, report }, users, patience) {
  let areUsersDone = false;
  void users.then(() => (areUsersDone = true));
  if (!(await waitUntil(async () => areUsersDone && (await openWork(cluster)).length === 0, patience)))
    report.violation(`Stuck: ${(await openWork(cluster)).join(', ') || 'a command'}`);
  const failures = await cluster.sql(`
    SELECT id, coalesce(failure->>'message', error) AS message
    FROM tidemark.jobs LEFT JOIN tidemark.job_steps ON job = id AND failure IS NOT NULL
    WHERE error IS NOT NULL OR failure IS NOT NULL`);
  for (const { id, message } of failures)
    if (!RIGHTFUL_FAILURE.test(message)) report.violation(`${id} failed: ${message}`);
}

/** After one more day, which shows the logic that prod ended with. */
export async function checkAgainstOracle({ cluster, report }, workload) {
  workload.days++;
  const phase = await workload.run('scheduler1');
  if (phase !== 'completed') report.violation(`The last run ended as ${phase}`);
  const fixes = await cluster.sql(`SELECT DISTINCT ${dayIn('day')} AS day, fix FROM raw.events ORDER BY 1`);
  const end = { ...(await workload.release()), days: workload.days, fixes: fixes.map(({ fix }) => fix) };
  const seen = await inOneStatement(async (text) => ({ rows: await cluster.sql(text) }));
  for (const fault of faultsIn(seen, end)) report.violation(`At the end there is ${fault}`);
}

/** Seconds from the death of a worker, with a batch's rows written, to the end of that run. */
export async function timeRecovery({ cluster }, workload) {
  await waitUntil(() => cluster.healthyWorkers.length === cluster.workers.length, 60_000);
  workload.days++;
  let killedAt;
  const kill = (worker, link) => {
    link.cut();
    worker.kill('SIGKILL');
    killedAt = performance.now();
  };
  const isClosing = (text) => text.includes('INSERT INTO tidemark.batches');
  await Promise.all([ambush(cluster, isClosing, kill, 60_000), workload.run('scheduler1')]);
  return Math.round((performance.now() - killedAt) / 100) / 10;
}
