import { buildsOnOldRow } from '../../src/model/when-matched.ts';

const builds = (text) => buildsOnOldRow({ file: 'model.sql', line: 1, text, holes: [] });
const setting = (assignments) => builds(`WHEN MATCHED THEN UPDATE SET ${assignments}`);

test.each([
  'n = target.n + source.n',
  'n = 1 + source.n * 2 + "target".N',
  'n = round((target.n + source.n)::numeric, 2)',
  'n = array_cat(TARGET.n, source.n)',
  'n = CASE WHEN source.n > 0 THEN target.n + source.n ELSE target.n END',
  'n = greatest(0, target.n - source.n)',
  'n = (SELECT target.n + source.n)',
  '(day, n) = (source.day, target.n + 1)',
  'n = NOT target.n',
  'previous = target.n, n = source.n',
  'n = add_up(target, source)',
])('SET %s builds on the old row', (assignments) => {
  expect(setting(assignments)).toBe(true);
});

test.each([
  'n = source.n + 1',
  'n = greatest(coalesce(target.n, 0), source.n)::int, day = least(target.day, source.day)',
  'n = CASE WHEN source.day > target.day THEN source.n ELSE target.n END',
  '(n, day) = (target.n OR source.n, source.day)',
  'n = = 1',
])('SET %s does not', (assignments) => {
  expect(setting(assignments)).toBe(false);
});

test('neither a condition nor an earlier clause hides it', () => {
  const adds = 'THEN UPDATE SET n = target.n + source.n';
  expect(builds(`WHEN MATCHED AND source.day > target.day ${adds}`)).toBe(true);
  expect(builds(`WHEN MATCHED AND source.n IS NULL THEN DO NOTHING WHEN MATCHED ${adds}`)).toBe(true);
});
