import { HASH_ALGORITHM } from '../../src/model/fingerprint.ts';
import { Graph } from '../../src/model/graph.ts';
import { hashOf } from '../../src/model/hash.ts';
import { findChanges } from '../../src/plan/changes.ts';
import { buildGraph, findCandidates, routinesAround } from '../../src/plan/versions.ts';
import { loadProject } from '../../src/project/load.ts';
import { Folder } from '../support/folder.ts';

const DAY = 'day BETWEEN @start_date AND @end_date';
const DAILY = 'kind INCREMENTAL_BY_TIME_RANGE (time_column day)';
const columns = (names) => names.split(' ').map((name) => ({ name, type: name === 'day' ? 'date' : 'integer' }));
const SOURCES = new Map([['raw.events', columns('id day amount')]]);

/** By name: the header, the query and its columns. */
const MODELS = {
  's.orders': [DAILY, `SELECT id, day, amount, amount * 2 AS tax FROM raw.events WHERE ${DAY}`, 'id day amount tax'],
  's.view': ['kind VIEW', 'SELECT * FROM s.orders', 'id day amount tax'],
  's.taxes': ['kind FULL', 'SELECT day, sum(tax) AS tax FROM s.view GROUP BY 1 HAVING count(*) > 0', 'day tax'],
  's.rated': ['kind FULL', 'SELECT DISTINCT ON (id) id, raw.rate(amount) AS n FROM s.orders ORDER BY id', 'id n'],
  's.joined': [
    `${DAILY}, time_zone 'Europe/Paris', stamp 'a', audits (not_null(columns := (id), on_failure := quarantine))`,
    `WITH e AS (SELECT id, day FROM s.orders WHERE ${DAY} UNION ALL SELECT 1, NULL)
     SELECT id, e.day, rank() OVER (PARTITION BY id) AS n FROM e LEFT JOIN raw.events USING (id) WHERE id IN (SELECT 1)`,
    'id day n',
  ],
  's.keyed': [
    'kind INCREMENTAL_BY_UNIQUE_KEY (unique_key id, when_matched (WHEN MATCHED THEN UPDATE SET n = source.n))',
    'CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT id, n FROM s.orders, t',
    'id n',
  ],
  's.history': [
    'kind SCD_TYPE_2_BY_COLUMN (unique_key id, columns *)',
    'SELECT id FROM s.orders',
    'id valid_from valid_to',
  ],
};

async function graphOf(
  edits = {},
  prod,
  { rate = 'SELECT 1', isForward = false, effectiveFrom = undefined, categories = {} } = {},
) {
  const models = Object.entries({ ...MODELS, ...edits });
  const folder = new Folder({ 'config.yaml': 'model_defaults: {dialect: postgres, start: 2026-01-01}' });
  for (const [name, [header, query]] of models) folder.model(name, header, query);
  const { definitions } = await loadProject({ project: folder.root });
  const routines = routinesAround([], [{ schema: 'raw', name: 'rate', role: 'plain', definition: rate }]);
  const executionTime = Date.UTC(2026, 0, 6);
  // An upgrade may change how definitions are stored, so none is taken for unchanged.
  return buildGraph(
    findCandidates(definitions, SOURCES, routines, undefined),
    new Map(models.map(([name, model]) => [name, { columns: columns(model[2]) }])),
    routines,
    {
      ...{ prod, base: prod, salt: '', executionTime, reprocessed: new Set(), remembered: [] },
      categories: new Map(Object.entries(categories)),
      coverageEnds: new Map([['s.orders', executionTime]]),
      forward: { isAsked: isForward, effectiveFrom, remembered: [], executionTime },
    },
  );
}

/** As a release with another algorithm would have stored it. */
async function storedByOtherRelease() {
  const other = (hash) => hashOf('other', hash);
  const nodes = (await graphOf()).nodes.map(({ version, ...model }) => {
    const { own, rows, data, columns: hashes } = version.fingerprint;
    const fingerprint = { own: other(own), rows: other(rows), data: other(data), columns: hashes.map(other) };
    return { ...model, version: { ...version, fingerprint, algorithm: HASH_ALGORITHM - 1 } };
  });
  // Once more, to name the view after its new hashes.
  return graphOf({}, new Graph(nodes));
}

const edited = (name, from, to) => ({ [name]: MODELS[name].map((part) => part.replace(from, to)) });
const verdicts = (before, after) =>
  findChanges(before, after).map(({ model, change, category, columns }) => [model, change, category, columns]);
const rebuilt = (before, after) =>
  after.nodes.filter(({ version }) => !before.withRelation(version.relation)).map(({ name }) => name);

test('hashes change only with HASH_ALGORITHM', async () => {
  const hashes = (await graphOf()).models.map(({ name, version }) => [
    name,
    hashOf(version.fingerprint, version.relation),
  ]);
  // If this fails, raise HASH_ALGORITHM and add a line. Never edit one.
  const GOLDEN = { 1: 'c3519f971d1fbaf6259a7c80a06d429a' };
  expect(hashOf(hashes)).toBe(GOLDEN[HASH_ALGORITHM]);
});

test('versions stored under other hashes keep their tables and their writers', async () => {
  const [stored, fresh] = [await storedByOtherRelease(), await graphOf()];
  expect(stored.get('s.taxes').version.fingerprint.data).not.toBe(fresh.get('s.taxes').version.fingerprint.data);
  const planned = await graphOf({}, stored);
  expect([verdicts(stored, planned), rebuilt(stored, planned)]).toEqual([[], []]);
  expect(planned.nodes.map((node) => planned.writerId(node))).toEqual(
    stored.nodes.map((node) => stored.writerId(node)),
  );
});

test.each([
  ['the owner', edited('s.orders', DAILY, `${DAILY}, owner ann`), {}],
  ['one column', edited('s.orders', '* 2', '* 3'), {}],
  ['a filter', edited('s.orders', 'WHERE', 'WHERE id > 1 AND'), {}],
  ['a column, forward-only', edited('s.orders', '* 2', '* 3'), { isForward: true }],
  [
    'a filter, by hand',
    edited('s.orders', 'WHERE', 'WHERE id > 1 AND'),
    { categories: { 's.orders': 'non_breaking' } },
  ],
])('after an upgrade, an edit of %s does what it did before', async (_, edits, options) => {
  const outcome = async (stored) => {
    const next = await graphOf(edits, stored, options);
    const again = await graphOf(edits, next);
    return [verdicts(stored, next), rebuilt(stored, next), verdicts(next, again), rebuilt(next, again)];
  };
  const expected = await outcome(await graphOf());
  expect([expected[0].length > 0, expected[2], expected[3]]).toEqual([true, [], []]);
  expect(await outcome(await storedByOtherRelease())).toEqual(expected);
});

test('an upgrade does not hide that a function has changed', async () => {
  const stored = await storedByOtherRelease();
  expect(rebuilt(stored, await graphOf({}, stored, { rate: 'SELECT 2' }))).toEqual(['s.rated']);
});

test('a second forward-only change spares the readers of what only the first changed', async () => {
  const first = edited('s.orders', '* 2', '* 3');
  const second = { 's.orders': first['s.orders'].map((part) => part.replace('amount, ', 'amount + 1 AS amount, ')) };
  const prod = await graphOf(first, await graphOf(), { isForward: true, effectiveFrom: '2026-01-04' });
  const changed = async (effectiveFrom) =>
    verdicts(prod, await graphOf(second, prod, { isForward: true, effectiveFrom }))
      .map(([model]) => model)
      .sort();
  expect(await changed('2026-01-05')).toEqual(['s.orders', 's.rated', 's.view']);
  // An earlier date takes the first change further back too.
  expect(await changed('2026-01-03')).toContain('s.taxes');
});

test('a function that only a merge clause calls is part of the hash', async () => {
  const header = MODELS['s.keyed'][0].replace('source.n', 'raw.rate(source.n)');
  const dataHash = async (rate) => {
    const graph = await graphOf({ 's.keyed': [header, 'SELECT id, id AS n FROM s.orders', 'id n'] }, undefined, {
      rate,
    });
    return graph.get('s.keyed').version.fingerprint.data;
  };
  expect(await dataHash('SELECT 2')).not.toBe(await dataHash('SELECT 1'));
});
