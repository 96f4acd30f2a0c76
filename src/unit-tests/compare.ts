import { required } from '../errors.ts';
import { join, literalOrNull, sql, verbatim, type Sql } from '../sql/text.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { findDifferences, type KeyedRow } from './differences.ts';
import type { Cells } from './fixtures.ts';
import type { ResultColumn } from './types.ts';

/** Compares rows as the columns' types do: 1.10 is 1.1 as a number, and not as text. */
export async function compareRows(
  tx: Transaction,
  columns: readonly ResultColumn[],
  { expected, actual }: Record<'expected' | 'actual', readonly Cells[]>,
  isOrdered: boolean,
): Promise<ReturnType<typeof findDifferences>> {
  const names = columns.map(({ name }) => name);
  const asText = (cells: Cells): KeyedRow => ({ cells, keys: cells });
  const textual = findDifferences(names, expected.map(asText), actual.map(asText), isOrdered);
  if (textual.rows.length === 0) return textual;

  const all = [...expected, ...actual];
  const results = await tx.run(...columns.map((column, i) => keysSql(column, all, i)));
  const keyed = all.map((cells, row): KeyedRow => {
    const keys = results.map(({ rows }, i) => (cells[i] === null ? null : required(rows[row]?.[0], 'key')));
    return { cells, keys };
  });
  return findDifferences(names, keyed.slice(0, expected.length), keyed.slice(expected.length), isOrdered);
}

function keysSql(column: ResultColumn, rows: readonly Cells[], position: number): Sql {
  const values = join(rows.map((cells) => literalOrNull(cells[position])));
  return sql`SELECT ${keyOf(column)} FROM unnest(CAST(ARRAY[${values}] AS text[])) WITH ORDINALITY AS cell (value, n) ORDER BY n`;
}

function keyOf({ bareType, isSortable }: ResultColumn): Sql {
  // An anonymous record cannot be read back from text.
  if (bareType.startsWith('record')) return sql`value`;
  const value = sql`CAST(value AS ${verbatim(bareType.replace(/^json\b/, 'jsonb'))})`;
  // The last digits of a sum of floats depend on the order of its terms.
  const decimals = bareType === 'real' ? 5 : bareType === 'double precision' ? 11 : 0;
  if (decimals > 0) {
    const rounded = sql`to_char(${value} + 0, '9.${verbatim('9'.repeat(decimals))}EEEE')`;
    return sql`CASE WHEN abs(${value}) < 'Infinity' THEN ${rounded} ELSE CAST(${value} AS text) END`;
  }
  return isSortable ? sql`dense_rank() OVER (ORDER BY ${value})` : sql`CAST(${value} AS text)`;
}
