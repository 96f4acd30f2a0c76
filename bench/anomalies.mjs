// What judging costs as a table grows: its last interval, and all of them, through `tidemark audit`.
// Usage: npm run setup && node bench/anomalies.mjs [ROWS_A_DAY] [RUNS]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from '../dist/src/index.js';

const [perDay = 2400, runs = 3] = process.argv.slice(2).map(Number);
const AUDITS = ['volume_anomaly', 'distribution_anomaly(columns := (amount, status))'];
const TABLES = [
  ['day', 90, 'UTC'],
  ['day', 900, 'UTC'],
  ['hour', 365, 'Europe/Berlin'],
];
const executionTime = '2026-01-01 12:00';

const project = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
mkdirSync(join(project, 'models'));
writeFileSync(join(project, 'config.yaml'), 'model_defaults: { dialect: postgres }');
const tidemark = await connect({ project });

async function median(options) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    const { errors } = await tidemark.audit('prod', { executionTime, ...options });
    if (errors.length > 0) throw new Error(errors[0].message);
    times.push(performance.now() - start);
  }
  return `${times.sort((a, b) => a - b)[runs >> 1].toFixed(0)} ms`;
}

try {
  await tidemark.query(`
    CREATE TABLE orders AS SELECT timestamptz '2026-01-02Z' - id * interval '1 day' / ${perDay} AS at,
      (random() * 90)::numeric(8, 2) AS amount, 's' || (random() * 20)::int AS status
    FROM generate_series(1, ${perDay * 902}) AS id; ANALYZE orders`);
  for (const [unit, days, zone] of TABLES) {
    const start = new Date(Date.UTC(2026, 0, 1 - days)).toISOString().slice(0, 10);
    const write = (audits) =>
      writeFileSync(
        join(project, 'models/orders.sql'),
        `MODEL (name shop.orders, kind INCREMENTAL_BY_TIME_RANGE (time_column at), start '${start}', stamp '${days}',
           interval_unit '${unit}', time_zone '${zone}', audits (${audits}));
         SELECT * FROM public.orders WHERE at BETWEEN @start_dt AND @end_dt`,
      );
    write('');
    await (await tidemark.apply(await tidemark.plan('prod', { executionTime }))).result();
    for (const audit of AUDITS) {
      write(audit);
      const [last, all] = [await median({ start: '2025-12-31' }), await median({})];
      console.log(`${days} days by ${unit}, ${audit}: last day ${last}, all ${all}`);
    }
  }
} finally {
  await tidemark.down();
  rmSync(project, { recursive: true });
}
