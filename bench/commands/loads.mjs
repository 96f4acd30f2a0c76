// Cases that grow with the rows that are written.
import { byDay, sourceStatements, times, WITHIN_BATCH } from '../projects.mjs';
import { daysAgo, NOW } from '../rig/project.mjs';
import { APPLY } from './clock.mjs';

export const seeds = {
  usual: 100_000,
  unit: 'rows',
  async run(project, clock, size) {
    const lines = times(size, (id) => `${id},${daysAgo(id % 365)},"Name, ${id}",${(id % 9000) / 100},${id % 3 > 0}`);
    const write = () => project.write('seeds/names.csv', `id,day,name,amount,is_paid\n${lines.join('\n')}\n`);
    write();
    project.model('core.names', "kind SEED (path '$root/seeds/names.csv')");
    await clock.command('plan, first', ...APPLY);
    await clock.command('plan, nothing changed', ...APPLY);
    lines.pop();
    write();
    await clock.command('plan, one row removed', ...APPLY);
  },
};

const KINDS = {
  by_key: 'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id)',
  by_partition: 'kind INCREMENTAL_BY_PARTITION, partitioned_by region',
  append: 'kind INCREMENTAL_UNMANAGED',
  scd2_by_time: 'kind SCD_TYPE_2_BY_TIME (unique_key id)',
  scd2_by_column: 'kind SCD_TYPE_2_BY_COLUMN (unique_key id, columns (amount, name), invalidate_hard_deletes true)',
  full: 'kind FULL',
};

export const kinds = {
  usual: 50_000,
  unit: 'rows',
  async run(project, clock, size) {
    await project.sql(
      `CREATE TABLE public.states AS
       SELECT DATE '${daysAgo(1)}' + later AS day, id, id % 100 AS region, 'name ' || id AS name, id % 997 + changed AS amount,
              timestamp '${daysAgo(1)}' + changed * interval '1 day' AS updated_at
       FROM generate_series(0, 1) AS later, generate_series(1, ${size}) AS id, LATERAL (SELECT later * (id % 10 = 0)::int AS changed) AS c`,
      'VACUUM ANALYZE states',
    );
    const write = (name, amount = 'amount') =>
      project.model(
        `core.${name}`,
        `${KINDS[name]}, start '${daysAgo(1)}'`,
        `SELECT id, region, name, ${amount} AS amount, updated_at FROM public.states WHERE ${name === 'full' ? `day = '${NOW}'` : WITHIN_BATCH}`,
      );
    for (const name of Object.keys(KINDS)) {
      write(name);
      await clock.call(`${name}: first load`, () => project.deploy());
    }
    for (const name of Object.keys(KINDS))
      await clock.call(`${name}: all rows again, a tenth changed`, () => project.run(daysAgo(-1), `core.${name}`));
    write('scd2_by_time', 'amount + 1');
    await clock.call('scd2_by_time: a forward-only change', () => project.deploy({ executionTime: daysAgo(-1) }));
  },
};

/** A table by time range with one reader, through the changes of its life. */
export const changes = {
  usual: 100_000,
  unit: 'rows',
  async run(project, clock, size) {
    await project.sql(...sourceStatements(size));
    const write = (factor) =>
      project.model(
        'core.orders',
        `${byDay()}, grain id, audits (unique_values(columns := (id)))`,
        `SELECT id, day, customer_id, amount * ${factor} AS amount, status, note FROM raw.events WHERE ${WITHIN_BATCH}`,
      );
    write(1);
    project.model(
      'mart.days',
      byDay(),
      `SELECT day, sum(amount) AS amount FROM core.orders WHERE ${WITHIN_BATCH} GROUP BY day`,
    );
    await clock.call('First plan', () => project.deploy());
    const restateModels = ['raw.events'];
    await clock.call('Restating a week', () => project.deploy({ restateModels, start: daysAgo(7) }));
    await clock.call('Restating the year', () => project.deploy({ restateModels }));
    await project.sql('UPDATE raw.events SET amount = amount + 1 WHERE id % 1000 = 0');
    await clock.call('tableDiff across databases, one row in 1,000 differs', () =>
      project.tidemark.tableDiff('other|raw.events', 'prod', { model: 'core.orders' }),
    );
    write(2);
    await clock.call('A forward-only change of the last week', () => project.deploy({ effectiveFrom: daysAgo(7) }));
    await clock.call('Reverting that', () => project.apply(project.tidemark.revert('prod', { executionTime: NOW })));
    await clock.call('A rebuild', () => project.deploy({ allowDestructiveModels: ['*'] }));
  },
};

const IMPORTS = `import { column, daily, defineAsset, defineCheck, defineSensor } from 'tidemark';
import { z } from 'zod';`;

const asset = (name, days, rows) => `${IMPORTS}
export default defineAsset({
  name: '${name}',
  partitions: daily({ timeColumn: 'at', start: '${daysAgo(days)}' }),
  row: z.object({ id: z.int(), at: z.iso.datetime(), code: z.string(), amount: column('numeric(10, 2)'), paid: z.boolean() }),
  async *materialize({ interval }) {
    const start = Date.parse(interval.start);
    for (let id = 0; id < ${rows}; id++)
      yield { id, at: new Date(start + id).toISOString(), code: 'order ' + id, amount: (id % 90000) / 100, paid: id % 3 > 0 };
  },
});`;

const CHECK = `${IMPORTS}
export default defineCheck({ name: 'coded', model: 'api.orders', row: ({ code }) => code.startsWith('order') });`;

const SENSOR = `${IMPORTS}
export default defineSensor({ name: 'feed', models: ['api.days'], evaluate: async () => ({ cursor: 'seen' }) });`;

export const assets = {
  usual: 100_000,
  unit: 'rows',
  async run(project, clock, size) {
    project.write('models/orders.ts', asset('api.orders', 1, size));
    await clock.call('Loading them in one call', () => project.deploy());
    project.write('audits/coded.ts', CHECK);
    await clock.call('A check of each row in TypeScript', () => project.deploy());
    project.write('models/days.ts', asset('api.days', Math.ceil(size / 2000), 100));
    project.write('sensors/feed.ts', SENSOR);
    await clock.call('One call of 100 rows for each 2,000', () => project.deploy());
    for (const line of ['assets', 'assets api.days', 'sensor tick', 'sensor list', 'sensor reset feed'])
      await clock.command(line);
  },
};
