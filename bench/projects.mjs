// The benchmark's projects. Both tidemark and SQLMesh load them.

export const WITHIN_BATCH = 'day BETWEEN @start_date AND @end_date';
const NOT_NULL = 'not_null(columns := (id, day))';
export const byDay = (options = '') => `kind INCREMENTAL_BY_TIME_RANGE (time_column day${options})`;
export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

function randomNumbers(seed) {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** Each shape gives its models and the number of rows in raw.events. `isEdited` makes one typical change. */
export const SHAPES = {
  /** Six layers of small models, so that the time is the tool's own. */
  wide({ scaled, isEdited, seed }) {
    const random = randomNumbers(seed);
    const width = scaled(50);
    const models = times(6, (layer) =>
      times(width, (i) => {
        const roll = random();
        const parent = () => {
          const index = Math.floor(random() * width);
          return layer === 0 ? 'raw.events' : `l${layer - 1}.m${index}`;
        };
        const kind = roll < 0.4 ? 'kind VIEW' : `${roll < 0.75 ? 'kind FULL' : byDay()}, audits (${NOT_NULL})`;
        const factor = isEdited && layer === 4 && i === 0 ? 2 : 1;
        const query = `WITH spend AS (
  SELECT s.customer_id, s.day, SUM(s.amount) AS total FROM ${parent()} AS s GROUP BY s.customer_id, s.day
)
SELECT e.id, e.day, e.customer_id,
  (CASE WHEN e.status = 'refunded' THEN 0 ELSE e.amount * ${factor} + ${i} END)::numeric(12, 2) AS amount,
  e.status, COALESCE(spend.total, 0) AS total
FROM ${parent()} AS e
LEFT JOIN spend ON spend.customer_id = e.customer_id AND spend.day = e.day
${roll < 0.75 ? '' : `WHERE e.${WITHIN_BATCH}`}`;
        return [`l${layer}.m${i}`, `${kind}, grain id`, query];
      }),
    );
    return { rows: 365, models: models.flat() };
  },

  /** A year of rows through four layers, the first two with three audits each. */
  history({ scaled }) {
    const audited = `${byDay()}, grain id, audits (${NOT_NULL}, unique_values(columns := (id)), accepted_range(column := amount, min_v := 0))`;
    const models = [
      [
        'stg.events',
        audited,
        `SELECT id, day, customer_id, amount, status, note FROM raw.events WHERE ${WITHIN_BATCH}`,
      ],
      [
        'core.payments',
        audited,
        `SELECT id, day, customer_id, amount, UPPER(status) AS status FROM stg.events WHERE ${WITHIN_BATCH} AND status <> 'pending'`,
      ],
      [
        'core.customer_days',
        `${byDay()}, grain (customer_id, day)`,
        `SELECT customer_id, day, COUNT(*) AS payments, SUM(amount) AS amount FROM core.payments WHERE ${WITHIN_BATCH} GROUP BY customer_id, day`,
      ],
      [
        'mart.revenue',
        `${byDay()}, grain day`,
        `SELECT day, SUM(amount) AS amount FROM core.customer_days WHERE ${WITHIN_BATCH} GROUP BY day`,
      ],
    ];
    return { rows: scaled(3_000_000), models };
  },

  /** A chain of three models that commit each day of a year by itself. */
  batches({ scaled }) {
    const models = times(3, (i) => [
      `chain.m${i}`,
      `${byDay(', batch_size 1')}, grain id, audits (${NOT_NULL})`,
      `SELECT id, day, customer_id, amount + 1 AS amount FROM ${i === 0 ? 'raw.events' : `chain.m${i - 1}`} WHERE ${WITHIN_BATCH}`,
    ]);
    return { rows: scaled(100_000), models };
  },

  /** One table with twenty readers. The edit changes a column that two of them read. */
  hub({ scaled, isEdited }) {
    // Without the cast SQLMesh rounds the tax to two decimals, and the two tools' data would differ.
    const hub = [
      'core.orders',
      `${byDay()}, grain id`,
      `SELECT id, day, customer_id, amount, (amount * ${isEdited ? 0.21 : 0.19})::numeric(14, 4) AS tax, status FROM raw.events WHERE ${WITHIN_BATCH}`,
    ];
    const readers = times(20, (i) => [
      `mart.m${i}`,
      byDay(),
      `SELECT day, customer_id % ${100 + i} AS segment, status, SUM(${i < 2 ? 'tax' : 'amount'}) AS total FROM core.orders WHERE ${WITHIN_BATCH} GROUP BY 1, 2, 3`,
    ]);
    return { rows: scaled(1_000_000), models: [hub, ...readers] };
  },

  /** One table, to be compared across environments. The edit changes one row in a thousand. */
  diff({ scaled, isEdited }) {
    const amount = isEdited ? 'CASE WHEN id % 1000 = 0 THEN amount + 1 ELSE amount END' : 'amount';
    const query = `SELECT id, day, customer_id, (${amount})::numeric(12, 2) AS amount, status, note FROM raw.events`;
    return { rows: scaled(2_000_000), models: [['core.orders', 'kind FULL, grain id', query]] };
  },
};

/** Events in time order, evenly over 2025. */
export function sourceStatements(rows) {
  return [
    'CREATE SCHEMA raw',
    `CREATE TABLE raw.events AS
     SELECT n::bigint AS id, DATE '2025-01-01' + ((n - 1) * 365::bigint / ${rows})::int AS day,
            abs(hashint4(n) % 5000) AS customer_id, (abs(hashint4(n + 1) % 100000) / 100.0)::numeric(12, 2) AS amount,
            (ARRAY['paid', 'pending', 'refunded'])[n % 3 + 1] AS status, md5(n::text) AS note
     FROM generate_series(1, ${rows}) AS n`,
    'CREATE INDEX ON raw.events (day)',
    'VACUUM ANALYZE raw.events',
  ];
}

export function writeShape(project, models) {
  const columns = {
    id: 'bigint',
    day: 'date',
    customer_id: 'int',
    amount: 'numeric(12, 2)',
    status: 'text',
    note: 'text',
  };
  project.configure();
  project.write('external_models.yaml', JSON.stringify([{ name: 'raw.events', columns }]));
  for (const model of models) project.model(...model);
}

/** The models that an edit changes. Writing only those leaves the others' files as old as they were. */
export const editedIn = (models, edited) => edited.filter(([, , query], i) => query !== models[i][2]);
