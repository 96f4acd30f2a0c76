import { identifier, sql } from '../sql/text.ts';
import { forgetVanishedSchemas, readDevSchemas, type DevSchema } from '../state/dev-schemas.ts';
import { readDeploymentId, readEnvironments } from '../state/environments.ts';
import { lockTopic } from '../state/schema.ts';
import type { Database } from '../warehouse/database.ts';
import { readSchemaContents } from '../warehouse/dependents.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { listSome } from '../words.ts';
import { keptAfter } from './refusals.ts';
import type { Findings, Kept, Removed } from './report.ts';

interface SchemaSurvey {
  readonly empty: readonly DevSchema[];
  readonly kept: readonly Kept[];
}

/** The schemas that we made for environments that are gone. `leaving` names views that count as dropped already. */
export async function surveySchemas(
  tx: Transaction,
  living: readonly string[],
  leaving: ReadonlySet<string> = new Set(),
): Promise<SchemaSurvey> {
  const schemas = (await readDevSchemas(tx)).filter(({ environment }) => !living.includes(environment));
  const contents = await readSchemaContents(
    tx,
    schemas.map(({ name }) => name),
  );
  const [empty, kept] = [[] as DevSchema[], [] as Kept[]];
  for (const schema of schemas) {
    const { name } = schema;
    const left = (contents.get(name) ?? []).filter(({ relation }) => !leaving.has(relation ?? ''));
    if (left.length === 0) empty.push(schema);
    else
      kept.push({
        type: 'schema',
        name,
        cause: 'dependents',
        reason: `it holds ${listSome(left.map(({ description }) => description))}`,
      });
  }
  return { empty, kept };
}

export async function dropSchemas(database: Database, only?: string): Promise<Findings> {
  const survey = await database.read(async (tx) => {
    const living = (await readEnvironments(tx)).map(({ name }) => name);
    const others = (await readDevSchemas(tx))
      .map(({ environment }) => environment)
      .filter((name) => (only ?? name) !== name);
    return surveySchemas(tx, [...living, ...others]);
  });
  const [removed, kept] = [[] as Removed[], [...survey.kept]];
  for (const { name, environment } of survey.empty) {
    try {
      const isDropped = await database.transaction(async (tx) => {
        await tx.run(sql`SET LOCAL lock_timeout = '100ms'`);
        // A promotion that makes the environment again counts on the schema that it has seen.
        await lockTopic(tx, `environment ${environment}`);
        if ((await readDeploymentId(tx, environment)) !== null) return false;
        await tx.run(sql`DROP SCHEMA IF EXISTS ${identifier(name)}`);
        return true;
      });
      if (isDropped) removed.push({ type: 'schema', name });
    } catch (error) {
      kept.push(keptAfter(error, { type: 'schema', name }));
    }
  }
  await database.transaction(forgetVanishedSchemas);
  return { removed, kept };
}
