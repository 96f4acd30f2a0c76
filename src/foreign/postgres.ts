import { identifier, literal, sql, type Sql } from '../sql/text.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Dialect, Family, Reader, Typed } from './dialect.ts';

const FAMILIES: Readonly<Record<string, Family>> = {
  smallint: 'number',
  integer: 'number',
  bigint: 'number',
  numeric: 'number',
  real: 'real',
  'double precision': 'double',
  boolean: 'boolean',
  date: 'date',
  'timestamp without time zone': 'timestamp',
  'timestamp with time zone': 'timestamp',
  'time without time zone': 'time',
  bytea: 'binary',
  json: 'json',
  jsonb: 'json',
  text: 'text',
  character: 'text',
  'character varying': 'text',
};

function canonical({ sql: value, family, base }: Typed, as = family): Sql {
  switch (family) {
    case 'number':
      return base === 'numeric' ? sql`trim_scale(${value})::text` : sql`${value}::text`;
    case 'real':
    case 'double':
      // Within these bounds, all of a double's digits fit MySQL's widest decimal.
      return sql`CASE WHEN ${value} = 0 OR abs(${value}) BETWEEN 1e-13 AND 1e34 THEN ${value}::float8::text::numeric::text
        ELSE replace(${value}::float8::text, '+', '') END`;
    case 'boolean':
      return as === 'text' ? sql`${value}::text` : sql`${value}::int::text`;
    case 'date':
    case 'timestamp':
      return family === 'date' && as !== 'timestamp' ? sql`${value}::text` : sql`${value}::timestamp::text`;
    case 'binary':
      return sql`encode(${value}, 'hex')`;
    default:
      return sql`(${value}::text COLLATE "C")`;
  }
}

/** It relies on the settings of our transactions: UTC, ISO dates and floats in full. */
export const POSTGRES: Dialect = {
  name: 'postgres',
  identifier,
  literal,
  canonical,
  decimal: (value) => sql`${value}::text::numeric`,
  md5: (text) => sql`md5(convert_to(${text}, 'UTF8'))`,
  leadingBits: (hexadecimal) => sql`('x' || ${hexadecimal})::bit(60)::bigint`,
  extreme: (aggregate, text) => sql`${aggregate}(${text} COLLATE "C")`,
  standardSyntax: [],
};

const COLUMNS = `
  WITH RECURSIVE typed AS (
    SELECT attnum, attname, format_type(atttypid, atttypmod) AS type, atttypid AS base
    FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, attname, type, typbasetype FROM typed JOIN pg_type ON oid = base AND typtype = 'd'
  )
  SELECT attname AS name, type, format_type(base, NULL) AS base
  FROM typed JOIN pg_type ON oid = base AND typtype <> 'd' ORDER BY attnum`;

const PAGE_ROWS = 5000;

/** Reads through a transaction, of the warehouse or of another PostgreSQL. */
export function postgresReader(tx: Transaction): Reader {
  const rows = async (query: Sql) => (await tx.run(query))[0]?.rows ?? [];
  return {
    dialect: POSTGRES,
    rows,
    async *stream(query) {
      const cursor = identifier(crypto.randomUUID());
      await tx.run(sql`SET LOCAL cursor_tuple_fraction = 1`, sql`DECLARE ${cursor} NO SCROLL CURSOR FOR ${query}`);
      for (let page; (page = await rows(sql`FETCH ${PAGE_ROWS} FROM ${cursor}`)).length > 0;) yield* page;
      await tx.run(sql`CLOSE ${cursor}`);
    },
    async verify(query) {
      // With a parameter, PostgreSQL takes no second statement.
      await tx.rows(`SELECT FROM (${query}) AS verified LIMIT $1`, [0]);
    },
    async describe(query) {
      const [result] = await tx.run(sql`${query} LIMIT 0`);
      const types = await tx.rows<{ base: string }>(
        'SELECT format_type(id, NULL) AS base FROM unnest($1::oid[]) WITH ORDINALITY AS types (id, at) ORDER BY at',
        [result?.fields.map(({ dataTypeID }) => dataTypeID)],
      );
      return types.map(({ base }) => ({ base, family: FAMILIES[base] ?? 'other' }));
    },
    async columns(path) {
      const found = await tx.rows<{ name: string; type: string; base: string }>(COLUMNS, [identifier(...path)]);
      if (found.length === 0) return undefined;
      return found.map((column) => ({
        ...column,
        sql: identifier(column.name),
        family: FAMILIES[column.base] ?? 'other',
      }));
    },
  };
}
