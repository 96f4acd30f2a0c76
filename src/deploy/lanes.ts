import { required } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { intervalsIn } from '../plan/forecast.ts';
import { ledgerOf } from '../plan/ledger.ts';
import { afterBatch, workFor } from '../plan/work.ts';
import { isNoteworthy } from '../quality/result.ts';
import { literal, sql } from '../sql/text.ts';
import { lockLedgers, readLedgers, saveLedger } from '../state/ledgers.ts';
import { logBatch } from '../state/progress.ts';
import { subtract, type Span } from '../time/span.ts';
import { isTransient } from '../warehouse/errors.ts';
import { physical, sessionSettings } from '../warehouse/relations.ts';
import { REWRITTEN_SINCE_SNAPSHOT } from '../warehouse/snapshots.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { createIndexes } from '../warehouse/upkeep.ts';
import { batchQuery, refuseDrift } from '../warehouse/writers/query.ts';
import { isSliverOf, openBatch, whatIsNext, type BatchResult } from './batch.ts';
import { Inspection } from './checking.ts';
import type { Task } from './contract.ts';
import { clearSpan, type Load } from './load.ts';
import { batchOf, SourceRewritten } from './pieces.ts';
import type { Workplace } from './store.ts';

/**
 * Carries out a load. One transaction holds the ledger's lock and lends its snapshot to the pieces, so the rows are
 * those of a single batch. It records the span only once they have all committed and passed the checks.
 */
export async function fillInLanes(workplace: Workplace, graph: Graph, task: Task, load: Load): Promise<BatchResult> {
  const model = required(graph.node(task.model), task.model);
  try {
    return await workplace.database.transaction((tx) => lead(tx, workplace, graph, task, load), { isRepeatable: true });
  } catch (error) {
    if (!isTransient(error) && !workplace.signal.aborted) await takeBack(workplace, model, load);
    throw error;
  }
}

async function lead(tx: Transaction, workplace: Workplace, graph: Graph, task: Task, load: Load): Promise<BatchResult> {
  const { database, job } = workplace;
  const { span } = load;
  const model = required(graph.node(task.model), task.model);
  const opening = await openBatch({ tx, job }, graph, task, [model]);
  if ('state' in opening) return { next: opening };
  const { situation, now } = opening;
  const { entries } = ledgerOf(situation.ledgers, model);
  const work = workFor(model, task.due, true, situation);
  const isStillOurs = entries.some(({ loading }) => loading === load.token) && subtract([span], work.gaps).length === 0;
  if (!isStillOurs) return { next: whatIsNext(model, task, situation) };

  // It reads no source itself: a loader that waited for it would keep the pieces waiting, unseen by PostgreSQL.
  const [, exported] = await tx.run(
    sql`SET LOCAL idle_in_transaction_session_timeout = 0`,
    sql`SELECT pg_export_snapshot()`,
  );
  const snapshot = required(exported?.rows[0]?.[0], 'snapshot');
  const counts = await inLanes(
    workplace,
    load.pieces.map((piece) => () => writePiece(workplace, model, span, piece, { leader: tx, snapshot })),
  );

  const check = async (lane: Transaction) => {
    const inspection = new Inspection({ tx: lane, job }, graph);
    await inspection.sieve(model, span);
    const isSliver = isSliverOf(model, span, subtract(entries, [span]));
    return {
      results: await inspection.check(model, model.definition.checks, span, isSliver),
      evidence: inspection.evidence,
    };
  };
  const [checked] = await inLanes(workplace, [
    () => database.transaction(check, { isRepeatable: true }),
    ...createIndexes(model).map((index) => () => database.transaction((lane) => lane.run(index).then(() => undefined))),
  ]);

  const { results, evidence } = required(checked, 'checks');
  const rows = counts.reduce((sum, count) => sum + count, 0);
  const ledger = afterBatch(model, span, work.taint, situation, now);
  await tx.run(
    logBatch(job.id, model, { span, intervals: intervalsIn(model, [span]), rows, results }),
    ...evidence,
    saveLedger(model.version.relation, ledger),
  );
  return {
    written: { inserted: rows, deleted: 0 },
    tallies: [{ model: model.name, rows, warnings: results.filter(isNoteworthy) }],
    next: whatIsNext(model, task, situation, ledger),
  };
}

/** The macros stand for the whole span, and only the filter around the query for the piece. */
function writePiece(
  { database, job }: Workplace,
  model: Model,
  span: Span,
  piece: Span,
  { leader, snapshot }: { readonly leader: Transaction; readonly snapshot: string },
): Promise<number> {
  const { definition, version } = model;
  const batch = { ...batchOf(model, span, job), span: piece };
  const write = async (tx: Transaction) => {
    await tx.run(sql`SET TRANSACTION SNAPSHOT ${literal(snapshot)}`, ...sessionSettings(definition));
    await refuseDrift(tx, batch);
    const [inserted, rewritten] = await tx.run(
      { sql: sql`INSERT INTO ${physical(version.relation)} ${batchQuery(batch)}`, origin: definition.query },
      REWRITTEN_SINCE_SNAPSHOT,
      // The leader's commit flushes it.
      sql`SET LOCAL synchronous_commit = off`,
    );
    if (rewritten?.rowCount) throw new SourceRewritten();
    // If the leader lives now, whoever follows it will wait for this transaction's lock on the table.
    await leader.run(sql`SELECT`);
    return inserted?.rowCount ?? 0;
  };
  return database.transaction(write, { isRepeatable: true }).catch(async (error: unknown) => {
    // A snapshot that has gone with its leader is a lost connection, not a fault of the query.
    await leader.run(sql`SELECT`);
    throw error;
  });
}

/** Uses the activity's own slot, and whichever others are free. After a failure it waits for what has begun. */
async function inLanes<T>({ borrowSlot }: Workplace, tasks: readonly (() => Promise<T>)[]): Promise<T[]> {
  const results: T[] = [];
  const queue = [...tasks.entries()];
  const takeNext = async () => {
    const [position, task] = queue.shift() ?? [];
    if (position === undefined || !task) return;
    results[position] = await task().catch((error: unknown) => {
      queue.length = 0;
      throw error;
    });
  };
  const drain = async (step: () => Promise<void> | undefined) => {
    for (let running = step(); running; running = queue.length > 0 ? step() : undefined) await running;
  };
  const lanes = await Promise.allSettled(tasks.map((_, i) => drain(i === 0 ? takeNext : () => borrowSlot(takeNext))));
  for (const lane of lanes) if (lane.status === 'rejected') throw lane.reason;
  return results;
}

function takeBack({ database }: Workplace, model: Model, { token, span }: Load): Promise<void> {
  return database.transaction(async (tx) => {
    await lockLedgers(tx, [model.version.relation]);
    const ledger = ledgerOf(await readLedgers(tx, [model]), model);
    if (!ledger.entries.some(({ loading }) => loading === token)) return;
    await clearSpan(tx, model, span);
    await tx.run(saveLedger(model.version.relation, { ...ledger, entries: subtract(ledger.entries, [span]) }));
  });
}
