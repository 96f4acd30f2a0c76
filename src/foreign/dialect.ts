import type { Sql } from '../sql/text.ts';

/** What a type means, whichever engine has it. `other` is known only by its text. */
export type Family =
  'number' | 'real' | 'double' | 'boolean' | 'date' | 'timestamp' | 'time' | 'binary' | 'json' | 'text' | 'other';

/** SQL for a value, with its type. */
export interface Typed {
  readonly sql: Sql;
  readonly family: Family;
  /** As the engine spells it, without domains, length or precision. */
  readonly base: string;
}

export interface TableColumn extends Typed {
  readonly name: string;
  /** As declared. */
  readonly type: string;
}

export interface Dialect {
  readonly name: 'postgres' | 'mysql';
  identifier(...path: readonly string[]): Sql;
  literal(value: string): Sql;
  /** Text that is the same on every engine for equal values, and NULL for NULL. `as` comes from `commonFamily`. */
  canonical(value: Typed, as?: Family): Sql;
  /** A float as the exact decimal that it prints as. */
  decimal(value: Sql): Sql;
  /** The hexadecimal MD5 of a text's UTF-8. */
  md5(text: Sql): Sql;
  /** The first 60 bits of a hexadecimal text, as an integer. */
  leadingBits(hexadecimal: Sql): Sql;
  /** The least or greatest of a text, by its bytes. */
  extreme(aggregate: Sql, text: Sql): Sql;
  /** Statements after which quotes, backslashes and `||` mean what they do in standard SQL. */
  readonly standardSyntax: readonly Sql[];
}

/** Values as the server prints them. */
export type Row = readonly (string | null)[];

/** One read-only snapshot of a database. */
export interface Reader {
  readonly dialect: Dialect;
  rows(query: Sql): Promise<Row[]>;
  /** Holds only a page of rows at a time. Nothing else may be asked of a MySQL reader until it ends. */
  stream(query: Sql): AsyncGenerator<Row>;
  /** Throws unless the text is one valid query. It reads no rows. */
  verify(query: Sql): Promise<void>;
  /** The type of each column of a query that has no LIMIT. It reads no rows. */
  describe(query: Sql): Promise<Omit<Typed, 'sql'>[]>;
  /** Undefined if there is no such table or view. */
  columns(path: readonly string[]): Promise<TableColumn[] | undefined>;
}

export const isFloat = (family: Family) => family === 'real' || family === 'double';

/** A moment, where other timestamps are clock times. `timestamp` is how only MySQL spells its type. */
export const isInstant = ({ base }: Typed) => base === 'timestamp with time zone' || base === 'timestamp';

const WIDENINGS: readonly (readonly Family[])[] = [
  ['boolean', 'number', 'double', 'real'],
  ['date', 'timestamp'],
];

/** The family in which two values can be compared, if there is one. Of two floats it is the less precise. */
export function commonFamily(a: Family, b: Family): Family | undefined {
  if (a === b) return a;
  const chain = WIDENINGS.find((families) => families.includes(a) && families.includes(b));
  if (chain) return chain.findLast((family) => family === a || family === b);
  return [a, b].some((family) => family === 'text' || family === 'other') ? 'text' : undefined;
}
