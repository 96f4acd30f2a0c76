import fc from 'fast-check';
import { reaches } from '../../src/model/check.ts';
import { loadProject } from '../../src/project/load.ts';
import { parseThreshold } from '../../src/project/severity.ts';
import { exceedsDefaultLimit } from '../../src/quality/quarantine.ts';
import { Folder } from '../support/folder.ts';

function load(header, files = {}) {
  const folder = new Folder({ 'config.yaml': 'model_defaults: { dialect: postgres }', ...files });
  folder.model('s.m', header, 'SELECT id FROM raw.t');
  return loadProject({ project: folder.root });
}

test('a share is compared exactly, however it is written', () => {
  const cases = fc.tuple(fc.integer({ min: 1, max: 999 }), fc.integer({ min: 1, max: 1e9 }));
  fc.assert(
    fc.property(cases, ([perMille, thousands]) => {
      const [edge, total] = [perMille * thousands, thousands * 1000];
      for (const written of [`${(perMille / 10).toFixed(1)}%`, (perMille / 1000).toFixed(3)]) {
        const at = (bad, prefix = '') => reaches(parseThreshold(prefix + written), bad, total);
        expect([at(edge - 1), at(edge), at(edge, '>'), at(edge + 1, '> ')]).toEqual([false, true, false, true]);
      }
    }),
    { seed: 5 },
  );
});

test.each(['1.0', '101%', '-1', '1,5%', '1,000', 'many', '', '%'])('%j is no threshold', (written) =>
  expect(parseThreshold(written)).toBeUndefined(),
);

test.each([
  [0, 0, false],
  [1, 3, false],
  [3, 3, true],
  [10, 20, false],
  [11, 109, true],
  [11, 110, false],
])('%i bad rows of %i exceed the default limit: %s', (bad, total, exceeds) =>
  expect(exceedsDefaultLimit(bad, total)).toBe(exceeds),
);

const Q = "on_failure := 'quarantine'";

test.each([
  ['not_null(columns := id, warn_if := 5)', /m.sql:1: warn_if has no effect.*\n {2}Add error_if/],
  ['not_null_non_blocking(columns := id, error_if := 5)', /error_if has no effect/],
  ['not_null(columns := id, error_if := 1.5)', /error_if: expected a number of rows, or a share/],
  [`not_null(columns := id, blocking := false, ${Q})`, /contradicts on_failure/],
  ["not_null(columns := id, on_failure := 'drop')", /on_failure: expected one of/],
  ['row_count(min_v := 1, error_if := 5)', /counts no bad rows/],
  [`mean_in_range(column := id, min_v := 1, ${Q})`, /cannot quarantine/],
  [`ids(${Q})`, /cannot quarantine\n.*SELECT \* of @this_model/],
  ['relationships(column := (a, b), target := s.t, field := id)', /one field for each column/],
  ['recency(column := id, max_age := 5)', /expected a length of time/],
])('%s is refused', (call, message) =>
  expect(
    load(`kind FULL, audits (${call})`, { 'audits/a.sql': 'AUDIT (name ids); SELECT id FROM @this_model' }),
  ).rejects.toThrow(message),
);

const source = (audit) => ({ 'external_models.yaml': `- name: raw.t\n  audits:\n    - ${audit}` });

test.each([
  [`audits (not_null(columns := id, ${Q}))`, {}, /s.m is a view, which has no rows to quarantine/],
  ['', source('{ name: not_null, columns: [id], on_failure: quarantine }'), /yaml:3: .*no rows out of a source/],
  ['', source('{ name: not_nul }'), /yaml:3: there is no audit not_nul/],
  ['', source('{ columns: [id] }'), /yaml:3: .*expected name and arguments/],
  ['', { 'audits/a.sql': 'AUDIT (name a, standalone true);\nSELECT * FROM @this_model' }, /a.sql:2: .*no @this_model/],
  ['', { 'audits/a.sql': "AUDIT (name a, cron '@daily'); SELECT 1" }, /only a standalone audit has cron/],
  ['', { 'audits/a.sql': "AUDIT (name a, standalone true,\ncron 'often'); SELECT 1" }, /a.sql:2: cron: /],
])('%j with %j is refused', (header, files, message) => expect(load(header, files)).rejects.toThrow(message));
