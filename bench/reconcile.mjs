// What reconciling 100 daily intervals costs, beside building them.
// Usage: npm run setup && node bench/reconcile.mjs [ROWS]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from '../dist/src/index.js';

const rows = Number(process.argv[2] ?? 1_000_000);
const TOTALS = 'source := public.orders, measures := (count(*), sum(amount))';
const CHECKSUM = `${TOTALS}, checksum := (id, amount)`;
const times = { executionTime: '2026-04-11' };

const project = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
mkdirSync(join(project, 'models'));
writeFileSync(join(project, 'config.yaml'), 'model_defaults: { dialect: postgres, start: 2026-01-01 }');
const tidemark = await connect({ project });

function define(args) {
  const audits = args ? `, audits (reconcile(${args}))` : '';
  writeFileSync(
    join(project, 'models/orders.sql'),
    `MODEL (name shop.orders, kind INCREMENTAL_BY_TIME_RANGE (time_column day), grain id${audits});
     SELECT * FROM public.orders WHERE day BETWEEN @start_date AND @end_date`,
  );
}

async function timed(step, work) {
  const start = performance.now();
  const { breaks } = await work();
  console.log(
    `${step}: ${((performance.now() - start) / 1000).toFixed(2)} s${breaks ? `, ${breaks.length} broken` : ''}`,
  );
}

try {
  await tidemark.query(`
    CREATE TABLE orders AS SELECT id, DATE '2026-01-01' + ((id - 1) * 100::bigint / ${rows})::int AS day, (id % 9000 / 100.0)::numeric(8, 2) AS amount
    FROM generate_series(1, ${rows}) AS id; CREATE INDEX ON orders (day); ANALYZE orders`);
  define();
  await timed('build', async () => (await tidemark.apply(await tidemark.plan('prod', times))).result());
  for (const [step, args] of Object.entries({
    totals: TOTALS,
    sample: `${CHECKSUM}, sample := '10%'`,
    checksum: CHECKSUM,
  })) {
    define(args);
    await timed(step, () => tidemark.reconcile(undefined, times));
  }
  await tidemark.query(`UPDATE orders SET amount = amount + 1 WHERE day = '2026-01-01' AND id = 7`);
  await timed('explain one day', () => tidemark.reconcile(undefined, { ...times, end: '2026-01-01', explain: true }));
} finally {
  await tidemark.down();
  rmSync(project, { recursive: true });
}
