import type { FieldDef } from 'pg';
import { fail, required } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { sql, verbatim } from '../sql/text.ts';
import type { Fragment } from '../sql/tokens.ts';
import type { Database } from '../warehouse/database.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';
import type { Transaction } from '../warehouse/transaction.ts';

export interface ResultColumn extends Column {
  /** Without a length or scale, so that a cast to it cuts and rounds nothing. */
  readonly bareType: string;
  /** It can be sorted, and so has an equality of its own. */
  readonly isSortable: boolean;
}

/** What projects that tested on DuckDB write. */
const OTHER_NAMES: Readonly<Record<string, string>> = { double: 'float8', string: 'text', datetime: 'timestamp' };

/** Asks PostgreSQL about each type once. */
export class Types {
  readonly #described = new Map<string, Omit<ResultColumn, 'name'>>();
  readonly #spellings = new Map<string, Promise<string>>();

  constructor(private readonly database: Database) {}

  async describe(tx: Transaction, fields: readonly FieldDef[]): Promise<ResultColumn[]> {
    const columns: ResultColumn[] = [];
    for (const { name, dataTypeID, dataTypeModifier } of fields) {
      const key = `${dataTypeID}:${dataTypeModifier}`;
      const type =
        this.#described.get(key) ??
        (await tx.row<Omit<ResultColumn, 'name'>>(
          `SELECT format_type(t.oid, $2) AS type, format_type(t.oid, -1) AS "bareType",
                  e.typcategory IN ('N', 'T', 'D', 'S', 'B', 'E', 'R', 'I', 'V') OR e.typname IN ('json', 'jsonb') AS "isSortable"
           FROM pg_type t JOIN pg_type e ON e.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
           WHERE t.oid = $1`,
          [dataTypeID, dataTypeModifier],
        ));
      this.#described.set(key, type);
      columns.push({ name, ...type });
    }
    return columns;
  }

  /** A type as PostgreSQL spells it. It takes a connection, so call it outside any transaction. */
  async spell(written: Fragment): Promise<string> {
    const text = OTHER_NAMES[written.text.toLowerCase()] ?? written.text;
    const spelling = this.#spellings.get(text) ?? this.database.read((tx) => this.lookUp(tx, text));
    this.#spellings.set(text, spelling);
    try {
      return await spelling;
    } catch (error) {
      if (!(error instanceof SqlError) || isTransient(error)) throw error;
      return fail(written, `${written.text} is not a type: ${error.reported.message}`, 'Use a type of PostgreSQL.');
    }
  }

  private async lookUp(tx: Transaction, text: string): Promise<string> {
    // This refuses all but a type's name, which makes the text safe to send.
    await tx.rows('SELECT $1::regtype', [text]);
    const [result] = await tx.run(sql`SELECT CAST(NULL AS ${verbatim(text)}\n) WHERE false`);
    return required((await this.describe(tx, result?.fields ?? []))[0], text).type;
  }
}
