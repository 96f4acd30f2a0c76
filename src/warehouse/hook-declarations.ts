import type { Hooks } from '../model/environment.ts';
import { modelsIn } from '../sql/template.ts';
import { sql } from '../sql/text.ts';
import { SAMPLE_TIMES } from '../sql/time-macros.ts';
import type { Database, Transactions } from './database.ts';
import { declarationIn } from './declarations.ts';
import { isTransient } from './errors.ts';
import type { Transaction } from './transaction.ts';

/**
 * The warehouse as it will be once `before_all` has made its functions, types and tables, so that models compile
 * against them and change with them. Every transaction is rolled back.
 */
export function afterDeclarations(database: Database, hooks: Hooks | undefined): Transactions {
  const declarations = (hooks?.before_all ?? [])
    .filter((statement) => modelsIn(statement).length === 0)
    .flatMap((statement) => declarationIn(statement, { name: '' }, { times: SAMPLE_TIMES }));
  if (declarations.length === 0) return database;

  async function declare(tx: Transaction): Promise<void> {
    await tx.run(sql`SET LOCAL lock_timeout = '3s'`);
    for (const declaration of declarations) {
      try {
        await tx.run(sql`SAVEPOINT declaring`, declaration, sql`RELEASE declaring`);
      } catch (error) {
        // It may rest on a statement that is not run here. If it is wrong, the job fails before any other work.
        if (isTransient(error)) throw error;
        await tx.run(sql`ROLLBACK TO declaring`);
      }
    }
    await tx.run(...tx.sessionReset);
  }
  const trial = <T>(work: (tx: Transaction) => Promise<T>) =>
    database.transaction((tx) => declare(tx).then(() => work(tx)), { isTrial: true });
  return { read: trial, transaction: trial };
}
