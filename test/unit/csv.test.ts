import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { csvRecords } from '../../src/project/csv.ts';

const PLAIN = { delimiter: ',', quote: '"', escape: '"', terminator: '\n', skipsSpace: false };

function outcome(read) {
  try {
    return read();
  } catch ({ message }) {
    return /invalid (opening|closing) quote|quote not closed/i.exec(message)[0].toLowerCase();
  }
}

test('any text has the records, or the fault, that csv-parse finds', () => {
  const dialects = fc.record({
    delimiter: fc.constantFrom(',', ';'),
    quote: fc.constant('"'),
    escape: fc.constantFrom('"', '\\'),
    terminator: fc.constantFrom('\n', '\n', '~\n'),
    skipsSpace: fc.boolean(),
  });
  const unit = fc.constantFrom('a', 'é', ',', ',', ';', '"', '""', '"a,\n"', '\\', ' ', '\n', '~', '~\n');
  const filled = (rows) => rows.filter((fields) => fields.some((field) => field.trim()));
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 12 }), dialects, (text, dialect) => {
      const { terminator, skipsSpace, ...same } = dialect;
      const options = { ...same, record_delimiter: terminator, ltrim: skipsSpace, relax_column_count: true };
      expect(outcome(() => filled(Array.from(csvRecords('a.csv', text, dialect), ({ fields }) => fields)))).toEqual(
        outcome(() => filled(parse(text, options))),
      );
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test('rows and faults have the lines of the file', () => {
  const lines = (text) => Array.from(csvRecords('a.csv', text, PLAIN), ({ line }) => line);
  expect(lines('a\n"b\n\nc",d\n\ne')).toEqual([1, 2, 5, 6]);
  expect(() => lines('a\n"b\nc",d"')).toThrow('a.csv:3: invalid opening quote');
  expect(() => lines('a\n"b\nc"d')).toThrow('a.csv:3: invalid closing quote');
  expect(() => lines('a\n"b\nc')).toThrow('a.csv:2: quote not closed');
});
