import fc from 'fast-check';
import { findDifferences } from '../../src/unit-tests/differences.ts';
import { WrittenNumber } from '../../src/project/written-number.ts';
import { encoderFor, toVariable } from '../../src/unit-tests/values.ts';
import { readYaml } from '../../src/unit-tests/written.ts';

const read = (text) => readYaml({ file: 'f.yaml', line: 1, text });
const SEEDED = { seed: 1, numRuns: 200 };

test('the differences turn the expected rows into the actual ones', () => {
  const rows = fc.array(fc.tuple(...[0, 1].map(() => fc.constantFrom('a', 'b', 'null', null))), { maxLength: 8 });
  const keyed = (all) => all.map((cells) => ({ cells, keys: cells }));
  const bag = (all) => all.map((cells) => JSON.stringify(cells)).sort();
  fc.assert(
    fc.property(rows, rows, fc.boolean(), (expected, actual, isOrdered) => {
      const found = findDifferences(['x', 'y'], keyed(expected), keyed(actual), isOrdered).rows;
      const side = (name) => found.flatMap((row) => (row[name] ? [row[name]] : []));
      expect(bag([...expected, ...side('actual')])).toEqual(bag([...actual, ...side('expected')]));
      const view = isOrdered ? (all) => all : bag;
      expect(found.length === 0).toBe(JSON.stringify(view(expected)) === JSON.stringify(view(actual)));
    }),
    SEEDED,
  );
});

test('JSON written as YAML is the same document', () => {
  const encode = encoderFor({ name: 'j', type: 'jsonb' });
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 3 }), (value) => {
      const text = JSON.stringify([value]);
      expect(JSON.parse(encode(read(text)))).toEqual(JSON.parse(text));
    }),
    SEEDED,
  );
});

test('anchors and merge keys work, and variables lose no digit', () => {
  expect(toVariable(read('a: &a {x: 007, y: 1}\nb: {y: 9007199254740993, <<: *a, z: [no, true, 2.5, "3"]}')).b).toEqual(
    {
      x: new WrittenNumber('007'),
      y: new WrittenNumber('9007199254740993'),
      z: ['no', true, 2.5, '3'],
    },
  );
});

test('aliases that multiply, and Jinja, are refused', () => {
  const levels = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`);
  expect(() => read(['a0: &a0 [1]', ...levels].join('\n'))).toThrow('more than');
  expect(() => read(`a: 1\nb: "{{ var('x') }}"`)).toThrow('f.yaml:2: Jinja');
});
