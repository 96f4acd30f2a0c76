import { eachCsvRow } from '../../src/project/csv.ts';

function lines(text, options = {}) {
  const found = [];
  eachCsvRow('a.csv', text, options, ({ line }) => found.push(line));
  return found;
}

test('rows and faults have the lines of the file', () => {
  expect(lines('a\n"b\n\nc",d\n\ne')).toEqual([1, 2, 6]);
  expect(lines('\n,\na\nb"', { skip_records_with_empty_values: true, to: 1 })).toEqual([3]);
  expect(() => lines('a\n"b\nc",d"')).toThrow('a.csv:3: invalid opening quote');
  expect(() => lines('a\n"b\nc"d')).toThrow('a.csv:3: invalid closing quote');
  expect(() => lines('a\n"b\nc')).toThrow('a.csv:2: quote not closed');
});
