import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, posix, resolve } from 'node:path';
import { stringify, type ScalarTag } from 'yaml';
import { required, TidemarkError } from '../errors.ts';
import type { Column, Definition } from '../model/definition.ts';
import { parseStatement } from '../sql/parse.ts';
import { sql, verbatim } from '../sql/text.ts';
import { as } from '../sql/tree.ts';
import { plural, suggest } from '../words.ts';
import { testsIn } from './discovery.ts';
import type { Cells } from './fixtures.ts';
import { runTests, type TestContext } from './run-tests.ts';
import { tableKey } from './table-key.ts';
import { readSelect } from './test-case.ts';
import { Types } from './types.ts';

export interface CreateTestOptions {
  /** For each table that the model reads, a SELECT on the warehouse that picks its rows. */
  readonly queries?: Readonly<Record<string, string>>;
  readonly vars?: Readonly<Record<string, string>>;
  /** Under tests/. Default: test_TABLE.yaml. */
  readonly path?: string;
  /** Default: test_TABLE. */
  readonly name?: string;
  readonly includeCtes?: boolean;
  readonly overwrite?: boolean;
}

const MAX_ROWS = 10_000;

/** Written without quotes, digit for digit. */
class Bare {
  constructor(readonly text: string) {}
}

const BARE: ScalarTag = {
  tag: '!bare',
  default: true,
  identify: (value) => value instanceof Bare,
  resolve: (text) => text,
  stringify: ({ value }) => (value as Bare).text,
};

const bareIfLiteral = (text: string) => (/^(true|false|-?\d[\d.e+-]*)$/.test(text) ? new Bare(text) : text);

function written(columns: readonly Column[], cells: Cells): Map<string, unknown> {
  const valueOf = (text: string | null, type: string) => {
    if (text === null || /^(text|character|bpchar)/.test(type)) return text;
    return type === 'boolean' ? text === 't' : bareIfLiteral(text);
  };
  return new Map(columns.map(({ name, type }, i) => [name, valueOf(cells[i] ?? null, type)]));
}

/** Writes a test that expects what the model now gives for rows of the warehouse, and gives the file's name. */
export async function createTest(context: TestContext, wanted: string, options: CreateTestOptions): Promise<string> {
  const { config, definitions } = context.project;
  const models = [...definitions.values()];
  const model = models.find(({ name }) => name === tableKey(wanted));
  const names = models.map(({ name }) => name);
  if (!model) throw new TidemarkError(`There is no model ${wanted}. ${suggest(wanted, names) ?? ''}`.trim());
  const name = options.name ?? `test_${model.table}`;
  const path = options.path ?? `test_${model.table.replace(/[^\p{L}\p{N}_-]/gu, '_')}`;
  const file = posix.join('tests', path.replace(/^tests\//, '').replace(/(?<!\.ya?ml)$/i, '.yaml'));
  if (!/^tests\/(.*\/)?test[^/]*$/i.test(file))
    throw new TidemarkError(
      `${file} would never run. A file of tests lies under tests/, and its name begins with test.`,
    );
  const target = resolve(config.root, file);
  if (existsSync(target) && !options.overwrite)
    throw new TidemarkError(`${file} exists already. Add --overwrite, or choose another --path.`);

  const inputs = await readInputs(context, options.queries ?? {});
  const vars = new Map(Object.entries(options.vars ?? {}).map(([key, text]) => [key, bareIfLiteral(text)]));
  const ctes = new Map<string, unknown[]>(options.includeCtes ? cteNames(model).map((cte) => [cte, []]) : []);
  const outputs = { ctes: ctes.size > 0 ? ctes : undefined, query: [] as unknown[] };
  const test = { model: model.name, vars: vars.size > 0 ? vars : undefined, inputs, outputs };
  const text = () =>
    stringify(new Map([[name, test]]), { customTags: [BARE], lineWidth: 0, aliasDuplicateObjects: false });

  // Against no expected rows, the differences are the rows.
  const tests = testsIn({ file, line: 1, text: text() });
  const report = await runTests({ ...context, maxDifferences: MAX_ROWS }, { tests, problems: [] });
  const { problems, mismatches } = required(report.tests[0], 'result');
  if (problems[0]) throw new TidemarkError(`No test was written: ${problems[0].message}. Each input needs a --query.`);
  for (const { cte, columns, rows, rowsLeftOut } of mismatches) {
    if (rowsLeftOut > 0) throw tooMany(model.name);
    const expected = rows.map(({ actual = [] }) => written(columns, actual));
    if (cte === null) outputs.query = expected;
    else ctes.set(cte, expected);
  }
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, text());
  return file;
}

function readInputs({ database }: TestContext, queries: Readonly<Record<string, string>>) {
  const types = new Types(database);
  return database.read(async (tx) => {
    const inputs = new Map<string, unknown>();
    for (const [table, text] of Object.entries(queries)) {
      const { query } = readSelect({ file: `--query ${table}`, line: 1, text });
      const limited = sql`SELECT * FROM (${verbatim(query.text)}) AS input LIMIT ${MAX_ROWS + 1}`;
      const { fields, rows } = required((await tx.run({ sql: limited, origin: query }))[0], 'result');
      if (rows.length > MAX_ROWS) throw tooMany(`The query for ${table}`);
      const columns = await types.describe(tx, fields);
      inputs.set(table, {
        columns: new Map(columns.map(({ name, type }) => [name, type])),
        rows: rows.map((row) => written(columns, row)),
      });
    }
    return inputs;
  });
}

function tooMany(what: string): TidemarkError {
  return new TidemarkError(`${what} gives more than ${plural(MAX_ROWS, 'row')}. Pick fewer with WHERE or LIMIT.`);
}

function cteNames({ query }: Definition): string[] {
  const ctes = query && as(parseStatement(query), 'SelectStmt')?.withClause?.ctes;
  return (ctes ?? []).flatMap((node) => as(node, 'CommonTableExpr')?.ctename ?? []);
}
