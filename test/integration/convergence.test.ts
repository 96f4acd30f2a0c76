import fc from 'fast-check';
import { DAILY, IN_BATCH, sandbox } from '../support/sandbox.ts';

const SEEDS = process.env.TEST_SEEDS?.split(',').map(Number) ?? [1, 2];
const STEPS = 16;
const dayOf = (number) => new Date(Date.UTC(2026, 0, number)).toISOString().slice(0, 10);

const design = fc.record({
  factor: fc.constantFrom(1, 2),
  extra: fc.constantFrom('', ', kind', ', -id AS negated'),
  filter: fc.constantFrom('TRUE', "kind <> 'a'"),
  writer: fc.constantFrom('', ', batch_size 2', ', lookback 1'),
  isSumsFull: fc.boolean(),
});

const edit = fc.tuple(design, fc.constantFrom('factor', 'extra', 'extra', 'filter', 'writer', 'isSumsFull'));
const step = fc.oneof(
  fc.record({ type: fc.constant('advance'), days: fc.integer({ min: 1, max: 2 }) }),
  fc.record({
    type: fc.constant('edit in dev'),
    edit,
    environment: fc.constantFrom('dev', 'qa'),
    window: fc.option(fc.integer({ min: 1, max: 4 })),
  }),
  fc.record({ type: fc.constant('edit in prod'), edit }),
  fc.record({
    type: fc.constant('edit forward-only'),
    edit: fc.tuple(design, fc.constantFrom('factor', 'extra', 'filter')),
    // Days from today.
    from: fc.option(fc.integer({ min: -3, max: 2 }), { freq: 2 }),
    isPreviewed: fc.boolean(),
  }),
  fc.record({ type: fc.constant('promote') }),
  fc.record({ type: fc.constant('late row'), day: fc.integer({ min: 1, max: 5 }) }),
  fc.record({ type: fc.constant('revert') }),
);

function write(box, { factor, extra, filter, writer, isSumsFull }) {
  box.model(
    'shop.orders',
    `kind INCREMENTAL_BY_TIME_RANGE (time_column day${writer}), audits (unique_values(columns := (id)))`,
    `SELECT id, day, amount * ${factor} AS amount${extra} FROM raw.events WHERE ${IN_BATCH} AND ${filter}`,
  );
  box.model('shop.shown', 'audits (not_null(columns := (id)))', 'SELECT id, day, amount FROM shop.orders');
  box.model(
    'shop.sums',
    isSumsFull ? 'kind FULL' : DAILY,
    `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${isSumsFull ? 'TRUE' : IN_BATCH} GROUP BY day`,
  );
  box.model(
    'shop.running',
    DAILY,
    `SELECT * FROM (SELECT DISTINCT day, count(*) OVER (ORDER BY day) AS n FROM shop.shown) AS counts WHERE ${IN_BATCH}`,
  );
  box.model('shop.total', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.sums');
}

const logicOf = ({ factor, extra, filter }) => JSON.stringify([factor, extra, filter]);

/** The logic of each span of days once these files are promoted. Without a boundary, new logic takes all days. */
function erasAfter(eras, files, boundary) {
  if (eras.length > 0 && logicOf(eras.at(-1)) === logicOf(files)) return eras;
  return [...eras.filter(({ from }) => from < (boundary ?? 1)), { ...files, from: boundary ?? 1 }];
}

/** What prod must hold, straight from the source. */
function oracle(eras, today) {
  const { extra } = eras.at(-1);
  const absent = { '': '', ', kind': ', NULL::text' }[extra] ?? ', NULL::int';
  const orders = eras
    .map(
      (era, i) =>
        `SELECT id, day, amount * ${era.factor} AS amount${era.extra === extra ? extra : absent} FROM raw.events
         WHERE ${era.filter} AND day >= '${dayOf(era.from)}' AND day < '${dayOf(Math.min(today, eras[i + 1]?.from ?? today))}'`,
    )
    .join(' UNION ALL ');
  return {
    orders,
    sums: `SELECT day, sum(amount) FROM (${orders}) AS orders GROUP BY day`,
    running: `SELECT DISTINCT day, count(*) OVER (ORDER BY day) FROM (${orders}) AS orders`,
    total: `SELECT sum(amount) FROM (${orders}) AS orders`,
  };
}

test.each(SEEDS)(
  'edits, forward-only changes, windows, runs, late rows and reverts leave prod as the oracle has it (seed %i)',
  async (seed) => {
    const box = await sandbox();
    let [files] = fc.sample(design, { seed, numRuns: 1 });
    let today = 6;
    const now = () => ({ executionTime: dayOf(today), allowDestructiveModels: ['*'] });
    const deployed = [];
    const promote = async (options, boundary) => {
      const { id } = await box.deploy('prod', { ...now(), ...options });
      deployed.unshift({ id, eras: erasAfter(deployed[0]?.eras ?? [], files, boundary) });
      expect(await box.plan('prod', now())).toMatchObject({ isEmpty: true });
    };
    write(box, files);
    await promote();

    const steps = fc.sample(step, { seed, numRuns: STEPS, unbiased: true });
    for (const [i, next] of steps.entries()) {
      if (next.edit) write(box, (files = { ...files, [next.edit[1]]: next.edit[0][next.edit[1]] }));
      const earlier = deployed.find(({ eras }) => JSON.stringify(eras) !== JSON.stringify(deployed[0].eras));

      if (next.type === 'advance') {
        today += next.days;
        expect((await box.run(dayOf(today))).succeeded).toBe(true);
      } else if (next.type === 'edit in dev') {
        const window = next.window ? { start: dayOf(next.window), end: dayOf(next.window + 1) } : {};
        await box.deploy(next.environment, { ...now(), ...window });
      } else if (next.type === 'edit forward-only') {
        const boundary = today + (next.from ?? 0);
        const forward = { forwardOnly: true, effectiveFrom: next.from === null ? undefined : dayOf(boundary) };
        if (next.isPreviewed) await box.deploy('preview', { ...now(), ...forward });
        await promote(forward, boundary);
        if (next.isPreviewed) await box.tidemark.invalidate('preview', { sync: true });
      } else if (next.type === 'late row') {
        await box.sql(`INSERT INTO raw.events VALUES (${1000 + i}, '${dayOf(next.day)}', 'late', 7)`);
        await box.deploy('prod', {
          ...now(),
          restateModels: ['raw.events'],
          start: dayOf(next.day),
          end: dayOf(next.day),
        });
      } else if (next.type !== 'revert') await promote();
      else if (earlier) {
        await (await box.tidemark.apply(await box.tidemark.revert('prod', { ...now(), to: earlier.id }))).result();
        deployed.unshift(earlier);
      }

      for (const [name, query] of Object.entries(oracle(deployed[0].eras, today))) {
        const context = `${name} after ${steps
          .slice(0, i + 1)
          .map(({ type }) => type)
          .join(', ')}`;
        expect([context, (await box.sql(`TABLE shop.${name}`)).sort()]).toEqual([
          context,
          (await box.sql(query)).sort(),
        ]);
      }
    }
  },
  240_000,
);
