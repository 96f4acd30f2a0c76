import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { select } from '../../src/api/selection.ts';
import { TidemarkError } from '../../src/errors.ts';
import { MAX_SELECTOR_DEPTH } from '../../src/model/selector-syntax.ts';
import { selectModels } from '../../src/model/selector.ts';
import { changedFiles } from '../../src/project/git.ts';
import { loadProject } from '../../src/project/load.ts';
import { displayName } from '../../src/sql/names.ts';
import { Folder } from '../support/folder.ts';

const SEED = 20260101;

function model(path, dependencies = [], { tags = [], owner = undefined, kind = 'VIEW' } = {}) {
  const [schema, table] = path.split('.');
  const name = displayName(schema, table);
  return { name, schema, table, file: path, dependencies, kind: { name: kind }, checks: [], metadata: { tags, owner } };
}

const SHOP = [
  model('stg.orders', [], { tags: ['PII', 'team:core'], kind: 'INCREMENTAL_BY_TIME_RANGE' }),
  model('stg.users', [], { tags: ['pii'], owner: 'Data Team' }),
  model('shop.orders', ['stg.orders', 'stg.users'], { tags: ['finance_daily'], owner: 'ann@shop.test', kind: 'FULL' }),
  model('shop.daily', ['shop.orders'], { tags: ['finance'] }),
  model('public.report', ['shop.daily']),
  model('odd.Order "A+*" Items'),
];
const ODD = 'odd."Order ""A+*"" Items"';

const pick = (expression, models = SHOP) => [
  ...selectModels([expression].flat(), models, () => new Set(['stg.users'])),
];

describe('the language', () => {
  test.each([
    ['shop.orders', 'shop.orders'],
    [' SHOP.Orders ', 'shop.orders'],
    ['"dw"."shop"."orders"', 'shop.orders'],
    ['report', 'public.report'],
    ['dw.SHOP.*', 'shop.orders shop.daily'],
    ['*.orders', 'stg.orders shop.orders'],
    ['s*.*r*s', 'stg.orders stg.users shop.orders'],
    [ODD, ODD],
    ['odd."Order"*', ODD],
    ['*"*"*', ODD],
    ['+shop.orders', 'stg.orders stg.users shop.orders'],
    ['shop.orders+', 'shop.orders shop.daily public.report'],
    ['+stg.users+', 'stg.users shop.orders shop.daily public.report'],
    ['2+public.report', 'shop.orders shop.daily public.report'],
    ['stg.users+1', 'stg.users shop.orders'],
    ['0+shop.daily+0', 'shop.daily'],
    ['TAG:Pii', 'stg.orders stg.users'],
    ['tag:finance', 'shop.daily'],
    ['tag:fin*', 'shop.orders shop.daily'],
    ['tag:team:core', 'stg.orders'],
    ['owner:"data team"', 'stg.users'],
    ['owner:*@shop.test', 'shop.orders'],
    ['kind:full | kind:incremental*', 'stg.orders shop.orders'],
    ['git:main+1', 'stg.users shop.orders'],
    ['resource_type:model & stg.*', 'stg.orders stg.users'],
    ['report | stg.* & *.users', 'stg.users public.report'],
    ['(report | stg.*) & *.users', 'stg.users'],
    ['s* & *s & ^tag:pii', 'shop.orders'],
    ['^+report', ODD],
    ['1+(tag:finance)+1', 'shop.orders shop.daily public.report'],
    ['tag:none | report', 'public.report'],
    [['report', 'stg.users'], 'stg.users public.report'],
  ])('%s selects %s', (expression, expected) => {
    expect(pick(expression).join(' ')).toBe(expected);
  });

  test.each([
    ['', 1, 'expected a model'],
    ['shop.daily &', 13, 'expected a model'],
    ['shop.daily report', 12, 'expected | or &'],
    ['report | (shop.daily', 10, 'never closed'],
    ['report)', 7, 'closes nothing'],
    ['odd."Order', 5, 'quote is never closed'],
    ['tag:', 5, 'expected a value after tag:'],
    ['report | tags:pii', 10, 'Did you mean tag?'],
    ['report | ^shop.order', 11, 'Did you mean shop.orders?'],
    ['+orders', 2, 'Did you mean stg.orders, shop.orders?'],
    ['tag:finanse', 5, 'Did you mean finance?'],
    ['kind:seed', 6, 'The kinds in use are full, incremental_by_time_range, view.'],
    ['shop.* & mart.*', 10, 'selects no model'],
    ['shop.* & stg.*', 1, 'leave none'],
    ['resource_type:chart', 15, 'no resource type'],
  ])('%j is refused at column %i', (expression, column, words) => {
    expect(() => pick(expression)).toThrow(`column ${column}: `);
    expect(() => pick(expression)).toThrow(words);
  });

  test('an error marks the place', () => {
    expect(() => pick('report & & x')).toThrow('\n  report & & x\n           ^\n');
  });

  test('nesting has a limit, and length has none', () => {
    const nested = (depth) => `${'('.repeat(depth)}report${')'.repeat(depth)}`;
    expect(pick(nested(MAX_SELECTOR_DEPTH))).toEqual(['public.report']);
    for (const expression of [nested(MAX_SELECTOR_DEPTH + 1), nested(100_000), `${'^'.repeat(100_000)}report`])
      expect(() => pick(expression)).toThrow(`The limit is ${MAX_SELECTOR_DEPTH}`);
    expect(pick(Array(20_000).fill('report').join('&'))).toEqual(['public.report']);
  });

  test('a long chain and a pattern full of stars are quick', () => {
    const name = (i) => `${'a'.repeat(60)}.m${i}`;
    const chain = Array.from({ length: 10_000 }, (_, i) => model(name(i), i > 0 ? [name(i - 1)] : []));
    const began = performance.now();
    expect(pick('+*+', chain)).toHaveLength(10_000);
    expect(pick(`5000+${name(9999)}`, chain)).toHaveLength(5001);
    expect(() => pick(`${'*a'.repeat(30)}*b`, chain)).toThrow('selects no model');
    expect(performance.now() - began).toBeLessThan(5000);
  });
});

describe('properties', () => {
  const SIZE = 7;
  const index = fc.nat(SIZE - 1);
  const nameOf = (i) => `s${i % 2}.m${i}`;
  const graphs = fc
    .array(fc.tuple(fc.uniqueArray(index, { maxLength: 3 }), fc.subarray(['x', 'y'])), {
      minLength: SIZE,
      maxLength: SIZE,
    })
    .map((rows) => rows.map(([reads, tags], i) => model(nameOf(i), reads.filter((j) => j < i).map(nameOf), { tags })));

  // Each expression comes with the question "is this model in it?", answered straight from the definitions.
  const isWithin = (models, child, parent, steps) =>
    child === parent ||
    (steps > 0 &&
      models.some((next) => child.dependencies.includes(next.name) && isWithin(models, next, parent, steps - 1)));
  const steps = fc.constantFrom(0, 1, 2, Infinity);
  const digits = (count) => (count === Infinity ? '' : count);
  const { expression: expressions } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 4, depthSize: 'large' },
      fc.oneof(
        index.map((i) => ({ text: nameOf(i).toUpperCase(), has: (m) => m.name === nameOf(i) })),
        fc.constantFrom('s0', 's1').map((schema) => ({ text: `${schema}.*`, has: (m) => m.schema === schema })),
        fc.constantFrom('x', 'y').map((tag) => ({ text: `tag:${tag}`, has: (m) => m.metadata.tags.includes(tag) })),
      ),
      tie('expression').map((a) => ({ text: `^${a.text}`, has: (m, all) => !a.has(m, all) })),
      fc.tuple(tie('expression'), tie('expression'), tie('expression')).map(([a, b, c]) => ({
        text: `(${a.text}|${b.text} & ${c.text})`,
        has: (m, all) => a.has(m, all) || (b.has(m, all) && c.has(m, all)),
      })),
      fc.tuple(tie('expression'), steps, steps).map(([a, up, down]) => ({
        text: `${up ? `${digits(up)}+` : ''}(${a.text})${down ? `+${digits(down)}` : ''}`,
        has: (m, all) =>
          all.some((from) => (isWithin(all, from, m, up) || isWithin(all, m, from, down)) && a.has(from, all)),
      })),
    ),
  }));

  test('selection agrees with set algebra', () => {
    const agrees = (models, { text, has }) => {
      const expected = models.filter((m) => has(m, models)).map(({ name }) => name);
      if (expected.length > 0) expect(pick(text, models)).toEqual(expected);
      else expect(() => pick(text, models)).toThrow('selects no model');
    };
    fc.assert(fc.property(graphs, expressions, agrees), { seed: SEED, numRuns: 1000 });
  });

  test('a pattern matches what the same regular expression does', () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 6 });
    const agrees = (pattern, tag) => {
      const selected = pick(`tag:${pattern} | s.other`, [model('s.tagged', [], { tags: [tag] }), model('s.other')]);
      expect(selected.includes('s.tagged')).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(tag));
    };
    fc.assert(fc.property(text('a', 'b', '*'), text('a', 'b'), agrees), { seed: SEED, numRuns: 2000 });
  });

  test('any text gives models or an explained error', () => {
    const unit = fc.constantFrom(...'()&|^+*:." 2\n\0é😀', 'tag:', 'git:', 'kind:', 'report', 'shop', 'constructor');
    const isHandled = (text) => {
      try {
        return pick(text).length > 0;
      } catch (error) {
        return error instanceof TidemarkError && /column \d+/.test(error.message);
      }
    };
    const texts = fc.oneof(fc.string({ unit }), fc.string({ unit: 'binary' }));
    fc.assert(fc.property(texts, isHandled), { seed: SEED, numRuns: 5000 });
  });
});

describe('git', () => {
  const view = (name, header = '') => `MODEL (name shop.${name}${header});\nSELECT 1 AS id`;
  const audit = (bound) => `AUDIT (name small);\nSELECT * FROM @this_model WHERE id > ${bound}`;

  /** A repository on branch `work`, with the project in a subfolder. */
  function repository() {
    const plain = ['same', 'committed', 'staged', 'edited', 'upstream', 'größe'];
    const folder = new Folder({
      'dw/config.yaml': 'model_defaults: {dialect: postgres}',
      ...Object.fromEntries(plain.map((name) => [`dw/models/${name}.sql`, view(name)])),
      'dw/models/audited.sql': view('audited', ', audits (small)'),
      'dw/models/seeded.sql': "MODEL (name shop.seeded, kind SEED (path '../../data/ids.csv'));",
      'dw/audits/small.sql': audit(1),
      'data/ids.csv': 'id\n1\n',
      'models/same.sql': 'of another project',
    });
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];
    const git = (...args) => execFileSync('git', [...identity, ...args], { cwd: folder.root, stdio: 'pipe' });
    git('init', '-b', 'main');
    git('add', '.');
    git('commit', '-m', 'First');
    git('checkout', '-b', 'work');
    return { folder, git, root: join(folder.root, 'dw') };
  }

  test('finds every way in which a model can differ from the merge base', async () => {
    const { folder, git, root } = repository();
    const edit = (name) => folder.write({ [`dw/models/${name}.sql`]: `${view(name)} WHERE TRUE` });
    git('checkout', 'main');
    edit('upstream');
    git('commit', '-am', 'On main only');
    git('checkout', 'work');
    edit('committed');
    git('commit', '-am', 'On the branch');
    edit('staged');
    git('add', '.');
    ['edited', 'größe', 'untracked'].forEach(edit);
    folder.write({ 'dw/audits/small.sql': audit(2), 'data/ids.csv': 'id\n2\n', 'models/same.sql': 'changed' });

    const definitions = [...(await loadProject({ project: root })).definitions.values()];
    const tables = (expression) => [...select(root, [expression], definitions)].map((name) => name.slice(5)).sort();
    expect(tables('git:main')).toEqual(['audited', 'committed', 'edited', 'größe', 'seeded', 'staged', 'untracked']);
    expect(tables('git:"HEAD^" & ^git:HEAD')).toEqual(['committed']);
    expect(() => tables('shop.same | git:mian')).toThrow(/column 17[^]*no branch, tag or commit mian/);
  });

  test("follows the TypeScript of a model's checks and sensors", () => {
    const code = { texts: [{ file: 'stg.users' }] };
    const checked = { ...model('a.checked'), checks: [{ test: { type: 'code', code } }] };
    const sensed = { ...model('a.sensed'), sensors: [code] };
    expect(pick('git:main', [checked, sensed, model('a.other')])).toEqual(['a.checked', 'a.sensed']);
  });

  test('explains what is missing, and never takes a ref for an option', () => {
    const { git, root } = repository();
    expect(() => changedFiles(root, '--all')).toThrow('no branch, tag or commit --all');
    expect(() => changedFiles(new Folder().root, 'main')).toThrow('finds no repository');
    git('checkout', '--orphan', 'apart');
    git('commit', '-m', 'Another beginning');
    expect(() => changedFiles(root, 'main')).toThrow('share no commit');
  });
});
