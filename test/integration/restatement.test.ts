import { eventually } from '../support/folder.ts';
import { builtBy, DAILY, DAY_6, IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

const byDay = (options) => `kind INCREMENTAL_BY_TIME_RANGE (time_column day, ${options})`;
const orders = (box, factor = 1, kind = DAILY) =>
  box.model('shop.orders', kind, `SELECT id, day, amount * ${factor} AS amount FROM raw.events WHERE ${IN_BATCH}`);
const sums = (box, name, parent, kind = DAILY) =>
  box.model(name, kind, `SELECT day, sum(amount) AS amount FROM ${parent} WHERE ${IN_BATCH} GROUP BY day`);

async function shop(kind = DAILY) {
  const box = await sandbox();
  orders(box, 1, kind);
  sums(box, 'shop.sums', 'shop.orders');
  await box.deploy();
  return box;
}

const THE_3RD = { start: '2026-01-03', end: '2026-01-03' };
const correctThe3rd = (box) => box.sql('UPDATE raw.events SET amount = amount + 1000 WHERE id = 7');
const total = (box, relation = 'shop.sums') => box.value(`SELECT sum(amount)::int FROM ${relation}`);
const daysOf = ({ backfills }) =>
  Object.fromEntries(
    backfills.map(({ model, intervals, isWhole }) => [
      model,
      isWhole
        ? 'whole'
        : intervals
            .flat()
            .map((time) => time.slice(8, 10))
            .join(),
    ]),
  );
const revert = async (box, options = {}) =>
  (await box.tidemark.apply(await box.tidemark.revert('prod', { executionTime: DAY_6, ...options }))).result();

describe('restatement', () => {
  test('the plan shows the cascade, and the run computes just that', async () => {
    const box = await shop();
    box.model('shop.staged', '', 'SELECT * FROM raw.events');
    sums(box, 'shop.through_view', 'shop.staged');
    sums(box, 'shop.looking_back', 'shop.orders', byDay('lookback 1'));
    box.model(
      'shop.running',
      DAILY,
      `SELECT * FROM (SELECT day, sum(amount) OVER (ORDER BY day) AS amount FROM shop.sums) AS s WHERE ${IN_BATCH}`,
    );
    box.model('shop.everything', 'kind FULL', 'SELECT * FROM shop.sums');
    sums(box, 'shop.below_full', 'shop.everything');
    sums(box, 'shop.frozen', 'shop.orders', byDay('disable_restatement true'));
    sums(box, 'shop.below_frozen', 'shop.frozen');
    await box.deploy();
    await correctThe3rd(box);
    box.write({ 'models/broken.sql': 'an edit in progress' });

    const args = [
      'plan',
      '--restate-model',
      'raw.events',
      '-s',
      '2026-01-03',
      '-e',
      '2026-01-03',
      '--execution-time',
      DAY_6,
    ];
    const plan = await box.json(...args, '--explain');
    expect(daysOf(plan)).toEqual({
      'shop.orders': '03,04',
      'shop.sums': '03,04',
      'shop.through_view': '03,04',
      'shop.looking_back': '02,04',
      'shop.running': '03,06',
      'shop.everything': 'whole',
      'shop.below_full': '03,04',
    });
    expect(plan.warnings).toEqual([expect.stringContaining('stops at shop.frozen')]);

    const { models } = await box.json(...args, '--auto-apply');
    expect(Object.fromEntries(models.map(({ model, done }) => [model, done]))).toEqual(
      Object.fromEntries(plan.backfills.map(({ model, intervalCount }) => [model, intervalCount])),
    );
    for (const name of ['sums', 'through_view', 'looking_back', 'below_full'])
      expect(await total(box, `shop.${name}`)).toBe('2200');
    expect([
      await total(box, 'shop.below_frozen'),
      await box.value('SELECT max(amount)::int FROM shop.running'),
    ]).toEqual(['1200', '2200']);
  });

  test('T1: a correction reaches the version waiting in dev, and the one that a revert goes back to', async () => {
    const box = await shop();
    orders(box, 2);
    await box.deploy('dev');
    await correctThe3rd(box);
    await box.deploy('prod', { restateModels: ['shop.orders'], ...THE_3RD });
    expect(await total(box)).toBe('2200');

    expect(daysOf(await box.plan())).toEqual({ 'shop.orders': '03,04', 'shop.sums': '03,04' });
    await box.deploy();
    expect(await total(box)).toBe('4400');
    await correctThe3rd(box);
    await box.deploy('prod', { restateModels: ['shop.orders'], ...THE_3RD });
    await revert(box);
    expect(await total(box)).toBe('3200');
  });

  test("T2: restating in dev leaves prod's rows and ledger as they are", async () => {
    const box = await shop();
    sums(box, 'shop.mine', 'raw.events');
    await box.deploy('dev');
    await correctThe3rd(box);
    const prodLedgers = () =>
      box.sql('SELECT id, entries FROM tidemark.relations WHERE guardian IS NOT NULL ORDER BY id');
    const before = await prodLedgers();

    const options = { restateModels: ['raw.events', 'shop.orders+'], ...THE_3RD };
    expect((await box.plan('dev', options)).warnings).toEqual([
      expect.stringContaining('prod serves the same table of shop.orders, shop.sums'),
    ]);
    await box.deploy('dev', options);
    expect([await total(box, 'shop__dev.mine'), await total(box), await prodLedgers()]).toEqual([
      '2200',
      '1200',
      before,
    ]);
  });

  test('a restatement that waits or is rejected leaves no trace', async () => {
    const box = await shop();
    const handle = await box.apply('prod', { restateModels: ['shop.orders'], requireApproval: true });
    await handle.wait({ untilApproval: true });
    expect((await box.run(DAY_6)).models).toEqual([]);
    await handle.reject();
    await handle.wait();
    expect((await box.plan()).isEmpty).toBe(true);
  });

  test('T3: a restatement that fails half-way keeps the old rows, and a run finishes it', async () => {
    const box = await shop(`${ONE_BY_ONE}, audits (accepted_range(column := amount, min_v := 0))`);
    await box.sql('UPDATE raw.events SET amount = CASE id WHEN 7 THEN -1 ELSE amount + 1 END');
    expect((await (await box.apply('prod', { restateModels: ['shop.orders'] })).wait()).succeeded).toBe(false);
    expect([await box.count('shop.orders'), await total(box, 'shop.orders'), await total(box)]).toEqual([
      15,
      '1206',
      '1200',
    ]);
    expect(daysOf(await box.plan())).toEqual({ 'shop.orders': '03,06', 'shop.sums': '01,06' });

    await box.sql('UPDATE raw.events SET amount = 71 WHERE id = 7');
    await box.run(DAY_6);
    expect(await total(box)).toBe('1215');
  });

  test('a batch that is running when the restatement arrives is done again', async () => {
    const box = await sandbox();
    box.model(
      'shop.sums',
      DAILY,
      `SELECT day, amount FROM raw.events WHERE ${IN_BATCH};\nDO $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); END $$`,
    );
    await box.deploy();
    await box.sql('SELECT pg_advisory_lock(7)');
    const run = box.run('2026-01-07');
    await eventually(() =>
      box.value(`SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`),
    );
    await box.sql('UPDATE raw.events SET amount = amount + 1000 WHERE id = 17');
    const restatement = await box.apply('prod', {
      restateModels: ['raw.events'],
      start: '2026-01-06',
      executionTime: '2026-01-07',
    });
    await eventually(async () => (await restatement.status()).phase === 'promoting');
    await box.sql('SELECT pg_advisory_unlock(7)');
    await Promise.all([run, restatement.result()]);
    expect(await total(box)).toBe('2710');
  });
});

describe('lookback', () => {
  test.each([
    ['lookback 2', ['[2026-01-04,2026-01-07)']],
    ['lookback 2, batch_size 1', ['[2026-01-04,2026-01-05)', '[2026-01-05,2026-01-06)', '[2026-01-06,2026-01-07)']],
  ])('%s takes late rows in, and passes them on', async (options, batches) => {
    const box = await shop(byDay(options));
    await box.sql(`INSERT INTO raw.events VALUES (100, '2026-01-04', 'z', 1000), (101, '2026-01-03', 'z', 5)`);
    expect((await box.run(DAY_6)).models).toEqual([]);
    expect(daysOf(await box.plan('prod', { executionTime: '2026-01-07' }))).toEqual({
      'shop.orders': '04,07',
      'shop.sums': '04,07',
    });

    const { id } = await box.run('2026-01-07');
    await box.sql(`SET timezone = 'UTC'`);
    const spans = await box.sql(
      `SELECT daterange(lower(span)::date, upper(span)::date) FROM tidemark.batches WHERE job = '${id}' AND model = 'shop.orders' ORDER BY 1`,
    );
    expect([spans.flat(), await total(box)]).toEqual([batches, '2710']);
  });

  test('T3: a reload that fails keeps the old rows, stays a gap, and does not creep back', async () => {
    const box = await shop(`${byDay('lookback 2')}, audits (accepted_range(column := amount, min_v := 0))`);
    await box.sql('UPDATE raw.events SET amount = -1 WHERE id = 13');
    for (let attempt = 0; attempt < 2; attempt++) expect((await box.run('2026-01-07')).phase).toBe('failed');
    expect([await box.count('shop.orders'), await total(box, 'shop.orders')]).toEqual([15, '1200']);
    expect(daysOf(await box.plan('prod', { executionTime: '2026-01-07' }))['shop.orders']).toBe('04,07');
  });
});

describe('revert', () => {
  test('it computes only what has come due since, and needs no model file', async () => {
    const box = await shop();
    await expect(box.tidemark.revert()).rejects.toThrow('prod has no earlier deployment');
    const [{ planId: first }] = await box.tidemark.history();
    for (const factor of [2, 3]) {
      orders(box, factor);
      await box.deploy();
    }
    box.model('shop.later', 'kind FULL', 'SELECT 1 AS one');
    await box.deploy();
    await box.run('2026-01-07');
    box.write({ 'models/shop.orders.sql': 'an edit in progress' });

    expect((await revert(box)).models).toEqual([]);
    expect([await box.exists('shop.later'), await total(box)]).toEqual([false, '5130']);
    const plan = await box.json('revert', '--to', first, '--execution-time', DAY_6, '--auto-apply');
    expect([daysOf(plan), await total(box)]).toEqual([{ 'shop.orders': '06,07', 'shop.sums': '06,07' }, '1710']);
    expect(builtBy(await box.tidemark.revert('prod', { executionTime: '2026-01-07' }))).toEqual([]);
    await expect(box.tidemark.revert('prod', { to: 'plan_0' })).rejects.toThrow('no deployment plan_0');
  });
});
