import { CodeFailed, Runner } from '../assets/runner.ts';
import { TidemarkError } from '../errors.ts';
import { readConnection } from '../foreign/connect.ts';
import { templatesOfTest, type Check } from '../model/check.ts';
import type { Definition } from '../model/definition.ts';
import { isPartitioned } from '../model/model.ts';
import { ledgerOf, type Situation } from '../plan/ledger.ts';
import { widen } from '../plan/staleness.ts';
import { loadProject } from '../project/load.ts';
import { explainCheck } from '../quality/explain.ts';
import { hasFailed, type CheckResult } from '../quality/result.ts';
import { runChecks, type CheckRequest } from '../quality/run-checks.ts';
import type { CheckScope } from '../quality/scope.ts';
import { modelsIn } from '../sql/template.ts';
import { sql } from '../sql/text.ts';
import { recordEvidence } from '../state/evidence.ts';
import { readLedgers } from '../state/ledgers.ts';
import { DAWN, FOREVER, intersect, merge } from '../time/span.ts';
import { windowIn } from '../time/window.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';
import { physical, setZone } from '../warehouse/relations.ts';
import { timeFilter } from '../warehouse/time-column.ts';
import { readServed } from './deployed.ts';
import { newId } from './ids.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { select } from './selection.ts';
import type { Session } from './session.ts';

export interface AuditOptions extends Omit<TimeOptions, 'ignoreCron'> {
  /** Selectors, which also pick standalone audits. Default: all. */
  readonly selectModels?: readonly string[];
}

export interface AuditReport {
  /** What its evidence is kept under. */
  readonly run: string;
  readonly environment: string;
  /** No blocking audit failed, and all could run. */
  readonly passed: boolean;
  readonly results: readonly CheckResult[];
  /** The models whose audits could not run. */
  readonly errors: readonly { readonly model: string; readonly message: string }[];
}

/** Runs the audits in the project's files on the rows that an environment has. It writes only their evidence. */
export async function auditEnvironment(
  session: Session,
  environment: string,
  { selectModels = [], ...times }: AuditOptions,
): Promise<AuditReport> {
  const definitions = [...(await loadProject(session.location)).definitions.values()];
  const chosen = selectModels.length > 0 ? select(session.config.root, selectModels, definitions) : undefined;
  const deployed = await session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    return { graph, ledgers: await readLedgers(tx, graph.nodes), outlook: outlookOf(environment, times, state.now) };
  });
  const occasion = { id: newId('audit'), outlook: deployed.outlook };
  const database = await session.database();
  const found: CheckResult[][] = [];
  const errors: AuditReport['errors'][number][] = [];
  // A source is checked once, however many models read it.
  const sourceChecks = new Set<string>();

  for (const definition of definitions.filter(({ name }) => chosen?.has(name) ?? true)) {
    const checks = definition.checks.filter(({ digest }) => !sourceChecks.has(digest));
    if (checks.length === 0) continue;
    const runner = new Runner({ root: session.config.root, dotenv: session.location.dotenv }, environment);
    try {
      const request = requestFor(definition, checks, deployed);
      const verdicts = await database.read(async (tx) => {
        await tx.run(setZone(definition.schedule.zone));
        return runChecks(tx, {
          ...request,
          scope: { ...request.scope, runner, connections: (name, work) => readConnection(session.config, name, work) },
        });
      });
      found.push(verdicts.map(({ result }) => result));
      for (const { source, digest } of checks) if (source !== undefined) sourceChecks.add(digest);
    } catch (error) {
      if (
        !(error instanceof SqlError || error instanceof NotDeployed || error instanceof CodeFailed) ||
        isTransient(error)
      )
        throw error;
      errors.push({ model: definition.name, message: error.message });
    } finally {
      await runner.close();
    }
  }
  const results = found.flat();
  await database.transaction((tx) => tx.run(...recordEvidence(occasion, results)));
  return { run: occasion.id, environment, passed: errors.length === 0 && !results.some(hasFailed), results, errors };
}

class NotDeployed extends TidemarkError {}

function requestFor(
  { name, table, schedule: { zone }, isAudit }: Definition,
  checks: readonly Check[],
  { graph, ledgers, outlook }: Situation,
): CheckRequest {
  const read = checks.flatMap(({ test, source }) =>
    templatesOfTest(test)
      .flatMap(modelsIn)
      .filter((other) => other !== source),
  );
  const absent = [...(isAudit ? [] : [name]), ...read].find((other) => !graph.find(other));
  if (absent) throw new NotDeployed(`${outlook.environment} has no ${absent} yet; \`tidemark plan\` builds it.`);

  const model = isAudit ? undefined : graph.get(name);
  const execution = outlook.executionTime;
  const { start = DAWN, end = FOREVER } = windowIn(outlook, zone);
  const timed = model && isPartitioned(model) ? model : undefined;
  const spans =
    timed &&
    intersect(
      merge(graph.eras(timed).flatMap(({ table }) => ledgerOf(ledgers, table).entries)),
      widen([{ start, end }], timed.definition.schedule),
    );
  const [first, last] = [spans?.[0], spans?.at(-1)];
  const span = first && last && { start: first.start, end: last.end };
  const hasWindow = start !== DAWN || end !== FOREVER;
  if (timed && hasWindow && !span) throw new NotDeployed('it has no intervals between these dates.');

  const scope: CheckScope = {
    model,
    graph,
    table: model ? physical(model.version.relation) : sql`(SELECT)`,
    alias: table,
    filter: timed && span && hasWindow ? timeFilter(timed, span) : undefined,
    spans,
    asOf: Math.min(end, execution),
    bindings: {
      times: { ...(span ?? { start: graph.find(name)?.version.start ?? 0, end: execution }), execution, zone },
      relation: (hole) => physical(graph.get(hole.model).version.relation),
    },
  };
  return { model: name, checks, scope, span, explain: (check) => explainCheck(check, scope, graph, []) };
}
