import type { Dialect, Family, Reader, TableColumn } from '../foreign/dialect.ts';
import { join, sql, type Sql } from '../sql/text.ts';
import { readSides, type ColumnFigures, type ColumnStats, type Sides } from './result.ts';
import type { ColumnPair } from './schema.ts';

/** Their order is the same on every engine. The rest go by the bytes of their text. */
const ORDERED: readonly Family[] = ['number', 'real', 'double', 'date', 'timestamp', 'time'];

/** A query has at most 1,664 columns. */
const COLUMNS_PER_SCAN = 300;

interface Measured {
  readonly reader: Reader;
  readonly from: Sql;
  readonly columns: readonly TableColumn[];
}

function aggregates(dialect: Dialect, column: TableColumn, as: Family | undefined): Sql[] {
  const text = dialect.canonical(column, as);
  const isOrdered = ORDERED.includes(column.family);
  const extreme = (aggregate: Sql) =>
    isOrdered
      ? dialect.canonical({ ...column, sql: sql`${aggregate}(${column.sql})` }, as)
      : dialect.extreme(aggregate, text);
  const distinct = isOrdered ? column.sql : dialect.name === 'postgres' ? text : dialect.md5(text);
  return [sql`count(${text})`, sql`count(DISTINCT ${distinct})`, extreme(sql`min`), extreme(sql`max`)];
}

async function measure({ reader, from, columns }: Measured, familyOf: (column: TableColumn) => Family | undefined) {
  const figures = new Map<TableColumn, ColumnFigures>();
  for (let first = 0; first < columns.length; first += COLUMNS_PER_SCAN) {
    const some = columns.slice(first, first + COLUMNS_PER_SCAN);
    const selected = some.flatMap((column) => aggregates(reader.dialect, column, familyOf(column)));
    const [[count, ...values] = []] = await reader.rows(sql`SELECT count(*), ${join(selected)} FROM ${from}`);
    some.forEach((column, i) => {
      const [present, distinct, min = null, max = null] = values.slice(4 * i, 4 * i + 4);
      const rows = Number(count);
      figures.set(column, { rows, nulls: rows - Number(present), distinct: Number(distinct), min, max });
    });
  }
  return figures;
}

export async function compareStats(tables: Sides<Measured>, pairs: readonly ColumnPair[]): Promise<ColumnStats[]> {
  const figures = await readSides(tables, (side) =>
    measure(tables[side], (column) => pairs.find((pair) => pair[side] === column)?.family),
  );
  const partners = new Map(pairs.map(({ source, target }) => [source, target]));
  const paired = new Set(partners.values());
  return [...tables.source.columns, ...tables.target.columns.filter((column) => !paired.has(column))].map((column) => {
    const source = figures.source.get(column) ?? null;
    const target = figures.target.get(partners.get(column) ?? column) ?? null;
    const difference = source &&
      target && {
        rows: target.rows - source.rows,
        nulls: target.nulls - source.nulls,
        distinct: target.distinct - source.distinct,
        min: target.min !== source.min,
        max: target.max !== source.max,
      };
    return { name: column.name, source, target, difference };
  });
}
