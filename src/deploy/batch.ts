import { required } from '../errors.ts';
import type { Check } from '../model/check.ts';
import type { Graph } from '../model/graph.ts';
import { carriesState, checkId, checkIds, isPartitioned, isView, type Model } from '../model/model.ts';
import { intervalsIn, mayWrite } from '../plan/forecast.ts';
import { ledgerOf, record, type Ledger, type Situation } from '../plan/ledger.ts';
import { isAssumed } from '../plan/scope.ts';
import { labelOf } from '../plan/steps.ts';
import { afterBatch, hasWork, revisionsSeen, workFor, type Work } from '../plan/work.ts';
import { isNoteworthy, type CheckResult } from '../quality/result.ts';
import { screenableChecks } from '../quality/screen.ts';
import { checksDue, mustCommitTogether } from '../reconcile/timing.ts';
import { sql, type Sql } from '../sql/text.ts';
import { resolveLetters } from '../state/dead-letters.ts';
import { beginBatch, saveLedger, touchLedgers } from '../state/ledgers.ts';
import { logBatch } from '../state/progress.ts';
import { merge, subtract, type Span } from '../time/span.ts';
import { countIntervals } from '../time/unit.ts';
import { NotYet } from '../warehouse/errors.ts';
import type { Written } from '../warehouse/writers/writer.ts';
import { Inspection } from './checking.ts';
import type { SliceResult, Task } from './contract.ts';
import { announceLoad, clearSpan, hasOpenLoad, outlastLoad, planLoad, type Load } from './load.ts';
import { nextSpan, runsStatements, writeSpan, type Bench } from './pieces.ts';
import { checkAcrossEras } from './unique-across-eras.ts';
import { beginAnew } from './whole-table.ts';

/** What a batch did to one model, for the worker's metrics. */
export interface Tally {
  readonly model: string;
  readonly rows: number;
  readonly warnings: readonly CheckResult[];
}

export interface BatchResult {
  readonly next: SliceResult;
  readonly written?: Written;
  readonly tallies?: readonly Tally[];
  /** It has been announced, and is the caller's to carry out. */
  readonly load?: Load;
}

interface Opening {
  readonly situation: Situation;
  /** The views, already in use, whose checks the new rows must also pass. */
  readonly gates: readonly Model[];
  readonly now: number;
}

export interface Context extends Bench, Opening {
  readonly model: Model;
  readonly work: Work;
}

/** What a batch has done, and the statements that must commit with it. */
interface Outcome {
  readonly ledger: Ledger;
  readonly closing: readonly Sql[];
  /** What the table's upkeep has yet to follow. */
  readonly written?: Written;
  readonly rows?: number;
  readonly warnings?: readonly CheckResult[];
  readonly load?: Load;
}

/** Batch by batch, readers would see an older state than they have seen, or rows that are yet to be reconciled. */
export class JointBatchNeeded extends Error {}

function mustReplay(model: Model, { ledgers }: Situation): boolean {
  return carriesState(model) && ledgerOf(ledgers, model).entries.some(({ isStale }) => isStale);
}

/** Looking a key up costs about as much as scanning this many rows. */
const SLIVER_RATIO = 8;

export function isSliverOf(model: Model, span: Span, entries: readonly Span[]): boolean {
  const done = isPartitioned(model) ? countIntervals(entries, model.definition.schedule) : 0;
  return intervalsIn(model, [span]) * SLIVER_RATIO <= done;
}

/** What is left of a task once the model has this ledger. */
export function whatIsNext(
  model: Model,
  task: Task,
  situation: Situation,
  ledger = ledgerOf(situation.ledgers, model),
): SliceResult {
  const ledgers = new Map(situation.ledgers).set(model.version.relation, ledger);
  const left = workFor(model, task.due, task.writes, { ...situation, ledgers });
  return hasWork(left) ? { state: 'more', label: labelOf(model, left) } : { state: 'done' };
}

/** Locks the models' ledgers, and confirms that the job may still do what it set out to. */
export async function openBatch(
  { tx, job }: Bench,
  graph: Graph,
  task: Task,
  models: readonly Model[],
): Promise<Opening | SliceResult> {
  const views = task.writes ? [...new Set(models.flatMap((model) => graph.gates(model)))] : [];
  const feeders = models.flatMap((model) => graph.feeders(model));
  const { ledgers, now, jobState, deploymentId, heldBy } = await beginBatch(tx, job.id, [...models, ...views], feeders);
  const situation = { graph, ledgers, outlook: job.outlook };
  if (jobState !== 'open') return { state: jobState === 'paused' ? 'paused' : 'done' };
  const hasMovedOn = task.stage === 'run' && deploymentId !== task.deploymentId;
  if (hasMovedOn || (task.writes && !models.every((model) => mayWrite(model, task.stage, situation))))
    return { state: 'outdated' };
  // Two promotions must not wait for each other. The switch notices what was written in spite of its hold.
  if (heldBy && task.stage !== 'catch_up')
    throw new NotYet(`Waiting for ${heldBy}, which is about to promote a change of ${task.model}.`);
  return { situation, now, gates: views.filter((view) => ledgerOf(ledgers, view).entries.length > 0) };
}

/**
 * One REPEATABLE READ transaction: lock, read the ledger again, replace rows, check, record. Rows and ledger commit
 * together and only after the checks, so any attempt may die, repeat or race without a reader noticing.
 */
export async function runBatch(bench: Bench, graph: Graph, task: Task): Promise<BatchResult> {
  const model = graph.requireNode(task.model);
  const opening = await openBatch(bench, graph, task, [model]);
  if ('state' in opening) return { next: opening };
  const { situation } = opening;
  const work = workFor(model, task.due, task.writes, situation);
  if (!hasWork(work)) return { next: { state: 'done' } };

  if (!work.restart && work.gaps.length > 0 && mustReplay(model, situation)) throw new JointBatchNeeded();
  const context = { ...bench, ...opening, model, work };
  return closeBatch(context, task, await stepFor(context)(context));
}

/** Sends the outcome along with the commit. */
export function closeBatch({ tx, model, situation }: Context, task: Task, outcome: Outcome): BatchResult {
  const { ledger, closing, written, rows = 0, warnings = [], load } = outcome;
  const next = whatIsNext(model, task, situation, ledger);
  // A crash may lose such a commit, but only whole, and the last batch's flush makes all before it durable.
  const hurry = next.state === 'more' && ledger.guardian === null ? [sql`SET LOCAL synchronous_commit = off`] : [];
  tx.defer(...closing, saveLedger(model.version.relation, ledger), ...hurry);
  return { written, load, next, tallies: [{ model: model.name, rows, warnings }] };
}

function stepFor({ job, model, work, situation }: Context): (context: Context) => Promise<Outcome> {
  const ledger = ledgerOf(situation.ledgers, model);
  if (hasOpenLoad(ledger)) return async ({ tx }) => ({ ledger: await outlastLoad(tx, model, ledger), closing: [] });
  if (work.restart) return restart;
  if (work.unfit.length > 0) return discardUnfit;
  if (work.unchecked.length > 0) return verify;
  return isAssumed(model, job, situation) ? assumeNext : writeNext;
}

async function writeNext(context: Context): Promise<Outcome> {
  const { tx, model, situation, work, gates } = context;
  const ledger = ledgerOf(situation.ledgers, model);
  const { entries } = ledger;
  const span = await nextSpan(context, model, required(work.gaps[0], 'gap'));
  context.onSpan?.(span);
  const hasMore = subtract(work.gaps, [span]).length > 0;
  if (hasMore && (await mustCommitTogether(tx, model))) throw new JointBatchNeeded();
  const checks = checksDue(model, span.end, hasMore ? 'more' : 'last', situation);
  const load = gates.length === 0 ? await planLoad(context, model, span, ledger) : undefined;
  if (load) return { load, ledger: await announceLoad(tx, model, ledger, load), closing: [] };

  const inspection = new Inspection(context, situation.graph);
  // Before the query, whose own error would hide that a source has broken its contract.
  const upfront = checks.filter(({ test }) => test.type === 'columns');
  await inspection.check(model, upfront, span);
  const sift = inspection.sifter(model, span, screenableChecks(model, entries));
  const written = await writeSpan(context, model, span, sift);

  const isSliver = isSliverOf(model, span, entries);
  const hasStaleRows = subtract(entries, [span]).some(({ isStale }) => isStale);
  const sieved = await inspection.sieve(model, span, { isSliver, hasStaleRows });
  const rest = checks.filter((check) => !upfront.includes(check));
  const checked = await inspection.check(model, rest, span, isSliver);
  await checkAcrossEras(tx, inspection, model, span, situation);
  const results = [...sieved.results, ...checked, ...(await inspection.checkGates(gates, span))];
  tx.defer(...(runsStatements(model) ? tx.sessionReset : []), ...touchLedgers(gates));
  const rows = written.inserted - sieved.moved;
  return { ...spanDone(context, { span, rows, results, evidence: inspection.evidence }), written };
}

export interface Checked {
  readonly span: Span;
  readonly rows: number;
  readonly results: readonly CheckResult[];
  readonly evidence: readonly Sql[];
}

export function spanDone(context: Context, { span, rows, results, evidence }: Checked): Outcome {
  const { job, model, situation, work, now, assets } = context;
  return {
    rows,
    warnings: results.filter(isNoteworthy),
    ledger: afterBatch(model, span, { ...work.taint, ...assets?.taint }, situation, now),
    closing: [logBatch(job.id, model, { span, intervals: intervalsIn(model, [span]), rows, results }), ...evidence],
  };
}

async function restart({ tx, job, model, work }: Context): Promise<Outcome> {
  const ledger = required(work.restart, 'restart');
  const written = await beginAnew({ tx, job }, model, ledger);
  return {
    written,
    rows: written.inserted,
    ledger,
    closing: [logBatch(job.id, model, { intervals: 1, rows: written.inserted, results: [] })],
  };
}

function assumeNext({ job, model, situation, work, now }: Context): Promise<Outcome> {
  const span = required(work.gaps[0], 'gap');
  const ledger = afterBatch(model, span, { ...work.taint, assumedIn: job.outlook.environment }, situation, now);
  return Promise.resolve({
    ledger,
    closing: [logBatch(job.id, model, { intervals: intervalsIn(model, [span]), rows: 0, results: [] })],
  });
}

/** Puts rows that are already there through the checks that they have not had. */
async function verify(context: Context): Promise<Outcome> {
  const { job, model, situation, work } = context;
  const isMissing = (check: Check) => work.unchecked.some(({ checks }) => !checks.includes(checkId(model, check)));
  const inspection = new Inspection(context, situation.graph);
  // Not spread into a call: years of hours have more results than a call takes arguments.
  let results: CheckResult[] = [];
  for (const span of merge(work.unchecked)) {
    const checks = checksDue(model, span.end, 'nothing', situation).filter(isMissing);
    results = results.concat(await inspection.check(model, checks, span));
  }

  const ledger = ledgerOf(situation.ledgers, model);
  const checked = work.unchecked.map((entry) => ({
    ...entry,
    checks: [...new Set([...entry.checks, ...checkIds(model)])].sort(),
    seen: isView(model) ? revisionsSeen(model, situation) : entry.seen,
  }));
  return {
    warnings: results.filter(isNoteworthy),
    ledger: { ...ledger, entries: record(ledger.entries, checked) },
    closing: [logBatch(job.id, model, { intervals: 1, rows: 0, results }), ...inspection.evidence],
  };
}

async function discardUnfit({ tx, job, model, situation, work }: Context): Promise<Outcome> {
  for (const span of work.unfit) await clearSpan(tx, model, span);
  const ledger = ledgerOf(situation.ledgers, model);
  return {
    ledger: { ...ledger, entries: subtract(ledger.entries, work.unfit), revision: ledger.revision + 1 },
    closing: work.unfit.map((span) => resolveLetters(job.id, model, span)),
  };
}
