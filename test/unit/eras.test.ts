import fc from 'fast-check';
import { Graph } from '../../src/model/graph.ts';
import { nextCommonStart } from '../../src/plan/boundary.ts';
import { commonType } from '../../src/plan/common-type.ts';
import { EMPTY_LEDGER } from '../../src/plan/ledger.ts';
import { afterBatch, workFor } from '../../src/plan/work.ts';
import { DAY, firstBatch, floor, HOUR, UNITS } from '../../src/time/unit.ts';

const START = Date.UTC(2026, 0, 1);
const OPTIONS = { seed: 1, numRuns: 500 };

const decimal = fc
  .tuple(fc.integer({ min: 1, max: 30 }), fc.nat(8))
  .map(([whole, scale]) => `numeric(${whole + scale},${scale})`);
const NUMBERS = ['smallint', 'integer', 'bigint', 'real', 'double precision', 'numeric'];
const number = fc.oneof(decimal, fc.constantFrom(...NUMBERS));
const type = fc.oneof(
  number,
  fc.constantFrom(
    'text',
    'character varying(3)',
    'character varying(9)',
    'json',
    'jsonb',
    'boolean',
    'integer[]',
    'bigint[]',
  ),
  fc.constantFrom('date', 'timestamp(3) without time zone', 'timestamp without time zone', 'timestamp with time zone'),
);

test('a common type does not depend on the order, and already holds both', () => {
  fc.assert(
    fc.property(type, type, (a, b) => {
      const common = commonType(a, b);
      expect([commonType(b, a), commonType(a, common), commonType(b, common)]).toEqual([common, common, common]);
    }),
    OPTIONS,
  );
});

test('numbers stay numbers, with the digits of both on each side of the point', () => {
  const digits = (name) => {
    const [precision, scale] = name.match(/\d+/g).map(Number);
    return [precision - scale, scale];
  };
  fc.assert(
    fc.property(number, number, decimal, decimal, (a, b, x, y) => {
      expect(NUMBERS).toContain(commonType(a, b).replace(/\(.*/, ''));
      expect(digits(commonType(x, y))).toEqual(digits(x).map((count, i) => Math.max(count, digits(y)[i])));
    }),
    OPTIONS,
  );
  expect(commonType('bigint', 'double precision')).toBe('numeric');
});

test('any two units meet, and never before the time asked for', () => {
  const [unit, zone] = [fc.constantFrom(...UNITS), fc.constantFrom('UTC', 'America/New_York', 'Asia/Kolkata')];
  fc.assert(
    fc.property(unit, unit, zone, fc.nat(9000), (a, b, zone, hours) => {
      const [time, grids] = [START + hours * HOUR, [a, b].map((unit) => ({ unit, zone }))];
      const start = nextCommonStart(time, ...grids);
      expect(start).toBeGreaterThanOrEqual(time);
      expect(grids.map((grid) => floor(start, grid))).toEqual([start, start]);
    }),
    OPTIONS,
  );
});

/** Runs a model up to each of the times, with the unit of that turn, and gives the batches in the order written. */
function batchesOf(kind, turns, size, allowsPartials = false) {
  const [ledgers, batches] = [new Map([['t', EMPTY_LEDGER]]), []];
  for (const [end, unit] of turns) {
    const schedule = { cron: '@hourly', unit, zone: 'UTC', allowsPartials };
    const definition = { kind, schedule, checks: [], parents: [], dependencies: [] };
    const model = { name: 'm', definition, version: { relation: 't', start: START, inputs: {} } };
    const situation = { graph: new Graph([model]), ledgers, outlook: { environment: 'prod', executionTime: end } };
    for (let gap; (gap = workFor(model, { start: START, end }, true, situation).gaps[0]);) {
      batches.push(firstBatch(gap, schedule, size));
      expect(batches.length).toBeLessThan(2000);
      ledgers.set('t', afterBatch(model, batches.at(-1), {}, situation, end));
    }
  }
  return batches;
}

const times = fc
  .uniqueArray(fc.integer({ min: 24, max: 24 * 9 }), { minLength: 1, maxLength: 6 })
  .map((hours) => hours.sort((a, b) => a - b).map((hour) => START + hour * HOUR));
const size = fc.integer({ min: 1, max: 50 });

test('a table that carries state gets every moment once and in order, however its unit changes', () => {
  const units = fc.array(fc.constantFrom('hour', 'day', 'week'), { minLength: 6, maxLength: 6 });
  fc.assert(
    fc.property(times, units, size, (ends, units, size) => {
      const turns = ends.map((end, i) => [end, units[i]]);
      const batches = batchesOf({ name: 'SCD_TYPE_2_BY_TIME', keys: [] }, turns, size);
      const reached = Math.max(START, ...turns.map(([end, unit]) => floor(end, { unit, zone: 'UTC' })));
      expect([...batches.map(({ start }) => start), reached]).toEqual([START, ...batches.map(({ end }) => end)]);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a partial interval is written again from its start, until it is whole', () => {
  fc.assert(
    fc.property(times, size, (ends, size) => {
      const kind = { name: 'INCREMENTAL_BY_TIME_RANGE', timeColumn: 'day' };
      const batches = batchesOf(
        kind,
        ends.map((end) => [end, 'day']),
        size,
        true,
      );
      const dayOf = (time) => time - (time % DAY);
      expect(batches.map(({ start }) => start)).toEqual([START, ...batches.slice(0, -1).map(({ end }) => dayOf(end))]);
      expect(batches.at(-1).end).toBe(ends.at(-1));
    }),
    { seed: 1, numRuns: 100 },
  );
});
