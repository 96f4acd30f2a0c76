// What ten row checks cost beside one: in a whole plan, and alone in `tidemark audit`.
// Usage: npm run setup && node bench/checks.mjs [ROWS] [RUNS]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from '../dist/src/index.js';

const [rows = 1_000_000, runs = 5] = process.argv.slice(2).map(Number);
const CHECKS = [
  'not_null(columns := id)',
  'not_null(columns := customer)',
  'not_null(columns := day)',
  'accepted_range(column := amount, min_v := 0)',
  'accepted_range(column := quantity, min_v := 1, max_v := 9)',
  "accepted_values(column := status, is_in := ('open', 'paid', 'sent'))",
  'not_empty_string(column := code)',
  'string_length_between(column := code, min_v := 2, max_v := 12)',
  "match_like_pattern_list(column := code, patterns := ('c%'))",
  'forall(criteria := (customer <= id))',
];

const project = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
mkdirSync(join(project, 'models'));
writeFileSync(join(project, 'config.yaml'), 'model_defaults: { dialect: postgres }');
const tidemark = await connect({ project });

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

try {
  await tidemark.query(`
    CREATE TABLE orders AS SELECT id, id / 7 AS customer, DATE '2026-01-01' + id % 90 AS day, (id % 9000 / 100.0)::numeric(8, 2) AS amount,
      1 + id % 9 AS quantity, (ARRAY['open', 'paid', 'sent'])[1 + id % 3] AS status, 'c' || id AS code
    FROM generate_series(1, ${rows}) AS id; ANALYZE orders`);
  const times = { plan: { 1: [], 10: [] }, audit: { 1: [], 10: [] } };
  for (let run = 0; run < runs; run++) {
    for (const count of [1, 10]) {
      const header = `name shop.orders, kind FULL, stamp '${run} ${count}', audits (${CHECKS.slice(0, count)})`;
      writeFileSync(join(project, 'models/orders.sql'), `MODEL (${header}); SELECT * FROM public.orders`);
      times.plan[count].push(await timed(async () => (await tidemark.apply(await tidemark.plan())).result()));
      times.audit[count].push(await timed(() => tidemark.audit()));
    }
  }
  for (const [step, samples] of Object.entries(times)) {
    const [one, ten] = Object.values(samples).map((list) => list.sort((a, b) => a - b)[runs >> 1]);
    console.log(`${step}: one check ${one.toFixed(0)} ms, ten ${ten.toFixed(0)} ms, ratio ${(ten / one).toFixed(2)}`);
  }
} finally {
  await tidemark.down();
  rmSync(project, { recursive: true });
}
