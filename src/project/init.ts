import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { TidemarkError } from '../errors.ts';
import { toIso } from '../time/instant.ts';
import { DAY } from '../time/unit.ts';

const daysAgo = (days: number) => toIso(Date.now() - days * DAY).slice(0, 10);

const starterFiles = (): Record<string, string> => ({
  'config.yaml': `# With no gateway, tidemark starts a PostgreSQL of its own in .tidemark/. To use yours:
#
# gateways:
#   main:
#     connection:
#       type: postgres
#       host: localhost
#       port: 5432
#       user: etl
#       password: "{{ env_var('PGPASSWORD') }}"
#       database: warehouse

model_defaults:
  dialect: postgres
  start: ${daysAgo(7)}
`,
  'seeds/orders.csv': `id,day,customer,amount
1,${daysAgo(5)},north,120.00
2,${daysAgo(5)},south,35.50
3,${daysAgo(4)},north,18.25
4,${daysAgo(2)},west,240.00
5,${daysAgo(1)},south,64.75
`,
  'models/orders.sql': `-- Orders, loaded from a CSV file.
MODEL (
  name example.orders,
  kind SEED (path '../seeds/orders.csv'),
  columns (id int, day date, customer text, amount numeric(10, 2)),
  grain id,
  audits (unique_values(columns := (id)), positive(column := amount))
);
`,
  'models/daily_sales.sql': `-- One row for each day with orders. Each run adds the days that are new.
MODEL (
  name example.daily_sales,
  kind INCREMENTAL_BY_TIME_RANGE (time_column day),
  grain day,
  audits (not_null(columns := (day, revenue)))
);

SELECT day, count(*) AS orders, sum(amount) AS revenue
FROM example.orders
WHERE day BETWEEN @start_date AND @end_date
GROUP BY day
`,
  'models/summary.sql': `MODEL (
  name example.summary,
  kind VIEW
);

SELECT sum(orders) AS orders, sum(revenue) AS revenue
FROM example.daily_sales
`,
  'tests/test_daily_sales.yaml': `# Run by \`tidemark test\`, and before each plan that has changes.
test_sums_each_day_of_the_batch:
  model: example.daily_sales
  vars: { start: 2026-01-01, end: 2026-01-02 }
  inputs:
    example.orders:
      - { id: 1, day: 2026-01-01, amount: 10.00 }
      - { id: 2, day: 2026-01-01, amount: 2.50 }
      - { id: 3, day: 2026-01-02, amount: 7.25 }
      - { id: 4, day: 2026-01-03, amount: 99.00 }
  outputs:
    query:
      - { day: 2026-01-01, orders: 2, revenue: 12.50 }
      - { day: 2026-01-02, orders: 1, revenue: 7.25 }
`,
  'audits/positive.sql': `AUDIT (name positive);

SELECT * FROM @this_model WHERE @column <= 0
`,
});

/** Writes a small project into a folder, and gives the files' names. It overwrites nothing. */
export function init(folder = '.'): string[] {
  const files = starterFiles();
  const taken = [...Object.keys(files), 'config.yml', 'config.py'].find((file) => existsSync(resolve(folder, file)));
  if (taken) throw new TidemarkError(`${resolve(folder, taken)} exists already, so nothing was written.`);
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(resolve(folder, file)), { recursive: true });
    writeFileSync(resolve(folder, file), text, { flag: 'wx' });
  }
  return Object.keys(files);
}
