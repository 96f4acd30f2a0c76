import fc from 'fast-check';
import { Problems, ProjectError, TidemarkError } from '../../src/errors.ts';
import { parseSelector } from '../../src/model/selector-syntax.ts';
import { loadConfig } from '../../src/project/config.ts';
import { defineModel } from '../../src/project/define-model.ts';
import { readModelFile } from '../../src/project/model-file.ts';
import { Folder } from '../support/folder.ts';

const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: Number(process.env.FUZZ_RUNS ?? 1500) };
const words = (text) => fc.constantFrom(...text.split(' '), '\n');

const ATOMS = words(
  `a x y 1 0 2.5 1e999 'a' '' '@x' '(' 'x,' "Q" "@{x}" TRUE NULL @x @v @list @f @{x} t_@x @'@x' @start_ds @this_model s.t * -1 'day' 'all' constructor`,
);
const NOISE = words(
  `( ) [ ] , ; := -> . :: = < + - / || @ ' " $$ /* -- AND NOT IN IS BETWEEN AS FROM SELECT LEFT é \0`,
);
const OPERATORS = words(
  'IF EACH FILTER REDUCE EVAL SQL AND OR VAR BLUEPRINT_VAR DEF STAR UNION PIVOT SAFE_ADD SAFE_DIV DEDUPLICATE DATE_SPINE HAVERSINE_DISTANCE GENERATE_SURROGATE_KEY RESOLVE_TEMPLATE WITH JOIN WHERE ORDER_BY LIMIT f',
);
const KEYS = words(
  'name kind cron start end columns grain grains tags audits blueprints grants indexes depends_on enabled time_zone references session_properties column_descriptions __proto__',
);
const VALUES = words(
  'FULL EMBEDDED SEED INCREMENTAL_BY_TIME_RANGE time_column not_null accepted_values forall columns column is_in criteria 2026-01-01',
);

const { expression } = fc.letrec((tie) => {
  const list = fc.array(tie('expression'), { maxLength: 4 }).map((items) => items.join(', '));
  const join = (...parts) =>
    fc.tuple(...parts.map((it) => (typeof it === 'string' ? fc.constant(it) : it))).map((all) => all.join(''));
  return {
    expression: fc.oneof(
      { maxDepth: 4 },
      { arbitrary: ATOMS, weight: 4 },
      { arbitrary: join('@', OPERATORS, '(', list, ')'), weight: 4 },
      join('[', list, ']'),
      join(fc.oneof(fc.constant(''), VALUES), '(', list, ')'),
      join(fc.constantFrom('x -> ', '(x, y) -> ', 'x := ', 'columns := '), tie('expression')),
      join(tie('expression'), ' ', fc.oneof(NOISE, VALUES), ' ', tie('expression')),
    ),
  };
});

/** Counts the files that gave a model, and requires a line of the file of every other. */
async function fuzz(texts) {
  const config = loadConfig({ project: new Folder({ 'config.yaml': 'variables: { x: 1, v: a, list: [1, 2] }' }).root });
  const columnsOf = (relations) => relations.map(() => [{ name: 'a', type: 'text' }]);
  let results = 0;
  const property = fc.asyncProperty(texts, async (text) => {
    const problems = new Problems();
    const scope = { config, problems, columnsOf, modelNames: new Set(['s.t']), audits: new Map() };
    try {
      for (const file of readModelFile({ file: 'm.sql', line: 1, text }, {}, config, problems))
        defineModel(file, scope);
      problems.throwIfAny();
      results++;
    } catch (error) {
      if (!(error instanceof ProjectError)) throw error;
      const lines = text.split('\n').length;
      expect(error.problems.filter(({ file, line }) => file !== 'm.sql' || !(line >= 1 && line <= lines))).toEqual([]);
    }
  });
  await fc.assert(property, RUNS);
  expect(results).toBeGreaterThan(20);
}

test('any header gives a model or a located error', () =>
  fuzz(
    fc
      .array(fc.tuple(KEYS, fc.oneof(VALUES, expression)), { maxLength: 3 })
      .map((entries) => `MODEL (name s.m, ${entries.map((entry) => entry.join(' ')).join(', ')}); SELECT 1 AS a`),
  ));

test('any macros give a model or a located error', () =>
  fuzz(
    fc
      .tuple(expression, expression)
      .map(([body, query]) => `MODEL (name s.m);\n@DEF(f, x -> ${body});\nSELECT ${query}`),
  ));

test('any selector is parsed, or refused with its place', () => {
  const parts = words('s.m * + & | ^ ( ) tag: git: owner: a " \' , : 1 é \\ +1');
  const property = fc.property(fc.array(fc.oneof(parts, fc.constant(' '))), (pieces) => {
    try {
      expect(parseSelector(pieces.join(''))).toBeDefined();
    } catch (error) {
      if (!(error instanceof TidemarkError)) throw error;
      expect(error.message).toMatch(/selector/i);
    }
  });
  fc.assert(property, RUNS);
});
