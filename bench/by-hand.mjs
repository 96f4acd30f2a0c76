// The least SQL that does a step's work on one connection: no versions, views, ledger or evidence.
import { times } from './projects.mjs';
import { daysAgo, NOW } from './rig/project.mjs';

const YEAR = [daysAgo(365), daysAgo(1)];

const during = (query, [start, end]) =>
  query.replaceAll('@start_date', `DATE '${start}'`).replaceAll('@end_date', `DATE '${end}'`);

const schemasOf = (models) =>
  [...new Set(models.map(([name]) => name.split('.')[0]))].map((schema) => `CREATE SCHEMA IF NOT EXISTS ${schema}`);

const sortOf = (header) => (header.includes('kind VIEW') ? 'VIEW' : 'TABLE');

/** The audits in a model's header. Those of each row share a scan. */
function checksOf([name, header], rows = 'true') {
  const faults = ['id IS NULL', 'day IS NULL', ...(header.includes('accepted_range') ? ['amount < 0'] : [])];
  return [
    header.includes('not_null') && `SELECT count(*) FROM ${name} WHERE ${rows} AND (${faults.join(' OR ')})`,
    header.includes('unique_values') && `SELECT count(*) - count(DISTINCT id) FROM ${name}`,
  ].filter(Boolean);
}

export function build(models) {
  const create = (model) => {
    const [name, header, query] = model;
    const sort = sortOf(header);
    return [`DROP ${sort} IF EXISTS ${name} CASCADE`, `CREATE ${sort} ${name} AS ${during(query, YEAR)}`];
  };
  return [...schemasOf(models), ...models.flatMap((model) => [...create(model), ...checksOf(model)])];
}

/** Builds the models again whose name or query matches. */
export const rebuild = (pattern) => (models) =>
  build(models.filter(([name, , query]) => pattern.test(`${name} ${query}`)));

/** One transaction, in one round trip. */
function load(model, day) {
  const [name, header, query] = model;
  const isWhole = header.includes('kind FULL');
  return [
    ...(isWhole ? [`DELETE FROM ${name}`] : []),
    `INSERT INTO ${name} ${during(query, [day, day])}`,
    ...checksOf(model, isWhole ? undefined : `day = '${day}'`),
  ].join(';\n');
}

export const addDay = (models) =>
  models.filter(([, header]) => sortOf(header) === 'TABLE').map((model) => load(model, NOW));

export function buildDayByDay(models) {
  const days = times(365, (i) => daysAgo(365 - i));
  return [
    ...schemasOf(models),
    ...models.flatMap((model) => [
      `CREATE TABLE ${model[0]} AS ${during(model[2], YEAR)} WITH NO DATA`,
      `CREATE INDEX ON ${model[0]} (day)`,
      ...days.map((day) => load(model, day)),
    ]),
  ];
}

export const buildInDev = (models) => [
  ...build(models.map(([name, ...rest]) => [name.replace('.', '__dev.'), ...rest])),
  'VACUUM ANALYZE',
];

const valuesOf = (side) => `(${['day', 'customer_id', 'amount', 'status', 'note'].map((name) => `${side}.${name}`)})`;

export const countDifferences = () => [
  `SELECT round(100.0 * count(*) FILTER (WHERE ${valuesOf('s')} IS NOT DISTINCT FROM ${valuesOf('t')}) / count(*), 1) || '%' AS matching,
          count(*) - count(t.id) AS only_in_source, count(*) - count(s.id) AS only_in_target
   FROM core.orders AS s FULL JOIN core__dev.orders AS t USING (id)`,
];
