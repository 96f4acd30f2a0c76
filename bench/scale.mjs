// Shows that cost follows the job, not the history behind it.
// Usage: npm run bench:scale -- [hourly] [day]
import { Client, Connection } from '@temporalio/client';
import { median, timed, withServers } from './rig.mjs';

const DAY = 86_400_000;
const IN_BATCH = 'day BETWEEN @start_date AND @end_date';

async function longestHistory(address) {
  const connection = await Connection.connect({ address });
  let longest = 0;
  for await (const { historyLength } of new Client({ connection }).workflow.list())
    longest = Math.max(longest, historyLength);
  await connection.close();
  return longest;
}

/** Three years of hours, one transaction each. */
async function hourly({ sql, model, deploy, workerMegabytes, address }) {
  await sql(`CREATE TABLE ticks AS SELECT at, 1 AS n FROM generate_series(timestamptz '2023-01-01Z', '2026-01-01Z', '10 minutes') AS at;
             CREATE INDEX ON ticks (at); ANALYZE ticks`);
  model(
    'core.hours',
    `kind INCREMENTAL_BY_TIME_RANGE (time_column at, batch_size 1), cron '@hourly', start '2023-01-01', audits (not_null(columns := (n)))`,
    'SELECT * FROM public.ticks WHERE at BETWEEN @start_dt AND @end_dt',
  );
  const samples = [];
  const sampler = setInterval(() => samples.push(workerMegabytes()), 2000);
  const seconds = await timed(() => deploy({ executionTime: '2026-01-01' })).finally(() => clearInterval(sampler));
  const [{ batches }] = await sql('SELECT count(*) AS batches FROM tidemark.batches');
  const quarters = [1, 2, 3, 4].map((quarter) => samples[Math.ceil((samples.length * quarter) / 4) - 1]);
  console.log(
    `${batches} batches in ${seconds.toFixed(0)} s; longest history ${await longestHistory(address)} events; worker after each quarter ${quarters.join(', ')} MB`,
  );
}

/** One more day of 10,000 rows, by time range with a uniqueness audit and by key, on tables of two sizes. */
const oneMoreDay = (days) =>
  async function ({ sql, model, deploy, tidemark }) {
    const first = Date.UTC(2026, 0, 1) - days * DAY;
    const start = `start '${new Date(first).toISOString().slice(0, 10)}'`;
    await sql(`CREATE TABLE events AS SELECT id, DATE '2026-01-01' - ${days} + id / 10000 AS day, id % 997 AS amount
               FROM generate_series(0, ${(days + 5) * 10_000 - 1}) AS id; CREATE INDEX ON events (day); ANALYZE events`);
    const query = `SELECT * FROM public.events WHERE ${IN_BATCH}`;
    model(
      'core.by_day',
      `kind INCREMENTAL_BY_TIME_RANGE (time_column day), ${start}, audits (unique_values(columns := (id)))`,
      query,
    );
    model('core.by_key', `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id), ${start}`, query);
    await deploy({ executionTime: '2026-01-01' });
    await sql('VACUUM');
    await sql('CHECKPOINT');
    for (const name of ['core.by_day', 'core.by_key']) {
      const runs = [];
      for (const day of [2, 3, 4, 5, 6])
        runs.push(
          await timed(async () =>
            (await tidemark.run('prod', { executionTime: `2026-01-0${day}`, selectModels: [name] })).result(),
          ),
        );
      console.log(`One more day of ${name} at ${days / 100}M rows: ${median(runs).toFixed(2)} s`);
    }
  };

const MEASUREMENTS = { hourly: [hourly], day: [oneMoreDay(300), oneMoreDay(3000)] };

await withServers(async (inProject) => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASUREMENTS);
  for (const measure of names.flatMap((name) => MEASUREMENTS[name])) await inProject(measure);
});
