import type { ViewChange } from '../plan/publication.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** A schema that we made for the views of an environment other than prod. */
export interface DevSchema {
  readonly name: string;
  readonly environment: string;
}

/** Of the schemas just created, notes those that are named after an environment. */
export async function recordDevSchemas(
  tx: Transaction,
  created: readonly string[],
  changes: readonly ViewChange[],
): Promise<void> {
  for (const name of created) {
    const base = changes.find(({ schema, after }) => after && schema === name)?.after?.definition.schema ?? name;
    if (base === name) continue;
    await tx.rows(
      `INSERT INTO tidemark.schemas SELECT nspname, oid, $2 FROM pg_namespace WHERE nspname = $1
       ON CONFLICT (name) DO UPDATE SET namespace = excluded.namespace, environment = excluded.environment`,
      [name, name.slice(`${base}__`.length)],
    );
  }
}

/** One that was dropped and made again by someone else has another oid, and is theirs. */
export function readDevSchemas(tx: Transaction): Promise<DevSchema[]> {
  return tx.rows(
    'SELECT name, environment FROM tidemark.schemas JOIN pg_namespace ON oid = namespace AND nspname = name ORDER BY name',
  );
}

export async function forgetVanishedSchemas(tx: Transaction): Promise<void> {
  await tx.rows('DELETE FROM tidemark.schemas WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE oid = namespace)');
}
