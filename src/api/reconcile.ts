import { TidemarkError } from '../errors.ts';
import { readConnection, type OpenConnection } from '../foreign/connect.ts';
import { groupBy } from '../groups.ts';
import type { Definition } from '../model/definition.ts';
import { notifyBreaks } from '../notify/breaks.ts';
import { loadProject } from '../project/load.ts';
import { isNoteworthy, type CheckResult } from '../quality/result.ts';
import { investigate } from '../reconcile/investigate.ts';
import type { Break, ReconcileReport } from '../reconcile/report.ts';
import { compareTwice, inSnapshot } from '../reconcile/served.ts';
import type { Subject } from '../reconcile/subject.ts';
import { readBlocked, targetsOf } from '../reconcile/targets.ts';
import { recordEvidence } from '../state/evidence.ts';
import { readLedgers } from '../state/ledgers.ts';
import { describeSpan, toIso } from '../time/instant.ts';
import { readServed } from './deployed.ts';
import { newId } from './ids.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { pick } from './selection.ts';
import type { Session } from './session.ts';

export interface ReconcileOptions extends Omit<TimeOptions, 'ignoreCron'> {
  /** Default: prod. */
  readonly environment?: string;
  /** Investigate the breaks. */
  readonly explain?: boolean;
  /** How many breaks of each model to investigate, the latest first. Default: 10. */
  readonly limit?: number;
  /** Take checksums of all rows, whatever `sample` says. */
  readonly full?: boolean;
}

const reconciles = ({ checks }: Definition) => checks.some(({ test }) => test.type === 'reconcile');

function choose(definitions: readonly Definition[], model: string | undefined): Definition[] {
  const chosen = (model === undefined ? definitions : [pick(definitions, model, 'this project')]).filter(reconciles);
  if (chosen.length > 0) return chosen;
  throw new TidemarkError(
    `There is nothing to reconcile. Add reconcile(source := …) to the audits of ${model ?? 'a model'}.`,
  );
}

/** Runs the reconciliations in the project's files on the rows that an environment has. */
export async function reconcileEnvironment(
  session: Session,
  model: string | undefined,
  { environment: written, explain = false, limit = 10, full = false, ...times }: ReconcileOptions,
): Promise<ReconcileReport> {
  const environment = session.environment(written);
  const { definitions: loaded, config } = await loadProject(session.location);
  const definitions = choose([...loaded.values()], model);
  const situation = await session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    return { graph, ledgers: await readLedgers(tx, graph.nodes), outlook: outlookOf(environment, times, state.now) };
  });
  const { graph, outlook } = situation;
  const run = newId('reconcile');
  const database = await session.database();
  const connections: OpenConnection = (name, work) => readConnection(config, name, work);
  const parts: { results: CheckResult[]; isPublished: boolean }[] = [];
  const breaks: Break[] = [];
  const errors: ReconcileReport['errors'][number][] = [];

  for (const definition of definitions) {
    try {
      const blocked = await database.read((tx) => readBlocked(tx, definition.name, environment));
      const found: { subject: Subject; broken: CheckResult[]; at: number }[] = [];
      for (const { check, subject } of targetsOf(definition, situation, { blocked, connections, full })) {
        const results = await compareTwice(database, subject, check, { seconds: 0 });
        parts.push({ results, isPublished: !subject.rows });
        for (const broken of groupBy(results.filter(isNoteworthy), ({ span }) => span?.start).values())
          found.push({ subject, broken, at: breaks.push(breakOf(subject, check.label, broken)) - 1 });
      }
      for (const { subject, broken, at } of explain && limit > 0 ? found.slice(-limit) : []) {
        const inquiry = { subject, graph, environment, broken };
        const explanation = await inSnapshot(database, subject, (tx) => investigate(tx, inquiry));
        breaks[at] = { ...(breaks[at] as Break), explanation };
      }
    } catch (error) {
      if (!(error instanceof TidemarkError)) throw error;
      errors.push({ model: definition.name, message: error.message });
    }
  }
  await database.transaction(async (tx) => {
    const occasion = { id: run, outlook };
    await tx.run(...parts.flatMap(({ results, isPublished }) => recordEvidence(occasion, results, !isPublished)));
    await notifyBreaks(
      tx,
      { run, environment },
      breaks.map((found) => found.model),
    );
  });
  const results = parts.flatMap((part) => part.results);
  return { run, environment, passed: breaks.length + errors.length === 0, results, breaks, errors };
}

function breakOf({ model, rows }: Subject, audit: string, broken: readonly CheckResult[]): Break {
  const span = broken[0]?.span;
  return {
    model: model.name,
    audit,
    interval: span ? [toIso(span.start), toIso(span.end)] : null,
    period: span ? describeSpan(span, model.definition.schedule.zone) : 'the whole table',
    isPublished: !rows,
    measures: broken.map(({ measure, expected, actual, variance }) => {
      const direction = variance === null ? null : variance.startsWith('-') ? 'short' : 'over';
      return { measure, expected, actual, variance, direction };
    }),
  };
}
