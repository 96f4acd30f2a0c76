import { builtBy, changesOf, DAILY, DAY_6, IN_BATCH, ONE_BY_ONE, sandbox } from '../support/sandbox.ts';

const orders = (box, columns = 'amount', where = '', kind = DAILY) =>
  box.model('shop.orders', kind, `SELECT id, day, ${columns} FROM raw.events WHERE ${IN_BATCH} ${where}`);

async function shop(config = '') {
  const box = await sandbox({ config });
  orders(box);
  box.model(
    'shop.sums',
    `${DAILY}, tags (money)`,
    `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`,
  );
  box.model('shop.total', 'kind FULL', 'SELECT sum(amount) AS amount FROM shop.sums');
  box.model('shop.other', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
  await box.deploy();
  return box;
}

const explain = (box, ...args) => box.json('plan', '--explain', '--execution-time', DAY_6, ...args);
const total = (box, schema = 'shop') => box.value(`SELECT amount FROM ${schema}.total`);

describe('categories', () => {
  test("non_breaking keeps the readers' tables through promotion and later edits, and an undo mends them", async () => {
    const box = await shop();
    orders(box, 'amount * 2 AS amount');
    const dev = await explain(box, 'dev', '--categorize', 'shop.orders=non_breaking');
    expect([builtBy(dev), dev.changes]).toMatchObject([
      ['shop.orders'],
      [{ model: 'shop.orders', category: 'non_breaking' }],
    ]);
    expect(dev.hazards.map(({ name }) => name)).toContain('manual-category');
    await box.deploy('dev', { categorize: { 'shop.orders': 'non_breaking' } });

    expect((await box.deploy()).models).toEqual([]);
    await box.run('2026-01-07');
    expect(await total(box)).toBe('2220.00');
    const later = { executionTime: '2026-01-07' };
    orders(box, 'amount * 2 AS amount, kind');
    expect(builtBy(await box.plan('prod', later))).toEqual(['shop.orders']);

    orders(box);
    await box.deploy('prod', later);
    expect([await total(box), (await box.plan('prod', later)).isEmpty]).toEqual(['1710.00', true]);
  });

  test('breaking rebuilds every reader, once', async () => {
    const box = await shop();
    orders(box, 'amount, kind');
    const options = { categorize: { 'shop.orders': 'breaking' } };
    expect(builtBy(await box.plan('dev', options))).toEqual(['shop.orders', 'shop.sums', 'shop.total']);
    await box.deploy('dev', options);
    expect((await box.deploy()).models).toEqual([]);
    expect(await box.tidemark.tableName('shop.total')).toBe(await box.tidemark.tableName('shop.total', 'dev'));
    expect((await box.plan()).isEmpty).toBe(true);
    await expect(box.plan('prod', options)).rejects.toThrow('shop.orders has no change of its own to categorize');
  });

  test('off asks about every change, semi only where there is no proof, and neither asks twice', async () => {
    const box = await shop('plan: {auto_categorize_changes: {sql: semi}}');
    orders(box, 'amount, kind');
    expect((await box.plan()).changes).toMatchObject([{ category: 'non_breaking' }]);
    expect(await box.cli('plan', '--auto-apply', '--no-auto-categorization')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/--categorize.*\n +shop.orders: /),
    });

    orders(box, 'amount', '; UPDATE @this_model SET amount = amount');
    await expect(box.plan()).rejects.toThrow('--categorize');
    const asked = [];
    await box.deploy('dev', { askCategory: async ({ model }) => asked.push(model) && 'breaking' });
    expect([asked, (await box.plan()).changes[0].category]).toEqual([['shop.orders'], 'breaking']);
  });
});

describe('selection', () => {
  test('--select-model takes only the selected edits, additions and removals', async () => {
    const box = await shop();
    orders(box, 'amount * 2 AS amount');
    box.model('shop.total', 'kind FULL', 'SELECT -sum(amount) AS amount FROM shop.sums');
    box.removeModel('shop.other');
    box.model('shop.new', 'kind FULL', 'SELECT 1 AS one');
    box.model('shop.newer', 'kind FULL', 'SELECT * FROM shop.new');

    expect(changesOf(await explain(box, '--select-model', 'shop.other', '--select-model', '+shop.newer'))).toEqual({
      'shop.other': 'removed',
      'shop.new': 'added',
      'shop.newer': 'added',
    });
    await expect(box.plan('prod', { selectModels: ['shop.newer'] })).rejects.toThrow(
      'shop.newer reads shop.new, which is neither selected nor deployed',
    );
    await box.deploy('prod', { selectModels: ['shop.orders'] });
    expect([await total(box), await box.exists('shop.other'), await box.exists('shop.new')]).toEqual([
      '2400.00',
      true,
      false,
    ]);
  });

  test('--backfill-model fills the selection with its ancestors; prod refuses to publish the rest unbuilt', async () => {
    const box = await shop();
    orders(box, 'amount * 2 AS amount');
    expect(builtBy(await explain(box, 'dev', '--backfill-model', 'tag:money'))).toEqual(['shop.orders', 'shop.sums']);
    await box.deploy('dev', { backfillModels: ['tag:money'] });
    expect([await box.count('shop__dev.sums'), await box.exists('shop__dev.total')]).toEqual([5, false]);
    await expect(box.plan('prod', { backfillModels: ['tag:money'] })).rejects.toThrow(
      'prod would publish shop.total without rows',
    );
  });

  test('--skip-backfill switches the views, and a run fills them', async () => {
    const box = await shop();
    orders(box, 'amount * 2 AS amount');
    expect((await explain(box, 'dev', '--dry-run')).backfills).toEqual([]);
    await expect(box.plan('prod', { skipBackfill: true })).rejects.toThrow('prod would publish');
    await box.deploy('dev', { skipBackfill: true });
    expect([await box.count('shop__dev.orders'), await box.count('shop__dev.total')]).toEqual([0, 0]);
    await box.run(DAY_6, { environment: 'dev' });
    await box.deploy('prod', { skipBackfill: true, executionTime: '2026-01-09' });
    expect(await total(box)).toBe('2400.00');
  });

  test('prod never adopts what --empty-backfill marked in dev, or what was computed from it', async () => {
    const box = await shop();
    orders(box, 'amount * 2 AS amount');
    await expect(box.plan('prod', { emptyBackfill: true })).rejects.toThrow('prod would publish');
    await box.deploy('dev', { emptyBackfill: true });
    expect((await box.plan('dev')).isEmpty).toBe(true);
    await box.run('2026-01-07', { environment: 'dev' });
    expect(await total(box, 'shop__dev')).toBe('1020.00');
    await box.deploy('prod', { executionTime: '2026-01-07' });
    expect(await total(box)).toBe('3420.00');
  });

  test('--empty-backfill starts a new model of prod from now', async () => {
    const box = await shop();
    box.model('shop.late', DAILY, `SELECT id, day FROM shop.orders WHERE ${IN_BATCH}`);
    await box.deploy('prod', { emptyBackfill: true });
    await box.run('2026-01-07');
    expect(await box.sql('SELECT DISTINCT day FROM shop.late')).toEqual([['2026-01-06']]);
  });

  test('--min-intervals moves the start back for each model, and for what it reads', async () => {
    const box = await sandbox();
    orders(box);
    const sums = `SELECT day, sum(amount) AS amount FROM shop.orders WHERE ${IN_BATCH} GROUP BY day`;
    box.model('shop.monthly', `${DAILY}, cron '@monthly'`, sums);
    box.model('shop.other', DAILY, `SELECT id, day FROM raw.events WHERE ${IN_BATCH}`);
    const window = { executionTime: '2026-02-10', start: '1 day ago' };
    const startsOf = ({ backfills }) =>
      Object.fromEntries(backfills.map(({ model, intervals }) => [model, intervals[0][0].slice(0, 10)]));
    expect(startsOf(await box.plan('dev', window))).not.toHaveProperty(['shop.monthly']);
    expect(
      startsOf(await explain(box, 'dev', '--execution-time', '2026-02-10', '-s', '1 day ago', '--min-intervals', '3')),
    ).toEqual({
      'shop.monthly': '2026-01-01',
      'shop.orders': '2026-01-01',
      'shop.other': '2026-02-07',
    });
    await box.deploy('dev', { ...window, minIntervals: 1 });
    expect([await box.count('shop__dev.monthly'), await box.count('shop__dev.other')]).toEqual([31, 0]);
    await expect(box.plan('dev', { minIntervals: 1e9 })).rejects.toThrow('from 0 to 10000');
  });

  test('--no-gaps makes a window cover what the environment had', async () => {
    const box = await shop();
    orders(box, 'amount * 2 AS amount');
    await box.deploy('dev');
    orders(box, 'amount * 3 AS amount');
    const counts = async (...flags) =>
      (await explain(box, 'dev', '--start', '2026-01-05', ...flags)).backfills[0].intervalCount;
    expect([await counts(), await counts('--no-gaps')]).toEqual([1, 5]);
    await box.deploy('dev', { start: '2026-01-05', noGaps: true });
    expect(await box.count('shop__dev.sums')).toBe(5);
  });

  test('a plan leaves the gaps of other models to a run, unless it has --run', async () => {
    const box = await shop();
    box.model('shop.total', 'kind FULL', 'SELECT -sum(amount) AS amount FROM shop.sums');
    const plan = await box.json('plan', '--explain');
    expect([builtBy(plan), plan.warnings]).toEqual([
      ['shop.orders', 'shop.sums', 'shop.total'],
      [expect.stringContaining('shop.other')],
    ]);
    expect(builtBy(await box.json('plan', '--explain', '--run'))).toContain('shop.other');
  });

  test('run --select-model takes the ancestors along, unless told not to', async () => {
    const box = await shop();
    const run = async (...flags) =>
      (await box.json('run', '--execution-time', '2026-01-07', '--select-model', 'shop.sums', ...flags)).models.map(
        ({ model }) => model,
      );
    expect([await run('--no-auto-upstream'), await run()]).toEqual([[], ['shop.orders', 'shop.sums']]);
  });
});

describe('review', () => {
  test("estimates come from the planner at first, and then from the model's past batches", async () => {
    const box = await sandbox();
    await box.sql('ANALYZE raw.events');
    orders(box, 'amount', '', ONE_BY_ONE);
    box.model('shop.copy', 'kind FULL', 'SELECT * FROM shop.orders');
    const [first, child] = (await box.plan()).backfills.map(({ estimate }) => estimate);
    expect([first, child]).toMatchObject([
      { basis: 'planner', batches: 5, rows: 15 },
      { basis: 'planner', batches: 1, rows: 15 },
    ]);
    await box.deploy();
    orders(box, 'amount + 1 AS amount', '', ONE_BY_ONE);
    const [{ estimate }] = (await box.plan('prod', { executionTime: '2026-01-11' })).backfills;
    expect(estimate).toMatchObject({ basis: 'history', batches: 10, rows: 30 });
    expect(estimate.seconds).toBeGreaterThan(0);
  });

  test('the text and the Markdown show the schema, the diff, what is spared, the hazards and the lint', async () => {
    const box = await shop();
    box.model(
      'shop.orders',
      DAILY,
      `SELECT day, amount, now() AS "<b>@team|x" FROM raw.events WHERE ${IN_BATCH} -- \`\`\``,
    );
    const args = ['plan', '--explain', '--execution-time', DAY_6];
    const { stdout: text } = await box.cli(...args, { FORCE_COLOR: '1' });
    for (const part of [
      '\u001b[31m- id integer',
      '\u001b[32m+SELECT day, amount',
      'shop.sums, shop.total',
      'drops-column',
      'from past batches',
      'clock_in_incremental',
    ]) {
      expect(text).toContain(part);
    }
    const { stdout: markdown } = await box.cli(...args, '--format', 'markdown');
    for (const part of [
      '## tidemark plan for prod',
      '| shop.orders | direct | breaking |',
      '| drops-column |',
      '````diff',
      '### Spared',
    ]) {
      expect(markdown).toContain(part);
    }
    expect(markdown.slice(0, markdown.indexOf('<details>'))).not.toMatch(/<b>|@team|[^\\]\|x/);
  });

  test('a lint error stops the plan, unless the linter is skipped', async () => {
    const box = await sandbox({ config: 'linter: {rules: [missing_grain]}' });
    orders(box);
    await expect(box.plan()).rejects.toThrow(/models\/shop.orders.sql:1: .*\[missing_grain\]/);
    expect((await explain(box, '--skip-linter')).lint).toEqual([]);
  });
});
