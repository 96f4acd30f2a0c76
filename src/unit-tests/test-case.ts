import { posix } from 'node:path';
import { fail, type Place } from '../errors.ts';
import { isFile, readProjectFile } from '../project/files.ts';
import { parseStatement } from '../sql/parse.ts';
import { Phrase } from '../sql/phrase.ts';
import { findTableReferences } from '../sql/references.ts';
import type { Fragment } from '../sql/tokens.ts';
import { as } from '../sql/tree.ts';
import { csvRows } from './csv.ts';
import type { FoundTest } from './discovery.ts';
import { tableKey } from './table-key.ts';
import { fieldsOf, isTrue, mapOf, readYaml, textOf, type Entry, type Written } from './written.ts';

export type Row = ReadonlyMap<string, Entry>;

/** An input or an expected output. */
export interface Dataset extends Place {
  readonly rows: readonly Row[];
  /** Yields the rows instead. */
  readonly query?: Fragment;
  /** Types by column. */
  readonly columns: ReadonlyMap<string, Entry>;
  readonly isPartial: boolean;
}

export interface TestCase extends Place {
  readonly model: Fragment;
  readonly description?: string;
  readonly gateway?: Fragment;
  readonly vars: ReadonlyMap<string, Entry>;
  /** By `tableKey`. */
  readonly inputs: ReadonlyMap<string, Dataset>;
  /** The one without a CTE is the whole query's. */
  readonly outputs: readonly (Dataset & { readonly cte?: string })[];
}

const fragmentOf = (value: Written, what: string): Fragment => ({ ...value, text: textOf(value, what) });

export function readTestCase(root: string, { name, file, line, value }: FoundTest): TestCase {
  const place = { file, line };
  // Fixtures are temporary tables, so `schema` has nothing to choose.
  const test = fieldsOf(value, name, ['model', 'description', 'gateway', 'schema', 'vars', 'inputs', 'outputs']);
  if (!test.model) fail(place, `${name} needs a model`, 'Add model: schema.table.');
  const { query, ctes, partial } = fieldsOf(test.outputs, 'outputs', ['query', 'ctes', 'partial']);
  const isPartial = partial !== undefined && isTrue(partial, 'partial');
  const queryEntry = query && mapOf(test.outputs, 'outputs').get('query');
  const outputs = [
    ...Array.from(mapOf(ctes, 'ctes'), ([cte, entry]) => ({ ...readDataset(root, cte, entry, isPartial), cte })),
    ...(queryEntry ? [readDataset(root, 'query', queryEntry, isPartial)] : []),
  ];
  if (outputs.length === 0) fail(place, `${name} expects nothing`, 'Add query or ctes under outputs.');

  const inputs = new Map<string, Dataset>();
  for (const [table, entry] of mapOf(test.inputs, 'inputs')) {
    if (inputs.has(tableKey(table))) fail(entry, `${table} is an input twice`, 'Remove one of them.');
    inputs.set(tableKey(table), readDataset(root, table, entry, false));
  }
  return {
    ...place,
    model: fragmentOf(test.model, 'model'),
    description: test.description && textOf(test.description, 'description'),
    gateway: test.gateway && fragmentOf(test.gateway, 'gateway'),
    vars: new Map(Array.from(mapOf(test.vars, 'vars'), ([key, entry]) => [key.toLowerCase(), entry])),
    inputs,
    outputs,
  };
}

function readDataset(root: string, name: string, { value, ...place }: Entry, isPartial: boolean): Dataset {
  if (value.form === 'list') return { ...place, rows: rowsOf(value), columns: new Map(), isPartial };
  const keys = ['rows', 'query', 'path', 'format', 'csv_settings', 'columns', 'partial'] as const;
  const { rows, query, path, format, csv_settings, columns, partial } = fieldsOf(value, name, keys);
  if ([rows, query, path].filter(Boolean).length !== 1)
    fail(place, `${name} needs exactly one of rows, query and path`, 'For no rows, write rows: [].');
  const dataset = {
    ...place,
    columns: mapOf(columns, 'columns'),
    isPartial: partial ? isTrue(partial, 'partial') : isPartial,
  };
  if (query) return { ...dataset, rows: [], query: readQuery(fragmentOf(query, 'query')) };

  const source = path && readData(root, fragmentOf(path, 'path'));
  const kind = format ? textOf(format, 'format').toLowerCase() : /\.csv$/i.test(source?.file ?? '') ? 'csv' : 'yaml';
  if (kind === 'csv') {
    const items = csvRows(source ?? fragmentOf(rows ?? value, 'with format csv, rows'), csv_settings);
    return { ...dataset, rows: rowsOf({ ...place, form: 'list', items }) };
  }
  if (kind !== 'yaml') fail(format ?? place, `there is no format ${kind}`, 'Use yaml or csv.');
  const list = source ? readYaml(source) : (rows ?? value);
  return { ...dataset, rows: rowsOf((source && list.form === 'map' && list.entries.get('rows')?.value) || list) };
}

function rowsOf(list: Written): Row[] {
  if (list.form !== 'list')
    fail(list, 'rows must be a list', 'Begin each row with a dash. For comma-separated text, add format: csv.');
  return list.items.map((row) => mapOf(row, 'a row'));
}

function readData(root: string, path: Fragment): Fragment {
  const found = [path.text, posix.join(posix.dirname(path.file), path.text)].find((file) => isFile(root, file));
  if (!found) fail(path, `there is no file ${path.text}`, "A path starts at the project or at the test's folder.");
  return readProjectFile(root, found);
}

export function readSelect(written: Fragment) {
  const [query, second] = Phrase.of(written).statements();
  const tree = query && parseStatement(query);
  if (!query || !tree || second || !as(tree, 'SelectStmt')) fail(written, 'query must be one SELECT');
  return { query, tree };
}

function readQuery(written: Fragment): Fragment {
  const { query, tree } = readSelect(written);
  const [table] = findTableReferences(tree);
  if (table)
    fail(written, `this query names the table ${table.node.relname ?? ''}`, 'A test reads no real table: use VALUES.');
  return { file: query.file, line: query.line, text: query.text };
}
