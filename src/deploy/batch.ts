import { required } from '../errors.ts';
import type { Check } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import { checkId, checkIds, isPartitioned, isView, type Model } from '../model/model.ts';
import { intervalsIn, mayWrite } from '../plan/forecast.ts';
import { record, type Entry } from '../plan/ledger.ts';
import { isAssumed } from '../plan/scope.ts';
import { labelOf } from '../plan/steps.ts';
import { afterBatch, hasWork, ledgerOf, workFor, type Situation, type Work } from '../plan/work.ts';
import { ChecksFailed, runChecks, type CheckFailure } from '../quality/run-checks.ts';
import { sql, type Sql } from '../sql/text.ts';
import { beginBatch, saveEntries, touchLedgers } from '../state/ledgers.ts';
import { logBatch } from '../state/progress.ts';
import { merge, subtract, type Span } from '../time/span.ts';
import { countIntervals, firstBatch } from '../time/unit.ts';
import { affordableBatch } from '../warehouse/batch-size.ts';
import { NotYet } from '../warehouse/errors.ts';
import {
  bindingsOf,
  hasStatements,
  physical,
  RESET_SESSION,
  sessionSettings,
  userStatements,
} from '../warehouse/relations.ts';
import { REWRITTEN_SINCE_SNAPSHOT } from '../warehouse/snapshots.ts';
import { timeFilter } from '../warehouse/time-column.ts';
import type { Statement, Transaction } from '../warehouse/transaction.ts';
import { createIndexes } from '../warehouse/upkeep.ts';
import { WRITERS } from '../warehouse/writers/index.ts';
import type { Batch, Written } from '../warehouse/writers/writer.ts';
import type { SliceResult, Task } from './contract.ts';
import type { Job } from './store.ts';

export interface BatchResult {
  readonly next: SliceResult;
  readonly written?: Written;
}

interface Context {
  readonly tx: Transaction;
  readonly job: Job;
  readonly model: Model;
  readonly situation: Situation;
  readonly work: Work;
  /** The views, already in use, whose checks this batch must also pass. */
  readonly gates: readonly Model[];
  readonly now: number;
}

/** What a batch has done, and the statements that must commit with it. */
interface Outcome {
  readonly entries: readonly Entry[];
  readonly closing: readonly Sql[];
  readonly written?: Written;
}

/** Looking a key up costs about as much as scanning this many rows. */
const SLIVER_RATIO = 8;

/**
 * One REPEATABLE READ transaction: lock, read the ledger again, replace rows, check, record. Rows and ledger commit
 * together and only after the checks, so any attempt may die, repeat or race without a reader noticing.
 */
export async function runBatch(tx: Transaction, job: Job, graph: Graph, task: Task): Promise<BatchResult> {
  const model = graph.get(task.model);
  const views = task.writes ? graph.gates(model) : [];
  const { ledgers, now, jobState, deploymentId } = await beginBatch(
    tx,
    job.id,
    [model, ...views],
    graph.feeders(model),
  );
  const situation = { graph, ledgers, outlook: job.outlook };
  if (jobState !== 'open') return { next: { state: jobState === 'paused' ? 'paused' : 'done' } };
  const hasMovedOn = task.stage === 'run' && deploymentId !== task.deploymentId;
  if (hasMovedOn || (task.writes && !mayWrite(model, task.stage, situation))) return { next: { state: 'outdated' } };

  const work = workFor(model, task.due, task.writes, situation);
  if (!hasWork(work)) return { next: { state: 'done' } };
  const gates = views.filter((view) => ledgerOf(ledgers, view).entries.length > 0);
  const fill = isAssumed(model, job, situation) ? assumeNext : writeNext;
  const step = work.unfit.length > 0 ? discardUnfit : work.unchecked.length > 0 ? verify : fill;
  const { entries, closing, written } = await step({ tx, job, model, situation, work, gates, now });

  const { guardian } = ledgerOf(ledgers, model);
  const after = new Map(ledgers).set(model.version.relation, { guardian, entries });
  const left = workFor(model, task.due, task.writes, { ...situation, ledgers: after });
  // A crash may lose such a commit, but only whole, and the last batch's flush makes all before it durable.
  const hurry = hasWork(left) && guardian === null ? [sql`SET LOCAL synchronous_commit = off`] : [];
  await tx.run(saveEntries(model.version.relation, entries), ...closing, ...hurry);
  return { written, next: hasWork(left) ? { state: 'more', label: labelOf(model, left) } : { state: 'done' } };
}

async function writeNext(context: Context): Promise<Outcome> {
  const { tx, job, model, situation, work, gates, now } = context;
  const { definition } = model;
  const batchOf = (span: Span): Batch => ({ model, span, bindings: bindingsFor(model, span, job) });
  const span = await nextSpan(tx, model, required(work.gaps[0], 'gap'), batchOf);
  const batch = batchOf(span);
  const { entries } = ledgerOf(situation.ledgers, model);

  // A view's statements ran when it was made.
  const runsStatements = hasStatements(definition) && !isView(model);
  if (runsStatements)
    await runEach(tx, [...sessionSettings(definition), ...userStatements(definition.preStatements, batch.bindings)]);
  const written = await WRITERS[definition.kind.name](tx, batch);
  // An index is built faster over rows than kept up while they arrive.
  const [rewritten] = await tx.run(REWRITTEN_SINCE_SNAPSHOT, ...(entries.length === 0 ? createIndexes(model) : []));
  if (rewritten?.rowCount) throw new SourceRewritten();
  if (runsStatements) await runEach(tx, userStatements(definition.postStatements, batch.bindings));

  const { unit } = definition.schedule;
  const isSliver = isPartitioned(model) && countIntervals([span], unit) * SLIVER_RATIO <= countIntervals(entries, unit);
  const failures = await check(context, model, definition.checks, span, isSliver);
  for (const view of gates)
    failures.push(
      ...(await check(
        context,
        view,
        view.definition.checks.filter(({ blocking }) => blocking),
        span,
      )),
    );
  const logged = logBatch(job.id, model, {
    span,
    intervals: intervalsIn(model, [span]),
    rows: written.inserted,
    warnings: onlyWarnings(failures),
  });
  return {
    written,
    entries: afterBatch(model, span, work.taint, situation, now),
    closing: [...touchLedgers(gates), logged, ...(runsStatements ? RESET_SESSION : [])],
  };
}

function assumeNext({ job, model, situation, work, now }: Context): Promise<Outcome> {
  const span = required(work.gaps[0], 'gap');
  const entries = afterBatch(model, span, { ...work.taint, assumedIn: job.outlook.environment }, situation, now);
  return Promise.resolve({
    entries,
    closing: [logBatch(job.id, model, { intervals: intervalsIn(model, [span]), rows: 0, warnings: [] })],
  });
}

export class SourceRewritten extends NotYet {
  constructor() {
    super('A source was reloaded while a batch read it, so the batch starts again.');
  }
}

async function nextSpan(tx: Transaction, model: Model, gap: Span, batchOf: (span: Span) => Batch): Promise<Span> {
  const { kind, schedule } = model.definition;
  if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE') return gap;
  return kind.batchSize === undefined
    ? affordableBatch(tx, gap, batchOf)
    : firstBatch(gap, schedule.unit, kind.batchSize);
}

/** Puts rows that are already there through the checks that they have not had. */
async function verify(context: Context): Promise<Outcome> {
  const { job, model, situation, work } = context;
  const failures: CheckFailure[] = [];
  const isMissing = (item: Check) => work.unchecked.some(({ checks }) => !checks.includes(checkId(model, item)));
  for (const span of merge(work.unchecked))
    failures.push(...(await check(context, model, model.definition.checks.filter(isMissing), span)));

  const checked = work.unchecked.map((entry) => ({
    ...entry,
    checks: [...new Set([...entry.checks, ...checkIds(model)])].sort(),
  }));
  return {
    entries: record(ledgerOf(situation.ledgers, model).entries, checked),
    closing: [logBatch(job.id, model, { intervals: 1, rows: 0, warnings: onlyWarnings(failures) })],
  };
}

async function discardUnfit({ tx, model, situation, work }: Context): Promise<Outcome> {
  await tx.run(
    ...work.unfit.map(
      (span) => sql`DELETE FROM ${physical(model.version.relation)} WHERE ${timeFilter(model, span) ?? sql`FALSE`}`,
    ),
  );
  return { entries: subtract(ledgerOf(situation.ledgers, model).entries, work.unfit), closing: [] };
}

function bindingsFor(model: Model, span: Span, { outlook }: Job) {
  // A promotion may have to reach what prod reached while the plan waited.
  const execution =
    model.definition.kind.name === 'SEED' ? outlook.executionTime : Math.max(outlook.executionTime, span.end);
  const start = Math.max(span.start, model.version.start);
  return bindingsOf(model, isPartitioned(model) ? { ...span, execution } : { start, end: execution, execution });
}

function check(
  { tx, job }: Context,
  model: Model,
  checks: readonly Check[],
  span: Span,
  isSliver = false,
): Promise<CheckFailure[]> {
  const scope = {
    table: physical(model.version.relation),
    alias: model.definition.table,
    filter: timeFilter(model, span),
    isSliver,
  };
  return runChecks(tx, model.name, checks, { ...scope, bindings: bindingsFor(model, span, job) });
}

function onlyWarnings(failures: readonly CheckFailure[]): readonly CheckFailure[] {
  if (failures.some(({ blocking }) => blocking)) throw new ChecksFailed(failures);
  return failures;
}

/** One at a time, so that an error without a position is still placed at its statement. */
async function runEach(tx: Transaction, statements: readonly Statement[]): Promise<void> {
  for (const statement of statements) await tx.run(statement);
}
