import { BUILTIN_AUDITS } from '../../src/project/builtin-audits.ts';
import { sandbox } from '../support/sandbox.ts';

const TABLE = `
  CREATE TABLE t AS SELECT *, NULL::date AS never, 7 AS seven FROM (VALUES
    (1, 'a', 10, 'x', 'p', 'ann@example.com', 'https://example.com/a', 'GET', 'F47AC10B-58CC-4372-A567-0E02B2C3D479', 0, 5, DATE '2026-01-02'),
    (2, 'a', NULL, 'x', 'q', 'bob@nowhere', 'example.com', 'get', 'f47ac10b-58cc-7372-a567-0e02b2c3d479', 5, 9, '2026-01-03'),
    (3, NULL, 30, 'y', 'p', '', 'ftp://a b', 'POST', NULL, 8, 12, '2026-01-04'),
    (4, NULL, 30, 'y', 'q', NULL, NULL, NULL, 'nonsense', 20, 19, '2026-01-05')
  ) AS t (id, kind, n, xy, pq, email, url, method, uuid, low, high, day);
  CREATE TABLE known AS SELECT * FROM (VALUES (1, 'x'), (2, 'y'), (NULL, 'y')) AS known (id, xy)`;

const OK = 'passed';
const CASES = {
  'not_null(columns := (id))': OK,
  'not_null(columns := (kind, n))': 'failed: 2 rows fail; failed: 1 row fails',
  'not_null(columns := [kind], condition := id < 3)': OK,
  'unique_values(columns := (id, kind))': 'passed; failed: 2 keys repeat',
  'unique_combination_of_columns(columns := (id, kind))': OK,
  'unique_combination_of_columns(columns := (kind, n))': 'failed: 1 key repeats',
  "accepted_values(column := kind, is_in := ('a'))": OK,
  "accepted_values(column := kind, is_in = ['b', NULL])": 'failed: 2 rows fail',
  "not_accepted_values(column := kind, is_in := ('b'))": OK,
  "not_accepted_values(column := kind, is_in := ('a', NULL))": 'failed: 2 rows fail',
  'accepted_range(column := n, min_v := 10, max_v := 30)': OK,
  'accepted_range(column := n, min_v := 10, max_v := 30, inclusive := false)': 'failed: 3 rows fail',
  'accepted_range(column := n, max_v := 20)': 'failed: 2 rows fail',
  "forall(criteria := (n > 0, n > 10 OR kind = 'z'))": 'passed; failed: 1 row fails',
  'number_of_rows(threshold := 3)': OK,
  'number_of_rows(threshold := 4)': 'failed: the row count is 4, expected more than 4',
  'row_count(min_v := 4, max_v := 4)': OK,
  'row_count(min_v := 1, max_v := 3)': 'failed: the row count is 4, expected at least 1 and at most 3',
  'row_count(min_v := 1, condition := id > 9)': 'failed: the row count is 0, expected at least 1',
  'at_least_one(column := kind)': OK,
  'at_least_one(column := never, condition := id > 9)': OK,
  'at_least_one(column := never)': 'failed: the count of values is 0, expected at least 1',
  'not_constant(column := n)': OK,
  'not_constant(column := kind)': 'failed: the count of distinct values is 1, expected at least 2',
  'not_null_proportion(column := n, threshold := 0.7)': OK,
  'not_null_proportion(column := n, threshold := 0.75)': 'failed: the count of values is 3, expected more than 3',
  'sequential_values(column := id)': OK,
  "sequential_values(column := day, interval := INTERVAL '1 day')": OK,
  'sequential_values(column := id, interval := 2, condition := id <> 2)': 'failed: 1 row fails',
  'mutually_exclusive_ranges(lower_bound_column := low, upper_bound_column := high, condition := id < 3)': OK,
  'mutually_exclusive_ranges(lower_bound_column := low, upper_bound_column := high)': 'failed: 2 rows fail',
  "mutually_exclusive_ranges(lower_bound_column := low, upper_bound_column := high, partition_clause := 'PARTITION BY xy')":
    'failed: 1 row fails',
  'mutually_exclusive_ranges(lower_bound_column := low, upper_bound_column := high, partition_clause := (xy, pq))':
    'failed: 1 row fails',
  'not_empty_string(column := kind)': OK,
  'not_empty_string(column := email)': 'failed: 1 row fails',
  'string_length_equal(column := method, v := 3)': 'failed: 1 row fails',
  'string_length_between(column := method, min_v := 3, max_v := 4)': OK,
  'string_length_between(column := method, min_v := 3, inclusive := false)': 'failed: 2 rows fail',
  'valid_uuid(column := uuid)': 'failed: 2 rows fail',
  'valid_email(column := email)': 'failed: 2 rows fail',
  'valid_url(column := url)': 'failed: 2 rows fail',
  'valid_http_method(column := method)': 'failed: 1 row fails',
  "match_regex_pattern_list(column := method, patterns := ('^G', '^\\w{4}$'))": 'failed: 1 row fails',
  "not_match_regex_pattern_list(column := method, patterns := ('^G', '^\\w{4}$'))": 'failed: 2 rows fail',
  "match_like_pattern_list(column := method, patterns := ('%T', 'g_t'))": OK,
  "not_match_like_pattern_list(column := method, patterns := ('P%', 'z%'))": 'failed: 1 row fails',
  'mean_in_range(column := id, min_v := 2.5, max_v := 3)': OK,
  'mean_in_range(column := id, max_v := 2.5, inclusive := false)': 'failed: the mean is 2.5, expected less than 2.5',
  'stddev_in_range(column := id, min_v := 1.29, max_v := 1.3)': OK,
  'stddev_in_range(column := seven, min_v := 1)': 'failed: the standard deviation is 0, expected at least 1',
  'z_score(column := seven, threshold := 0)': OK,
  'z_score(column := id, threshold := 1.16)': 'failed: 2 rows fail',
  'kl_divergence(source_column := id % 2, target_column := id / 3, threshold := 0)': OK,
  // (1/2) ln(2/3) + (1/2) ln 2
  'kl_divergence(source_column := id % 2, target_column := id / 4, threshold := 0.1)':
    'failed: the divergence is 0.1438410362, expected at most 0.1',
  'kl_divergence(source_column := xy, target_column := pq, threshold := 9)':
    'failed: the divergence is Infinity, expected at most 9',
  'chi_square(column_a := xy, column_b := pq, critical_value := 0, dependent := false)': OK,
  'chi_square(column_a := xy, column_b := pq, critical_value := 3.841)':
    'failed: the chi-square is 0, expected more than 3.841',
  'chi_square(column_a := xy, column_b := id > 2, critical_value := 3.841)': OK,
  'chi_square(column_a := xy, column_b := id > 2, critical_value := 3.841, dependent := false)':
    'failed: the chi-square is 4, expected at most 3.841',
  'relationships(column := id, target := known, field := id)': 'failed: 2 rows fail',
  'relationships(column := (id, xy), target := public.known, field := (id, xy))': 'failed: 3 rows fail',
  'relationships(column := n / 10, target := shop.t, field := id)': OK,
  "recency(column := day, max_age := '24 hours')": OK,
  "recency(column := day, max_age := '23 hours')":
    'failed: the newest value is 2026-01-05 00:00:00+00, expected 2026-01-05 01:00:00+00 or later',
  // Q3
  "recency(column := never, max_age := '1 year')":
    'failed: there is no value, expected 2025-01-06 00:00:00+00 or later',

  'not_null(columns := kind, error_if := 2)': 'failed: 2 rows fail',
  'not_null(columns := kind, error_if := 3)': 'warned: 2 rows fail',
  'not_null(columns := kind, warn_if := 3, error_if := 4)': OK,
  "not_null(columns := kind, error_if := '50%')": 'failed: 2 rows fail',
  "not_null(columns := kind, error_if := '>50%')": 'warned: 2 rows fail',
  "not_null(columns := kind, warn_if := 0.51, on_failure := 'warn')": OK,
  'unique_values(columns := kind, warn_if := 25%, error_if := 75%)': 'warned: 2 keys repeat',
};

const verdictOf = ({ status, outcome }) => (status === OK ? OK : `${status}: ${outcome}`);

test('Q3: each built-in audit and its twin pass and fail as defined, and show a query that runs', async () => {
  const calls = Object.keys(CASES);
  // The others need a history or a second system, and have tests of their own.
  const covered = [...BUILTIN_AUDITS.keys()].filter((name) => !/_anomaly$|^schema_drift$|^reconcile$/.test(name));
  expect(new Set(calls.map((call) => call.replace(/\(.*/, '')))).toEqual(new Set(covered));
  const box = await sandbox({ sql: TABLE });
  const audit = async (audits) => {
    box.model('shop.t', `kind FULL, audits (${audits})`, 'SELECT * FROM t');
    return (await box.tidemark.audit('prod', { executionTime: '2026-01-06' })).results;
  };
  box.model('shop.t', 'kind FULL', 'SELECT * FROM t');
  await box.deploy();

  const found = {};
  for (const call of calls) {
    const results = await audit(call);
    found[call] = results.map(verdictOf).join('; ');
    for (const { query, sample } of results.filter(({ status }) => status !== OK))
      expect(await box.sql(query)).toEqual(sample?.rows ?? [expect.anything()]);
  }
  expect(found).toEqual(CASES);

  // All at once, through a plan.
  const plain = calls.filter((call) => !call.includes('_if'));
  const twins = await audit(plain.map((call) => call.replace('(', '_non_blocking(')).join(',\n'));
  const expected = plain.map((call) => CASES[call].replaceAll('failed', 'warned')).join('; ');
  expect(twins.map(verdictOf).join('; ')).toBe(expected);
  const { models } = await box.deploy();
  expect(models[0].warnings.map(verdictOf)).toEqual(expected.split('; ').filter((verdict) => verdict !== OK));
});
