import { join, sql, type Sql } from '../sql/text.ts';
import type { Dialect, Family, Typed } from './dialect.ts';

/** A value to hash. Where the other side's type may differ, `as` is their `commonFamily`. */
export interface Hashed extends Typed {
  readonly as?: Family;
}

export const HASH_BITS = 60;

/** The text of these may hold a separator, or be longer than MySQL will concatenate. */
const FREE_FORM: readonly Family[] = ['text', 'json', 'binary', 'other'];

/** The hexadecimal MD5 of a row's values. It is the same on every engine, and under every collation. */
export function rowDigest(dialect: Dialect, values: readonly Hashed[]): Sql {
  const parts = values.map(({ as, ...value }) => {
    const text = dialect.canonical(value, as);
    return sql`coalesce(${FREE_FORM.includes(as ?? value.family) ? dialect.md5(text) : text}, 'null')`;
  });
  // PostgreSQL's functions take at most 100 arguments.
  const groups = Array.from(
    { length: Math.ceil(parts.length / 90) },
    (_, i) => sql`concat_ws('|', ${join(parts.slice(i * 90, (i + 1) * 90))})`,
  );
  return dialect.md5(sql`concat_ws('|', ${join([sql`'row'`, ...groups])})`);
}

/** The same as an integer of HASH_BITS bits. */
export function rowHash(dialect: Dialect, values: readonly Hashed[]): Sql {
  return dialect.leadingBits(rowDigest(dialect, values));
}

/**
 * An aggregate that does not depend on the rows' order, and is 0 for no rows. It is a sum, since under XOR a doubled
 * row would vanish, and it is over hashes, so errors do not cancel.
 */
export function checksum(dialect: Dialect, values: readonly Hashed[]): Sql {
  return sql`coalesce(sum(${rowHash(dialect, values)}), 0)`;
}
