// Cases that grow with what is checked.
import { byDay, sourceStatements, WITHIN_BATCH } from '../projects.mjs';
import { daysAgo, NOW } from '../rig/project.mjs';
import { APPLY, AT_NOW } from './clock.mjs';

const EVENTS = `SELECT * FROM raw.events WHERE ${WITHIN_BATCH}`;

const ROW_CHECKS = [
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

/** Orders evenly over the last days, which pass all of those. */
const orders = (rows, days) => [
  `CREATE TABLE public.orders AS
   SELECT id, id / 7 AS customer, at, (at AT TIME ZONE 'UTC')::date AS day, (abs(hashint4(id) % 9000) / 100.0)::numeric(8, 2) AS amount,
          1 + id % 9 AS quantity, (ARRAY['open', 'paid', 'sent'])[1 + id % 3] AS status, 'c' || id AS code
   FROM generate_series(1, ${rows}) AS id, LATERAL (SELECT timestamptz '${NOW}Z' - interval '${days * 24} hours' * (id::float8 / ${rows}) AS at) AS t`,
  'CREATE INDEX ON orders (at)',
  'VACUUM ANALYZE orders',
];

const byTime = (options = '') => `kind INCREMENTAL_BY_TIME_RANGE (time_column at${options})`;
const ORDERS = 'SELECT * FROM public.orders WHERE at BETWEEN @start_dt AND @end_dt';

/** A check that could not run would look fast. */
async function audit(project, options) {
  const { errors } = await project.tidemark.audit('prod', { executionTime: NOW, ...options });
  if (errors.length > 0) throw new Error(errors[0].message);
}

export const checks = {
  usual: 100_000,
  unit: 'rows',
  async run(project, clock, size) {
    await project.sql(...orders(size, 90));
    const sets = { 'one row check': ROW_CHECKS.slice(0, 1), 'ten row checks': ROW_CHECKS };
    for (const round of [1, 2, 3]) {
      for (const [name, audits] of Object.entries(sets)) {
        project.model('core.orders', `kind FULL, stamp '${round} ${name}', audits (${audits})`, 'TABLE public.orders');
        await clock.call(`A build with ${name}`, () => project.deploy());
        await clock.call(`audit with ${name}`, () => audit(project));
      }
    }
  },
};

export const anomalies = {
  usual: 90,
  unit: 'days of 1,200 rows',
  async run(project, clock, size) {
    await project.sql(...orders(size * 1200, size));
    const write = (audits) =>
      project.model('core.orders', `${byTime()}, start '${daysAgo(size)}', audits (${audits})`, ORDERS);
    write('');
    await project.deploy();
    for (const text of ['volume_anomaly', 'distribution_anomaly(columns := (amount, status))']) {
      write(text);
      const [name] = text.split('(');
      await clock.call(`${name}, the last day`, () => audit(project, { start: daysAgo(1) }));
      await clock.call(`${name}, every day`, () => audit(project));
    }
  },
};

export const reconciliation = {
  usual: 100_000,
  unit: 'rows in 365 days',
  async run(project, clock, size) {
    await project.sql(...sourceStatements(size));
    const write = (audits) => project.model('core.orders', `${byDay()}, grain id, audits (${audits})`, EVENTS);
    write('');
    await clock.call('Building them, for comparison', () => project.deploy());
    const reconcile = async (breaks, options) => {
      const report = await project.tidemark.reconcile(undefined, { executionTime: NOW, ...options });
      if (report.breaks.length !== breaks || report.passed !== (breaks === 0)) throw new Error(JSON.stringify(report));
    };
    for (const [name, more] of Object.entries({
      'A count and a sum': '',
      'With a checksum of a 10% sample': ", checksum := (id, amount), sample := '10%'",
      'With a checksum, across databases': ', checksum := (id, amount), connection := other',
      'With a checksum': ', checksum := (id, amount)',
    })) {
      write(`reconcile(source := raw.events, measures := (count(*), sum(amount))${more})`);
      await clock.call(name, () => reconcile(0));
    }
    await project.sql('UPDATE raw.events SET amount = amount + 1 WHERE id = 1');
    await clock.call('Finding and explaining one break', () => reconcile(1, { explain: true }));
  },
};

export const quarantine = {
  usual: 100_000,
  unit: 'rows, 5% of them bad',
  async run(project, clock, size) {
    await project.sql(...sourceStatements(size), 'UPDATE raw.events SET note = NULL WHERE id % 20 = 0');
    project.model(
      'core.orders',
      `${byDay()}, audits (not_null(columns := (note), on_failure := 'quarantine'))`,
      EVENTS,
    );
    await clock.call('First plan', () => project.deploy());
    await clock.command('quarantine list');
    await clock.request('site');
    await clock.request('quality', { end: daysAgo(1), days: 30 });
    await clock.request('evidence', { feed: 'core.orders', day: daysAgo(1) });
    await project.sql("UPDATE raw.events SET note = 'mended' WHERE id % 40 = 0");
    await clock.command('quarantine replay core.orders, half of them mended', ...APPLY);
  },
};

export const evidence = {
  usual: 720,
  unit: 'hourly batches with ten checks',
  async run(project, clock, size) {
    const [days, name] = [Math.ceil(size / 24), 'core.orders'];
    await project.sql(...orders(days * 240, days));
    const header = `${byTime(', batch_size 1')}, cron '@hourly', start '${daysAgo(days)}', audits (${ROW_CHECKS})`;
    project.model(name, header, ORDERS);
    const { id } = await clock.call('First plan', () => project.deploy());
    for (const line of ['evidence', 'evidence --format json', 'janitor']) await clock.command(line);
    await clock.command('status ID', id);
    await clock.command('audit', ...AT_NOW);
    await clock.request('site');
    await clock.request('asset', { name });
    await clock.request('checks', { id });
    await clock.request('evidence', { feed: name, day: daysAgo(1) });
    for (const length of [30, 366]) await clock.request('quality', { end: daysAgo(1), days: length }, `${length} days`);
  },
};
