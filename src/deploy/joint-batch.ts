import type { Graph } from '../model/graph.ts';
import { carriesState, isView, type Model } from '../model/model.ts';
import { intervalsIn } from '../plan/forecast.ts';
import { ledgerOf } from '../plan/ledger.ts';
import { afterBatch, workFor } from '../plan/work.ts';
import type { Sieved } from '../quality/quarantine.ts';
import { isNoteworthy, type ChecksFailed } from '../quality/result.ts';
import { checksDue } from '../reconcile/timing.ts';
import { saveLedger, touchLedgers } from '../state/ledgers.ts';
import { logBatch } from '../state/progress.ts';
import type { Span } from '../time/span.ts';
import { NotYet } from '../warehouse/errors.ts';
import type { Written } from '../warehouse/writers/writer.ts';
import { readSituation, workInStage } from './agenda.ts';
import { openBatch, type BatchResult, type Tally } from './batch.ts';
import { Inspection } from './checking.ts';
import type { Task } from './contract.ts';
import { hasOpenLoad } from './load.ts';
import { nextSpan, runsStatements, writeSpan, type Bench } from './pieces.ts';
import { checkAcrossEras } from './unique-across-eras.ts';
import { beginAnew } from './whole-table.ts';

/** By model, in graph order. */
export type Dues = ReadonlyMap<Model, Span>;

/**
 * Good rows can fail a check because of rows that are yet to be written: a view joins a table that is still a day
 * behind, or a key has moved out of an interval that is stale. This finds what would have to commit with them.
 */
export async function findCompanions(
  { tx, job }: Bench,
  graph: Graph,
  task: Task,
  { failures: blocking }: ChecksFailed,
): Promise<Dues | undefined> {
  const model = graph.requireNode(task.model);
  if (!task.writes || isView(model)) return undefined;
  const situation = await readSituation(tx, job, graph);
  const isUnique = ({ audit }: (typeof blocking)[number]) =>
    model.definition.checks.some(({ label, test }) => label === audit && test.type === 'unique');

  if (blocking.every((failure) => failure.model === model.name)) {
    const hasStaleRows = ledgerOf(situation.ledgers, model).entries.some(({ isStale }) => isStale);
    return hasStaleRows && blocking.every(isUnique) ? new Map([[model, task.due]]) : undefined;
  }
  const beneath = graph.withAncestors(blocking.map((failure) => graph.get(failure.model)));
  const others = workInStage(job, task.stage, situation).filter(
    (item) => item.gaps.length > 0 && beneath.has(item.model) && !isView(item.model),
  );
  const dues = new Map([...others.map((item) => [item.model, item.due] as const), [model, task.due]]);
  return new Map(
    graph.nodes.flatMap((member) => (dues.has(member) ? [[member, dues.get(member) ?? task.due] as const] : [])),
  );
}

/** Writes all the gaps of several tables, and only then checks them, in one transaction. */
export async function runJointBatch(bench: Bench, graph: Graph, task: Task, dues: Dues): Promise<BatchResult> {
  const opening = await openBatch(bench, graph, task, [...dues.keys()]);
  if ('state' in opening) return { next: opening };
  if ([...dues.keys()].some((model) => hasOpenLoad(ledgerOf(opening.situation.ledgers, model))))
    throw new NotYet('Waiting for another load of one of the tables.');
  const { tx, job } = bench;
  const ledgers = new Map(opening.situation.ledgers);
  const situation = { ...opening.situation, ledgers };
  const pieces: { model: Model; span: Span; written: Written; sieved?: Sieved }[] = [];
  const inspection = new Inspection(bench, graph);

  for (const [model, due] of dues) {
    const { restart, gaps } = workFor(model, due, true, situation);
    const ledger = restart ?? ledgerOf(ledgers, model);
    const isVoid = gaps.length > 0 && ledger.entries.some((entry) => entry.isVoid);
    if (restart ?? isVoid) {
      const fresh = isVoid ? { ...ledger, entries: [] } : ledger;
      await beginAnew(bench, model, fresh);
      ledgers.set(model.version.relation, fresh);
    }
    for (let work = workFor(model, due, true, situation); work.gaps[0]; work = workFor(model, due, true, situation)) {
      const span = await nextSpan(bench, model, work.gaps[0]);
      const sift = inspection.sifter(model, span);
      pieces.push({ model, span, written: await writeSpan(bench, model, span, sift) });
      if (runsStatements(model)) await tx.run(...tx.sessionReset);
      ledgers.set(
        model.version.relation,
        afterBatch(model, span, { ...work.taint, ...bench.assets?.taint }, situation, opening.now),
      );
    }
    // Before a child reads them. Latest first, so that of a key's copies the earliest stays.
    for (const piece of pieces.filter((item) => item.model === model).reverse())
      piece.sieved = await inspection.sieve(model, piece.span);
  }
  const tallies: Tally[] = [];
  for (const [i, { model, span, written, sieved }] of pieces.entries()) {
    // The checks of a table that carries state look at all of it, so once is enough, unless they go by interval.
    const isLast = !carriesState(model) || pieces[i + 1]?.model !== model;
    const due = checksDue(model, span.end, 'last', situation);
    const checks = due.filter(({ test }) => isLast || (test.type === 'reconcile' && test.time));
    const checked = await inspection.check(model, checks, span, pieces.length > dues.size);
    await checkAcrossEras(tx, inspection, model, span, situation);
    const [rows, results] = [written.inserted - (sieved?.moved ?? 0), [...(sieved?.results ?? []), ...checked]];
    tallies.push({ model: model.name, rows, warnings: results.filter(isNoteworthy) });
    await tx.run(logBatch(job.id, model, { span, intervals: intervalsIn(model, [span]), rows, results }));
  }
  await inspection.checkGates(opening.gates, task.due);
  await tx.run(
    ...inspection.evidence,
    ...touchLedgers(opening.gates),
    ...Array.from(dues.keys(), (model) => saveLedger(model.version.relation, ledgerOf(ledgers, model))),
  );
  return { next: { state: 'more', label: 'checks' }, written: { inserted: Infinity, deleted: 0 }, tallies };
}
