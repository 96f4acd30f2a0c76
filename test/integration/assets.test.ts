import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asset, BY_DAY, code } from '../support/code.ts';
import { eventually } from '../support/folder.ts';
import { builtBy, changesOf, DAILY, IN_BATCH, sandbox, statesOf } from '../support/sandbox.ts';

const failuresOf = ({ models }) =>
  Object.fromEntries(models.flatMap(({ model, failure }) => (failure ? [[model, failure.message]] : [])));

const totals = (factor, extra = '') =>
  asset(
    's.totals',
    `deps: ['s.events'], ${BY_DAY}, ${extra}
    row: z.object({ day: z.iso.date(), total: column('numeric(8, 2)') }),
    async *materialize({ interval: { start, end }, query }) {
      for await (const { day, total } of query.stream('SELECT day, sum(amount) AS total FROM s.events WHERE day >= $1 AND day < $2 GROUP BY day', [start, end]))
        yield { day, total: Number(total) * ${factor} };
    }`,
  );

test('assets share the graph, environments, restatement and eras with SQL models', async () => {
  const box = await sandbox({
    config: 'plan:\n  auto_categorize_changes:\n    typescript: semi',
    files: {
      ...totals(1),
      ...asset(
        's.latest',
        `deps: ['s.totals'], key: 'parity', partitions: daily(), row: z.object({ parity: z.int32(), total: z.string() }),
        materialize: async ({ interval, query }) => (await query('SELECT total FROM s.totals WHERE day = $1', [interval.start])).map(({ total }) => ({ total, parity: interval.start[9] % 2 }))`,
      ),
      ...asset(
        's.types',
        `row: z.object({ 'Odd "name"': z.string().describe('text'), big: z.bigint(), exact: column('numeric'), at: z.date(), list: z.array(z.string().nullable()), doc: z.object({ a: z.string() }), none: z.boolean().optional() }),
        materialize: () => [{ 'Odd "name"': 'a\\tb\\r\\n\\\\N\\\\.é😀', big: 9007199254740993n, exact: '12345678901234567.89', at: new Date(1), list: ['NULL', null, 'a"\\\\,'], doc: { a: '\\n' } }]`,
      ),
    },
  });
  box.model('s.events', DAILY, `SELECT * FROM raw.events WHERE ${IN_BATCH}`);
  box.model('s.report', '', 'SELECT day, total FROM s.totals');
  const report = async (schema = 's') => (await box.sql(`SELECT total::int FROM ${schema}.report ORDER BY day`)).join();
  const latest = async () => (await box.sql('SELECT total FROM s.latest ORDER BY parity')).join();
  await box.deploy();
  expect(await report()).toBe('60,150,240,330,420');
  expect(await latest()).toBe('330.00,420.00');
  expect(
    await box.sql('SELECT "Odd ""name""", big, exact, at = to_timestamp(0.001), to_json(list), doc, none FROM s.types'),
  ).toEqual([
    [
      'a\tb\r\n\\N\\.é😀',
      '9007199254740993',
      '12345678901234567.89',
      't',
      '["NULL",null,"a\\"\\\\,"]',
      '{"a": "\\n"}',
      null,
    ],
  ]);

  box.write(totals(1, `/* why */ owners: ['finance'], retry: { attempts: 9 }, // more\n`));
  const relabelled = await box.plan();
  expect([changesOf(relabelled), builtBy(relabelled)]).toEqual([{ 's.totals': 'metadata' }, []]);

  // The edit is not planned, so the stored code runs.
  box.write(totals(2));
  await box.sql('UPDATE raw.events SET amount = amount + 1 WHERE id IN (4, 10)');
  await box.deploy('prod', { restateModels: ['raw.events'], start: '2026-01-02', end: '2026-01-04' });
  expect(await report()).toBe('60,151,240,331,420');
  expect(await latest()).toBe('331.00,420.00');
  await expect(box.plan()).rejects.toThrow(/need a category[^]*s\.totals: code changed/);

  box.write(totals(1));
  box.model('s.events', DAILY, `SELECT * FROM raw.events WHERE ${IN_BATCH} AND kind = 'a'`);
  await box.deploy('dev');
  expect([await report('s__dev'), await report()]).toEqual(['30,60,90,120,150', '60,151,240,331,420']);
  expect((await box.tidemark.tableDiff('prod', 'dev', { selectModels: ['s.latest'] })).diffs).toMatchObject([
    { rows: { different: 2 } },
  ]);

  box.model('s.events', DAILY, `SELECT * FROM raw.events WHERE ${IN_BATCH}`);
  box.write(totals(2));
  await box.deploy('prod', { effectiveFrom: '2026-01-04' });
  await box.deploy('prod', { restateModels: ['s.totals'], start: '2026-01-03', end: '2026-01-04' });
  expect(await report()).toBe('60,151,240,662,840');
});

test('code that fails says where, and takes neither the worker nor a secret with it', async () => {
  const one = `row: z.object({ n: z.int32() }), retry: { attempts: 1 }`;
  const box = await sandbox({
    files: {
      'resources.ts': code(`export default defineResources({ token: ({ secret }) => secret('BANK_PIN') });`),
      ...asset('s.bad_row', `${one}, materialize: () => [{ n: 1 }, { n: 'private' }]`),
      ...asset(
        's.bad_value',
        `row: z.object({ n: column('smallint') }), *materialize() { for (let i = 0; i < 3e5; i++) yield { n: i === 29e4 ? 'private' : 1 } }`,
      ),
      ...asset(
        's.outside',
        `${BY_DAY}, row: z.object({ day: z.iso.date() }), materialize: () => [{ day: '2026-01-02' }]`,
      ),
      ...asset(
        's.undeclared',
        `deps: ['raw.events'], ${one},\nasync *materialize({ query }) { await query('SELECT FROM raw.events, s.fine') }`,
      ),
      ...asset('s.loops', `${one}, timeout: '1 second', materialize() { for (;;); }`),
      ...asset('s.exits', `${one}, materialize: () => process.exit(3)`),
      ...asset(
        's.leaks',
        `${one}, materialize({ resources, log }) {\nconsole.log('using', resources.token);\nthrow new Error('private ' + resources.token) }`,
      ),
      ...asset(
        's.flaky',
        `row: z.object({ n: z.int() }), retry: { delay: '0.1 seconds' },
        *materialize() { fs.appendFileSync('calls', 'x'); const n = fs.statSync('calls').size; yield { n }; if (n < 3) throw new Error('later') }`,
      ),
    },
  });
  box.model('s.fine', 'kind FULL', 'SELECT 1 AS n');
  appendFileSync(join(box.root, '.env'), 'BANK_PIN=hush-hush\n');
  const worker = await box.startWorker();
  const handle = await box.apply();
  const status = await handle.wait();
  expect(failuresOf(status)).toEqual({
    's.bad_row': 'models/s.bad_row.ts:2: row 2, field n: expected number, received string',
    's.bad_value': 'models/s.bad_value.ts:2: row 290001, field n: invalid input syntax for type smallint: "private"',
    's.outside': expect.stringContaining('row 1, field day: 2026-01-02 is not in the interval'),
    's.undeclared': expect.stringMatching(/^models\/s.undeclared.ts:3: .*reads s\.fine, which is not among its deps/),
    's.loops': expect.stringContaining('longer than its timeout of 1 s'),
    's.exits': expect.stringContaining('ended with status 3'),
    's.leaks': 'models/s.leaks.ts:4: its code failed: private ***',
  });
  expect(statesOf(status)).toMatchObject({ 's.fine': 'done', 's.flaky': 'done' });
  expect(await box.sql(`SELECT row_count FROM tidemark.materializations WHERE model = 's.flaky' ORDER BY id`)).toEqual([
    [null],
    [null],
    ['1'],
  ]);
  expect(await box.value(`SELECT logs FROM tidemark.materializations WHERE model = 's.leaks'`)).toContain('using ***');
  expect(await box.count(`tidemark.definitions WHERE body::text ~ 'hush|BANK_PIN'`)).toBe(0);

  const client = await box.temporal();
  for (const suffix of ['', '/s.bad_row', '/s.bad_value', '/s.leaks']) {
    const history = await client.workflow.getHandle(handle.workflowId + suffix).fetchHistory();
    expect(JSON.stringify(history)).not.toMatch(/private|hush/);
  }
  expect(worker.exitCode ?? null).toBe(null);
});

test('rows are loaded again if their ground moved, calls keep to their limit, and a cancellation ends them', async () => {
  const gated = (name) =>
    asset(
      name,
      `deps: ['s.count'], concurrency: { pool: 'api', limit: 1 }, row: z.object({ n: column('bigint') }),
      async *materialize({ query, signal }) {
        const rows = await query('SELECT n FROM s.count');
        signal.onabort = () => fs.writeFileSync('aborted', '');
        fs.appendFileSync('trace', '(');
        fs.writeFileSync('pid', String(process.pid));
        do await new Promise((resolve) => setTimeout(resolve, 200)); while (fs.existsSync('wait'));
        fs.appendFileSync('trace', ')');
        yield* rows;
      }`,
    );
  const box = await sandbox({ files: { ...gated('s.a'), ...gated('s.b') } });
  const read = (file) => readFileSync(join(box.root, file), 'utf8');
  box.model('s.count', 'kind FULL', 'SELECT count(*) AS n FROM raw.events');
  await box.deploy();
  expect(read('trace')).toBe('()()');

  const start = async (executionTime) => {
    box.write({ wait: '', trace: '', aborted: '' });
    box.write({ aborted: null });
    const handle = await box.tidemark.run('prod', { executionTime, selectModels: ['s.a'] });
    await eventually(() => read('trace') === '(');
    return handle;
  };
  const run = await start('2026-01-07');
  await box.sql('DELETE FROM raw.events WHERE id > 7');
  await box.run('2026-01-08', { selectModels: ['s.count'] });
  box.write({ wait: null });
  await run.result();
  expect([read('trace'), await box.value('SELECT n FROM s.a')]).toEqual(['()()', '7']);

  const cancelled = await start('2026-01-09');
  await cancelled.cancel();
  expect((await cancelled.wait()).phase).toBe('cancelled');
  expect(existsSync(join(box.root, 'aborted'))).toBe(true);
  await eventually(() => expect(() => process.kill(Number(read('pid')), 0)).toThrow() ?? true);
});

test("prod never serves rows from dev's resources, and a joint batch lets an asset read its parent", async () => {
  const box = await sandbox({
    files: {
      'resources.ts': code(`export default defineResources({ host: ({ environment }) => environment + '.example' });`),
      ...asset(
        's.days',
        `${BY_DAY}, row: z.object({ day: z.iso.date(), host: z.string() }), materialize: ({ interval, resources }) => [{ day: interval.start.slice(0, 10), host: resources.host }]`,
      ),
      ...asset(
        's.keys',
        `key: 'id', row: z.object({ id: z.int(), host: z.string() }), materialize: ({ resources }) => [{ id: 1, host: resources.host }]`,
      ),
      ...totals(1),
    },
  });
  box.model('s.hosts', 'kind FULL', 'SELECT host FROM s.days UNION SELECT host FROM s.keys');
  box.model('s.events', DAILY, `SELECT * FROM raw.events WHERE ${IN_BATCH}`);
  box.model(
    's.both',
    'audits (not_null(columns := (total)))',
    'SELECT id, total FROM s.events LEFT JOIN s.totals USING (day)',
  );
  await box.deploy('dev');
  expect(await box.sql('SELECT * FROM s__dev.hosts')).toEqual([['dev.example']]);
  expect(builtBy(await box.plan())).toEqual(['s.days', 's.hosts', 's.keys']);
  await box.deploy();
  expect(await box.sql('SELECT * FROM s.hosts')).toEqual([['prod.example']]);

  expect((await box.run('2026-01-08')).phase).toBe('completed');
  expect(await box.sql('SELECT count(*), max(total) FROM s.both')).toEqual([['21', '600.00']]);
});

test('checks in TypeScript block, warn and quarantine, with evidence', async () => {
  const checks = (limit) => ({
    'audits/events.ts': code(`
      export const small = defineCheck({ name: 'not_eight', model: 's.events', onFailure: 'quarantine', row: ({ id }) => id !== '8' });
      export const few = defineCheck({ name: 'kinds', model: 's.events', onFailure: 'warn', warnIf: 2, deps: ['s.kinds'],
        run: ({ query }) => query('SELECT id FROM @this_model WHERE kind NOT IN (SELECT kind FROM s.kinds)') });
      export const total = defineCheck({ name: 'total', model: 's.events', async run({ query, interval }) {
        const [{ most }] = await query('SELECT max(amount) AS most FROM @this_model WHERE day >= $1', [interval.start]);
        return { passed: Number(most) <= ${limit}, expected: ${limit}, actual: most };
      } });`),
  });
  const box = await sandbox({ files: checks(160) });
  box.model('s.kinds', 'kind FULL', `SELECT unnest(ARRAY['a', 'b']) AS kind`);
  box.model('s.events', DAILY, `SELECT * FROM raw.events WHERE ${IN_BATCH}`);
  const { models } = await box.deploy();
  expect(await box.count('s.events')).toBe(14);
  expect(models.find(({ model }) => model === 's.events').warnings).toMatchObject([
    { audit: 'not_eight', status: 'quarantined', sample: { rows: [['8', '2026-01-03', 'c', '80.00']] } },
    { audit: 'kinds', status: 'warned', actual: '4', sample: { columns: ['id'] } },
  ]);

  expect(statesOf(await box.run('2026-01-07'))['s.events']).toBe('failed');
  expect(await box.count('s.events')).toBe(14);
  expect(
    await box.sql(`SELECT expected, actual, variance, rolled_back FROM tidemark.evidence WHERE status = 'failed'`),
  ).toEqual([['160', '180.00', '20.00', 't']]);

  box.write(checks(100));
  const audited = await box.cli('audit');
  expect([audited.code, audited.output]).toEqual([1, expect.stringMatching(/total/)]);
});
