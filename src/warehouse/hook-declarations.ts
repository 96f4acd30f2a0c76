import type { Hooks } from '../model/environment.ts';
import { modelsIn, type Template } from '../sql/template.ts';
import { sql } from '../sql/text.ts';
import { SAMPLE_TIMES } from '../sql/time-macros.ts';
import type { Database, Transactions } from './database.ts';
import { declarationIn } from './declarations.ts';
import { isTransient } from './errors.ts';
import type { Statement, Transaction } from './transaction.ts';

function declarationsIn(statements: readonly Template[]): Statement[] {
  return statements
    .filter((statement) => modelsIn(statement).length === 0)
    .flatMap((statement) => declarationIn(statement, { name: '' }, { times: SAMPLE_TIMES }));
}

/** Makes the functions, types and tables of these statements, in a transaction that will be rolled back. */
export async function declare(tx: Transaction, statements: readonly Template[]): Promise<void> {
  tx.defer(sql`SET LOCAL lock_timeout = '3s'`);
  for (const declaration of declarationsIn(statements)) {
    try {
      await tx.run(sql`SAVEPOINT declaring`, declaration, sql`RELEASE declaring`);
    } catch (error) {
      // It may rest on a statement that is not run here. If it is wrong, the job fails before any other work.
      if (isTransient(error)) throw error;
      await tx.run(sql`ROLLBACK TO declaring`);
    }
  }
}

/**
 * The warehouse as it will be once `before_all` has made its functions, types and tables, so that models compile
 * against them and change with them. Every transaction is rolled back.
 */
export function afterDeclarations(database: Database, hooks: Hooks | undefined): Transactions {
  const statements = hooks?.before_all ?? [];
  if (declarationsIn(statements).length === 0) return database;
  const trial = <T>(work: (tx: Transaction) => Promise<T>) =>
    database.transaction(
      async (tx) => {
        await declare(tx, statements);
        await tx.run(...tx.sessionReset);
        return work(tx);
      },
      { isTrial: true },
    );
  return { read: trial, transaction: trial };
}
