import { TidemarkError } from '../errors.ts';
import { loadProject } from '../project/load.ts';
import { modelsIn } from '../sql/template.ts';
import { sql, verbatim } from '../sql/text.ts';
import { physical, querySql, sessionSettings } from '../warehouse/relations.ts';
import { readServed } from './deployed.ts';
import type { TimeOptions } from './outlook.ts';
import { timesFor } from './render.ts';
import { pick } from './selection.ts';
import type { Session } from './session.ts';

export interface QueryResult {
  readonly columns: readonly string[];
  /** As PostgreSQL prints them, so that no value is rounded on the way. */
  readonly rows: readonly (readonly (string | null)[])[];
}

export async function runQuery(session: Session, text: string): Promise<QueryResult> {
  const results = await (await session.database()).transaction((tx) => tx.run(verbatim(text)));
  const last = results.at(-1);
  return { columns: last?.fields.map(({ name }) => name) ?? [], rows: last?.rows ?? [] };
}

export interface EvaluateOptions extends TimeOptions {
  /** Whose tables stand for the models that it reads. Default: prod. */
  readonly environment?: string;
  /** The most rows to give. Default: 1000. */
  readonly limit?: number;
}

/** The transaction is read-only, so the statements around the query are left out. */
export async function evaluateModel(session: Session, model: string, options: EvaluateOptions): Promise<QueryResult> {
  const { limit = 1000 } = options;
  if (!Number.isSafeInteger(limit) || limit < 0) throw new TidemarkError('limit must be a whole number.');
  const { definitions, embedded = [] } = await loadProject(session.location);
  const definition = pick([...definitions.values(), ...embedded], model, 'this project');
  const { name, query } = definition;
  if (!query) throw new TidemarkError(`${name} has no query.`);
  const environment = session.environment(options.environment);
  return session.read(async (tx, state) => {
    const parents = modelsIn(query).length > 0 ? (await readServed(session, tx, state, environment)).graph.models : [];
    const rows = querySql(definition, {
      times: timesFor(definition, options, state.now),
      relation: (hole) => physical(pick(parents, hole.model, environment).version.relation),
    });
    const select = { sql: sql`SELECT * FROM (${rows}\n) AS query LIMIT ${limit}`, origin: query };
    const result = (await tx.run(...sessionSettings(definition), select)).at(-1);
    return { columns: result?.fields.map((field) => field.name) ?? [], rows: result?.rows ?? [] };
  });
}
