import { fail, type Place } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { foldIdentifier } from '../sql/names.ts';
import { join, literalOrNull, sql, verbatim, type Sql } from '../sql/text.ts';
import { columnDefinitions } from '../warehouse/relations.ts';
import type { Statement, TextResult } from '../warehouse/transaction.ts';
import { listSome, suggest } from '../words.ts';
import type { KnownTable } from './known-columns.ts';
import type { Row } from './test-case.ts';
import { encoderFor, guessType } from './values.ts';
import type { Entry, Written } from './written.ts';

export type Cells = readonly (string | null)[];

/** Rows whose keys have been matched with columns. */
export type NamedRow = ReadonlyMap<string, Written>;

/** A key means the column of just that name, or else what it would mean in SQL. */
export function columnName(key: string, names: readonly string[]): string {
  return names.includes(key) ? key : foldIdentifier(key);
}

/** With `owner`, a key that is none of the names is an error. */
export function nameRows(rows: readonly Row[], names: readonly string[], owner?: string): NamedRow[] {
  return rows.map((row) => {
    const named = new Map<string, Written>();
    for (const [key, entry] of row) {
      const name = columnName(key, names);
      if (owner && !names.includes(name))
        fail(entry, `${owner} has no column ${key}`, suggest(name, names) ?? `It has ${listSome(names, 20)}.`);
      if (named.has(name)) fail(entry, `this row has column ${name} twice`);
      named.set(name, entry.value);
    }
    return named;
  });
}

/** The result of a dataset's query, as if its rows had been written out. */
export function rowsOfResult({ fields, rows }: TextResult, { file, line }: Place): Row[] {
  const entry = (text: string | null): Entry => ({
    file,
    line,
    value: text === null ? { file, line, form: 'null' } : { file, line, form: 'field', text },
  });
  return rows.map((row) => new Map(fields.map(({ name }, i) => [name, entry(row[i] ?? null)])));
}

export function encodeRows(rows: readonly NamedRow[], columns: readonly Column[]): Cells[] {
  const encoders = columns.map((column) => ({ name: column.name, encode: encoderFor(column) }));
  return rows.map((row) => encoders.map(({ name, encode }) => encode(row.get(name))));
}

/** A cast of each value, placed where the value was written, to find the one that PostgreSQL refuses. */
export function probesOf(rows: readonly NamedRow[], columns: readonly Column[]): Statement[] {
  return columns.flatMap((column) => {
    const encode = encoderFor(column);
    const byText = new Map(rows.toReversed().map((row) => [encode(row.get(column.name)), row.get(column.name)]));
    return Array.from(byText, ([text, origin]) => ({
      sql: sql`SELECT CAST(${literalOrNull(text)} AS ${verbatim(column.type)})`,
      origin,
    }));
  });
}

export interface Input extends Place {
  readonly name: string;
  readonly table: Sql;
  readonly rows: readonly Row[];
  /** In order of precedence: by the test, by PostgreSQL, and by the input's own query. */
  readonly declared: readonly Column[];
  readonly known?: KnownTable;
  readonly yielded: readonly Column[];
  readonly key?: string;
}

export interface Fixture extends Statement {
  readonly probes: () => Statement[];
}

export function fixtureOf({ name, table, declared, known, yielded, file, line, ...input }: Input): Fixture {
  const types = new Map((known?.columns ?? []).map((column) => [column.name, column]));
  for (const { name: key, type } of declared) {
    const column = columnName(key, [...types.keys()]);
    types.set(column, { name: column, type });
  }
  if (!known?.isComplete)
    for (const column of yielded) if (!types.get(column.name)?.type) types.set(column.name, column);
  const rows = nameRows(input.rows, [...types.keys()], known?.isComplete ? name : undefined);
  for (const row of rows) for (const key of row.keys()) if (!types.has(key)) types.set(key, { name: key });
  const columns = Array.from(types.values(), (column) => ({
    ...column,
    type: column.type ?? guessType(rows.flatMap((row) => row.get(column.name) ?? [])),
  }));

  const values = encodeRows(rows, columns).map((cells) => sql`(${join(cells.map(literalOrNull))})`);
  const source = columns.length > 0 ? sql`VALUES ${join(values)}` : sql`SELECT FROM generate_series(1, ${rows.length})`;
  const insert = rows.length > 0 ? sql`; INSERT INTO ${table} ${source}` : sql``;
  return {
    sql: sql`CREATE TABLE ${table} (${columnDefinitions(columns)}${verbatim(input.key ? `, ${input.key}` : '')})${insert}`,
    origin: { file, line },
    probes: () => probesOf(rows, columns),
  };
}
