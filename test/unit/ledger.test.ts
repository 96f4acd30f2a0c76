import fc from 'fast-check';
import { record } from '../../src/plan/ledger.ts';

const entry = fc
  .record({ start: fc.nat(30), length: fc.integer({ min: 1, max: 10 }), checks: fc.subarray(['a', 'b']) })
  .map(({ start, length, checks }) => ({ start, end: start + length, checks }));

test('a ledger says of each interval what was last recorded, in as few entries as can be', () => {
  fc.assert(
    fc.property(fc.array(entry), (written) => {
      const ledger = written.reduce((entries, next) => record(entries, [next]), []);
      const at = (entries, time) =>
        entries.filter(({ start, end }) => start <= time && time < end).map(({ checks }) => checks);
      for (let time = 0; time < 40; time++) expect(at(ledger, time)).toEqual(at(written, time).slice(-1));
      ledger.slice(1).forEach((next, i) => {
        expect(ledger[i].end < next.start || ledger[i].checks.join() !== next.checks.join()).toBe(true);
      });
    }),
    { seed: 1, numRuns: 300 },
  );
});
