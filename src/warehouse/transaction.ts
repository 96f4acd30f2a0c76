import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import pg, { type PoolClient, type QueryArrayResult, type QueryResult } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { messageOf, required, type Place } from '../errors.ts';
import { join, sql, type Sql } from '../sql/text.ts';
import { placeOfCodePoint } from '../sql/tokens.ts';
import { ConnectionError, SqlError } from './errors.ts';

/** SQL whose first line stands for a line of the user's file. */
export interface Statement {
  readonly sql: Sql;
  readonly origin?: Place;
}

/** Values as PostgreSQL prints them. */
export type TextResult = QueryArrayResult<(string | null)[]>;

const AS_TEXT = { getTypeParser: () => (value: string) => value } as pg.CustomTypesConfig;

export class Transaction {
  #deferred: readonly Sql[] = [];

  constructor(
    private readonly client: PoolClient,
    readonly settings: readonly Sql[],
  ) {}

  /** Follows the user's statements, so that what they set reaches neither ours nor the connection's next user. */
  get sessionReset(): Sql[] {
    return [sql`DISCARD TEMP`, sql`RESET ALL`, sql`RESET ROLE`, ...this.settings];
  }

  /** Saves a round trip: these go with whatever is sent next, if only the commit. */
  defer(...statements: readonly Sql[]): void {
    this.#deferred = [...this.#deferred, ...statements];
  }

  /** For our own tables and the catalog, whose values the driver may parse. */
  async rows<Row>(text: string, values: readonly unknown[] = []): Promise<Row[]> {
    await this.run();
    try {
      return (await this.client.query(text, [...values])).rows as Row[];
    } catch (error) {
      throw translate(error);
    }
  }

  async row<Row>(text: string, values: readonly unknown[] = []): Promise<Row> {
    return required((await this.rows<Row>(text, values))[0], 'row');
  }

  /** Sends statements in one round trip, and gives one result for each. */
  async run(...parts: readonly (Statement | Sql)[]): Promise<TextResult[]> {
    const deferred = this.#deferred;
    if (deferred.length + parts.length === 0) return [];
    const statements = [...deferred, ...parts].map((part) => (typeof part === 'string' ? { sql: part } : part));
    try {
      const text = join(
        statements.map((statement) => statement.sql),
        ';\n',
      );
      const result: QueryResult | QueryResult[] = await this.client.query({ text, rowMode: 'array', types: AS_TEXT });
      this.#deferred = [];
      return [result].flat().slice(deferred.length);
    } catch (error) {
      throw translate(error, statements);
    }
  }

  async copy(statement: Sql, data: string): Promise<void> {
    await this.run();
    try {
      await pipeline(Readable.from([Buffer.from(data)]), this.client.query(copyFrom(statement)));
    } catch (error) {
      throw translate(error);
    }
  }
}

function translate(error: unknown, statements: readonly Statement[] = []): Error {
  if (error instanceof pg.DatabaseError) return new SqlError(error, placeOf(error, statements));
  return new ConnectionError(`The connection to PostgreSQL was lost (${messageOf(error)}).`);
}

function placeOf({ position }: pg.DatabaseError, statements: readonly Statement[]): Place | undefined {
  if (position === undefined) return statements.find(({ origin }) => origin)?.origin;
  let codePoint = Number(position) - 1;
  for (const { sql: text, origin } of statements) {
    const length = Array.from(text).length + ';\n'.length;
    if (codePoint < length) return origin && placeOfCodePoint({ ...origin, text }, codePoint);
    codePoint -= length;
  }
  return undefined;
}
