import { sql, verbatim, type Sql } from '../sql/text.ts';
import type { Dialect, Family, Typed } from './dialect.ts';

const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/^((tiny|small|medium|big)?int|decimal|year|bit)$/, 'number'],
  [/^float$/, 'real'],
  [/^double$/, 'double'],
  [/^date$/, 'date'],
  [/^(datetime|timestamp)$/, 'timestamp'],
  [/^time$/, 'time'],
  [/binary$|blob$|^geom|point$|linestring$|polygon$/, 'binary'],
  [/^json$/, 'json'],
  [/char$|text$/, 'text'],
];

export function mysqlFamily(base: string): Family {
  return FAMILIES.find(([pattern]) => pattern.test(base))?.[1] ?? 'other';
}

/** By the protocol's numbers for types. The rest are strings of text or of bytes. */
const RESULT_TYPES: Readonly<Record<number, string>> = {
  0: 'decimal',
  1: 'tinyint',
  2: 'smallint',
  3: 'int',
  4: 'float',
  5: 'double',
  7: 'timestamp',
  8: 'bigint',
  9: 'mediumint',
  10: 'date',
  11: 'time',
  12: 'datetime',
  13: 'year',
  16: 'bit',
  245: 'json',
  246: 'decimal',
};
const BINARY_CHARACTER_SET = 63;

export function resultType({ columnType = -1, characterSet }: { columnType?: number; characterSet?: number }) {
  const base = RESULT_TYPES[columnType] ?? (characterSet === BINARY_CHARACTER_SET ? 'blob' : 'text');
  return { base, family: mysqlFamily(base) };
}

/** In the connection's character set, which is UTF-8, whatever the column's. */
const asText = (value: Sql) => sql`CAST(${value} AS CHAR)`;

/** For text that has a decimal point. */
const trimFraction = (text: Sql) => sql`TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM ${text}))`;

function canonical({ sql: value, family }: Typed, as = family): Sql {
  switch (family) {
    case 'number': {
      // The sum drops ZEROFILL's padding, and makes a number of a BIT.
      const text = asText(sql`${value} + 0`);
      return sql`IF(LOCATE('.', ${text}), ${trimFraction(text)}, ${text})`;
    }
    case 'real':
    case 'double': {
      const double = sql`(${value} + 0e0)`;
      const plain = trimFraction(asText(sql`CAST(${double} AS DECIMAL(65, 30))`));
      return sql`IF(${value} = 0 OR ABS(${value}) BETWEEN 1e-13 AND 1e34, ${plain}, ${asText(double)})`;
    }
    case 'date':
    case 'timestamp':
      if (family === 'date' && as !== 'timestamp') return asText(value);
      return trimFraction(sql`DATE_FORMAT(${value}, '%Y-%m-%d %H:%i:%s.%f')`);
    case 'time':
      return trimFraction(sql`TIME_FORMAT(${value}, '%H:%i:%s.%f')`);
    case 'binary':
      return sql`LOWER(HEX(${value}))`;
    default:
      return asText(value);
  }
}

/** MySQL and MariaDB, in any sql_mode. It relies on a session in UTC and utf8mb4. */
export const MYSQL: Dialect = {
  name: 'mysql',
  identifier: (...path) => verbatim(path.map((name) => `\`${name.replaceAll('`', '``')}\``).join('.')),
  // Whether a backslash escapes depends on the server's mode.
  literal: (value) =>
    verbatim(/['\\\0]/.test(value) ? `_utf8mb4 X'${Buffer.from(value).toString('hex')}'` : `'${value}'`),
  canonical,
  decimal: (value) => sql`CAST(${asText(value)} AS DECIMAL(65, 30))`,
  md5: (text) => sql`MD5(${text})`,
  leadingBits: (hexadecimal) => sql`CAST(CONV(LEFT(${hexadecimal}, 15), 16, 10) AS UNSIGNED)`,
  extreme: (aggregate, text) => asText(sql`${aggregate}(CAST(${text} AS BINARY))`),
  standardSyntax: [sql`SET SESSION sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT'`],
};
