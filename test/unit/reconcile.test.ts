import fc from 'fast-check';
import { tablesOfQuery } from '../../src/foreign/source-query.ts';
import { loadProject } from '../../src/project/load.ts';
import { varianceOf } from '../../src/reconcile/decimal.ts';
import { bisect } from '../../src/reconcile/layers.ts';
import { Folder } from '../support/folder.ts';

const CONFIG = `model_defaults: { dialect: postgres }
variables: { slack: 0.5 }
connections:
  erp: { type: mysql, host: erp.invalid }
  crm: { host: crm.invalid }
  unset: { url: "{{ env_var('NOT_SET_ANYWHERE') }}" }`;

function load(args, kind = 'INCREMENTAL_BY_TIME_RANGE (time_column day)') {
  const folder = new Folder({ 'config.yaml': CONFIG });
  folder.model('s.m', `kind ${kind}, grain id, audits (reconcile(${args}))`, 'SELECT id, day FROM raw.t');
  return loadProject({ project: folder.root });
}

test('a tolerance holds exactly at its edge', () => {
  const cents = (units) => `${units}e-2`;
  fc.assert(
    fc.property(
      fc.bigInt(-(10n ** 30n), 10n ** 30n),
      fc.bigInt(0n, 10n ** 6n),
      fc.constantFrom(1n, -1n),
      (total, slack, sign) => {
        const breaks = (by, tolerance) =>
          varianceOf(cents(total * 100n), cents(total * 100n + sign * by), tolerance).isBreach;
        const [absolute, relative] = [{ amount: cents(slack) }, { amount: '3', isPercent: true }];
        const share = 3n * (total < 0n ? -total : total);
        expect([
          breaks(slack, absolute),
          breaks(slack + 1n, absolute),
          breaks(share, relative),
          breaks(share + 1n, relative),
        ]).toEqual([false, true, false, true]);
      },
    ),
    { seed: 1 },
  );
  expect(varianceOf('0.30', '-0.001', { amount: '.5' })).toEqual({ variance: '-0.301', isBreach: false });
  expect(varianceOf('1', 'NaN', { amount: '9' })).toEqual({ variance: null, isBreach: true });
});

test('bisection finds the first layer that breaks, past those that cannot be compared', async () => {
  const cases = fc.tuple(fc.array(fc.boolean(), { maxLength: 40 }), fc.nat(40));
  await fc.assert(
    fc.asyncProperty(cases, async ([unlike, fault]) => {
      const states = [
        ...unlike.map((isUnlike, i) => (isUnlike ? 'differs' : i < fault ? 'agrees' : 'breaks')),
        'breaks',
      ];
      expect(await bisect([...states.keys()], async (i) => states[i])).toBe(states.indexOf('breaks'));
    }),
    { seed: 2 },
  );
});

test('the tables of a MySQL query are found, whatever its form', async () => {
  const query =
    'WITH a AS (SELECT * FROM shop.`Orders`) SELECT id FROM a JOIN b USING (id) UNION SELECT id FROM c # note';
  for (const type of ['mysql', undefined])
    expect(await tablesOfQuery(query, type, { file: 'f', line: 1 })).toEqual(['shop.Orders', 'b', 'c']);
});

test('defaults come from the model, and planning needs no secret', async () => {
  const { definitions } = await load("connection := UNSET, query := 'SELECT `id` FROM t', tolerance := @slack");
  expect([...definitions.values()][0].checks[0]).toMatchObject({
    label: 'reconcile(unset:query)',
    test: {
      sourceTime: { text: '"day"' },
      key: [{ text: '"id"' }],
      measures: [{ label: 'count(*)', tolerance: { amount: '0.5' } }],
    },
  });
});

test.each([
  ['measures := count(*)', 'give the system of record'],
  ['source := raw.t, query := (SELECT 1)', 'not both'],
  ['source := (SELECT 1)', 'give a SELECT as query'],
  ['source := raw.t, tolerance := -1', 'tolerance: expected an amount'],
  ['source := raw.t, measures := (count(*), sum(id)), tolerance := (1, 2, 3)', 'one tolerance for all, or 2'],
  ["source := raw.t, measures := sum(n), source_measures := count(*), sample := '5%'", 'a summary does not share'],
  ['source := raw.t, checksum := id, sample := 5', 'sample: expected a share'],
  ['source := raw.t, balance := (a, b, c)', 'expected two'],
  ['source := raw.t, time_column := at', 'write source_time_column'],
  ['source := raw.t, window := 3', 'has no time column', 'FULL'],
  ["source := raw.t, on_failure := 'quarantine'", 'cannot quarantine'],
  ['source := t, connection := erq', 'Did you mean erp?'],
  ['query := (DELETE FROM raw.t RETURNING *)', 'must be one SELECT'],
  ['query := (SELECT * FROM raw.t, @this_model)', 'reads s.m itself'],
  ["connection := erp, query := 'DELETE FROM t'", 'must be one SELECT'],
  ["connection := erp, query := 'SELECT 1; DROP TABLE t'", 'must be one SELECT'],
  ["connection := erp, query := 'SELECT * FROM t FOR UPDATE'", 'must be one SELECT'],
  ["connection := erp, query := 'SELECT id FROM t INTO @kept'", 'must be one SELECT'],
  ["connection := erp, query := 'SELECT * FROM t WHERE day > @start_ds'", '@start_ds has no value'],
  ["connection := erp, query := 'SELECT FROM WHERE'", 'cannot be read as MySQL'],
  ['connection := crm, query := (WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d)', 'must be one SELECT'],
])('reconcile(%s) is refused with its place', async (args, message, kind = undefined) => {
  const error = await load(args, kind).catch((thrown) => thrown);
  expect(error.message).toMatch(/^models\/s.m.sql:1: /);
  expect(error.message).toContain(message);
});
