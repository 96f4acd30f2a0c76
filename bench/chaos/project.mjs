// The project under test: a model of each kind and an asset, over a source with one order a day for each customer.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const CUSTOMERS = 3;
export const LAST_DAY = 1000;
const START = '2023-01-01';

/** Days are numbered from 0. */
export const dateOf = (day) => new Date(Date.parse(START) + day * 86_400_000).toISOString().slice(0, 10);
export const dayIn = (column) => `${column}::date - DATE '${START}'`;

/** `fix` counts the corrections of a day. A spoiled day fails the audit of shop.orders. */
export const SOURCE = `
  CREATE SCHEMA raw;
  CREATE TABLE raw.events AS
  SELECT id, DATE '${START}' + id / ${CUSTOMERS} AS day, id % ${CUSTOMERS} AS customer, 0 AS fix, false AS is_spoiled
  FROM generate_series(0, ${(LAST_DAY + 1) * CUSTOMERS - 1}) AS id;
  CREATE INDEX ON raw.events (day);
  ANALYZE raw.events`;

const IN_BATCH = 'day BETWEEN @start_date AND @end_date';
/** Keeps a batch open with its rows written, so that faults and other batches meet it there. */
const LINGER = ';\nDO $$ BEGIN PERFORM pg_sleep(0.03); END $$';
const byTime = (more) => `kind INCREMENTAL_BY_TIME_RANGE (time_column day, ${more})`;

/** A change of `version` rebuilds the models that show it. A change of `logic` is forward-only. */
function modelsOf({ version, logic, isBroken }) {
  const events = `SELECT id, day, ${logic} AS logic FROM shop.events WHERE ${IN_BATCH}${LINGER}`;
  const states = `SELECT customer, id, day::timestamp AS updated_at, ${logic} AS logic FROM shop.events WHERE ${IN_BATCH}${LINGER}`;
  return {
    release: ["kind SEED (path '../release.csv'), columns (version int)", ''],
    events: ['kind EMBEDDED', 'SELECT id, day, customer, fix, is_spoiled FROM raw.events'],
    orders: [
      `${byTime('batch_size 8, lookback 1')}, audits (not_null(columns := (audited)), unique_values(columns := (id)))`,
      `SELECT id, day, customer, id * 1000 + fix AS amount, ${version} AS version,
         nullif(NOT is_spoiled${isBroken ? ' AND id <> 7' : ''}, false) AS audited
       FROM shop.events WHERE ${IN_BATCH}${LINGER}`,
    ],
    daily: [
      byTime('batch_size 16'),
      `SELECT day, count(*) AS orders, sum(amount) AS amount, min(version) AS version FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`,
    ],
    running: [
      `${byTime('batch_size 1')}, columns (day date, orders bigint)`,
      `SELECT day, count(*) + coalesce((SELECT orders FROM shop.running ORDER BY day DESC LIMIT 1), 0) AS orders
       FROM shop.events WHERE ${IN_BATCH} GROUP BY day`,
    ],
    totals: [
      'kind FULL',
      `SELECT version, count(*) AS orders, max(day) AS day, sum(amount) AS amount FROM shop.orders GROUP BY version${LINGER}`,
    ],
    listing: ['kind VIEW', 'SELECT id, day, version, audited FROM shop.orders'],
    prices: [
      byTime('batch_size 8, forward_only true'),
      `SELECT id, day, id * 1000 + fix AS amount, ${logic} AS logic FROM shop.events WHERE ${IN_BATCH}${LINGER}`,
    ],
    customers: [
      `kind INCREMENTAL_BY_UNIQUE_KEY (unique_key customer, batch_size 8, when_matched (WHEN MATCHED THEN UPDATE SET
         target.orders = target.orders + source.orders, target.amount = target.amount + source.amount, target.day = source.day))`,
      `SELECT customer, count(*) AS orders, sum(id * 1000 + fix) AS amount, max(day) AS day FROM shop.events WHERE ${IN_BATCH} GROUP BY customer${LINGER}`,
    ],
    parts: ['kind INCREMENTAL_BY_PARTITION (batch_size 8), partitioned_by day', events],
    log: ['kind INCREMENTAL_UNMANAGED (batch_size 1)', events],
    by_time: ['kind SCD_TYPE_2_BY_TIME (unique_key customer, batch_size 1)', states],
    by_column: [
      'kind SCD_TYPE_2_BY_COLUMN (unique_key customer, columns (id), updated_at_name updated_at, batch_size 1)',
      states,
    ],
  };
}

/** Its code runs between two transactions, on rows that runs and restatements may replace meanwhile. */
const ASSET = `
  import { column, daily, defineAsset } from 'tidemark';
  import { z } from 'zod';

  export default defineAsset({
    name: 'shop.copies',
    deps: ['shop.orders'],
    partitions: daily({ timeColumn: 'day', start: '${START}', batchSize: 8 }),
    row: z.object({ id: column('int'), day: z.iso.date(), amount: column('int'), version: column('int') }),
    materialize: ({ interval: { start, end }, query }) =>
      query('SELECT id, day, amount, version FROM shop.orders WHERE day >= $1 AND day < $2', [start, end]),
  });`;

export function writeProject(folder, release, env) {
  const write = (file, text) => writeFileSync(join(folder, file), `${text}\n`);
  mkdirSync(join(folder, 'models'), { recursive: true });
  write('config.yaml', `model_defaults: { dialect: postgres, start: ${START} }`);
  write(
    '.env',
    Object.entries(env).reduce((text, [name, value]) => `${text}${name}=${value}\n`, ''),
  );
  write('models/copies.ts', ASSET);
  write('release.csv', `version\n${release.version}`);
  for (const [name, [header, query]] of Object.entries(modelsOf(release)))
    write(`models/${name}.sql`, `MODEL (name shop.${name}, ${header});\n${query}`);
}
