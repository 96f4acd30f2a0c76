import { TidemarkError } from '../errors.ts';
import { sql } from '../sql/text.ts';
import { isTransient } from '../warehouse/errors.ts';
import type { Pair } from './pair.ts';

/** For a question that a table may be unable to answer, as when it lacks a column. Both snapshots outlive its failure. */
export async function ifPossible<T>({ sides }: Pair, ask: () => Promise<T>): Promise<T | undefined> {
  const readers = [...new Set(sides.map(({ reader }) => reader))].filter(({ dialect }) => dialect.name === 'postgres');
  for (const reader of readers) await reader.rows(sql`SAVEPOINT question`);
  try {
    return await ask();
  } catch (error) {
    if (!(error instanceof TidemarkError) || isTransient(error)) throw error;
    for (const reader of readers) await reader.rows(sql`ROLLBACK TO question`);
    return undefined;
  }
}
