// Shows that cost follows the job, not the history behind it.
// Usage: npm run bench:scale -- [hourly] [day] [--scale 1]
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { byDay, WITHIN_BATCH } from './projects.mjs';
import { daysAgo } from './rig/project.mjs';
import { chosen, inSeconds, median, timed, withRig } from './rig/rig.mjs';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: 'string', default: '1' } },
});
const scaled = (count) => Math.ceil(count * Number(options.scale));

async function longestHistory(address) {
  const connection = await Connection.connect({ address });
  let longest = 0;
  for await (const { historyLength } of new Client({ connection }).workflow.list())
    longest = Math.max(longest, historyLength);
  await connection.close();
  return longest;
}

/** Three years of hours, one transaction each. */
async function hourly(project) {
  const start = daysAgo(scaled(1096));
  await project.sql(`CREATE TABLE ticks AS SELECT at, 1 AS n FROM generate_series(timestamptz '${start}Z', '2026-01-01Z', '10 minutes') AS at;
                     CREATE INDEX ON ticks (at); ANALYZE ticks`);
  project.model(
    'core.hours',
    `kind INCREMENTAL_BY_TIME_RANGE (time_column at, batch_size 1), cron '@hourly', start '${start}', audits (not_null(columns := (n)))`,
    'SELECT * FROM public.ticks WHERE at BETWEEN @start_dt AND @end_dt',
  );
  const samples = [];
  const sampler = setInterval(() => samples.push(project.workerMegabytes('VmRSS')), 200);
  const seconds = await timed(() => project.deploy()).finally(() => clearInterval(sampler));
  const [{ batches }] = await project.sql('SELECT count(*) AS batches FROM tidemark.batches');
  const quarters = [1, 2, 3, 4].map((quarter) => samples[Math.ceil((samples.length * quarter) / 4) - 1]);
  console.log(
    `${batches} batches in ${seconds.toFixed(0)} s; longest history ${await longestHistory(project.address)} events; worker after each quarter ${quarters.join(', ')} MB`,
  );
}

/** One more day of 10,000 rows, by time range with a uniqueness audit and by key, on tables of two sizes. */
const oneMoreDay = (days) =>
  async function (project) {
    await project.sql(`CREATE TABLE events AS SELECT id, DATE '${daysAgo(days)}' + id / 10000 AS day, id % 997 AS amount
                       FROM generate_series(0, ${(days + 5) * 10_000 - 1}) AS id; CREATE INDEX ON events (day); ANALYZE events`);
    const [start, query] = [`start '${daysAgo(days)}'`, `SELECT * FROM public.events WHERE ${WITHIN_BATCH}`];
    project.model('core.by_day', `${byDay()}, ${start}, audits (unique_values(columns := (id)))`, query);
    project.model('core.by_key', `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id), ${start}`, query);
    await project.deploy();
    await project.sql('VACUUM', 'CHECKPOINT');
    for (const name of ['core.by_day', 'core.by_key']) {
      const runs = [];
      for (const day of [2, 3, 4, 5, 6]) runs.push(await timed(() => project.run(`2026-01-0${day}`, name)));
      console.log(`One more day of ${name} at ${days / 100}M rows: ${inSeconds(median(runs))}`);
    }
  };

const MEASUREMENTS = { hourly: [hourly], day: [oneMoreDay(scaled(300)), oneMoreDay(scaled(3000))] };
const measurements = chosen(MEASUREMENTS, positionals).flatMap(([, each]) => each);

await withRig(async (rig) => {
  for (const measure of measurements)
    await rig.inProject(async (project) => {
      project.configure();
      await project.up();
      await measure(project);
    });
});
