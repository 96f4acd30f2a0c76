import { fail } from '../errors.ts';
import type { Column, Definition } from '../model/definition.ts';
import { hashOf } from '../model/hash.ts';
import type { SeedKind } from '../model/kind.ts';
import type { Shape } from '../model/model.ts';
import { readSeed, type Seed } from '../project/seed.ts';
import { sql, type Sql } from '../sql/text.ts';
import { isTransient, SqlError } from './errors.ts';
import type { Transaction } from './transaction.ts';

/**
 * What a seed yields. A file that a stored version was made from is not read again, so an edit of the header costs
 * nothing, and a deployed definition never takes its rows from the checkout.
 */
export async function seedShape(
  tx: Transaction,
  root: string,
  definition: Definition,
  kind: SeedKind,
  declared?: { readonly table: Sql; readonly columns: readonly Column[] },
): Promise<Shape> {
  const seedSource = hashOf(kind.digest, kind.csv, declared?.columns);
  const stored = await findStored(tx, seedSource);
  if (stored) return stored;
  const seed = readSeed(root, definition, kind, declared?.columns);
  if (declared) await tryLoading(tx, declared.table, seed, kind.path);
  return { columns: seed.columns, seedSource, seedRows: seed.id, seedValues: seed.values };
}

/** Nothing may have been applied yet, and a role that only renders or tests need not see our schema. */
async function findStored(tx: Transaction, seedSource: string): Promise<Shape | undefined> {
  const readable = await tx.rows(
    `SELECT FROM pg_class WHERE relname = 'versions' AND relnamespace = to_regnamespace('tidemark')
       AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')`,
  );
  if (readable.length === 0) return undefined;
  const [found] = await tx.rows<{ body: Shape }>(
    `SELECT body FROM tidemark.versions WHERE body ->> 'seedSource' = $1 LIMIT 1`,
    [seedSource],
  );
  if (!found) return undefined;
  const { columns, seedRows, seedValues } = found.body;
  return { columns, seedSource, seedRows, seedValues };
}

/** So that a value that does not fit its declared type is found before any work. */
async function tryLoading(tx: Transaction, table: Sql, { chunks }: Seed, file: string): Promise<void> {
  for (const { data, lines } of chunks) {
    try {
      await tx.copy(sql`COPY ${table} FROM STDIN`, data);
    } catch (error) {
      if (!(error instanceof SqlError) || isTransient(error)) throw error;
      const [, row, column] = /line (\d+)(?:, column ([^:]+))?/.exec(error.reported.where ?? '') ?? [];
      fail(
        { file, line: lines[Number(row) - 1] ?? 1 },
        `${column ? `column ${column}: ` : ''}${error.reported.message}`,
        'Correct the value or the declared type. Numbers are written like 1234.5; list markers of missing values under na_values in csv_settings.',
      );
    }
  }
}
