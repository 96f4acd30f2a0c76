import { required } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { ledgerOf } from '../plan/ledger.ts';
import { workFor } from '../plan/work.ts';
import { literal, sql } from '../sql/text.ts';
import { lockLedgers, readLedgers, saveLedger } from '../state/ledgers.ts';
import { subtract, type Span } from '../time/span.ts';
import { isTransient } from '../warehouse/errors.ts';
import { indexesAfterLoad, listIndexes, missingIndexes, namesIn } from '../warehouse/indexes.ts';
import { physical, sessionSettings } from '../warehouse/relations.ts';
import { REWRITTEN_SINCE_SNAPSHOT } from '../warehouse/snapshots.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { analyseTable } from '../warehouse/upkeep.ts';
import { batchQuery, refuseDrift } from '../warehouse/writers/query.ts';
import { closeBatch, isSliverOf, openBatch, spanDone, whatIsNext, type BatchResult, type Checked } from './batch.ts';
import { Inspection } from './checking.ts';
import type { Task } from './contract.ts';
import { inLanes } from './lanes.ts';
import { clearSpan, type Load } from './load.ts';
import { batchOf, SourceRewritten } from './pieces.ts';
import type { Workplace } from './store.ts';

/**
 * Carries out a load. One transaction holds the ledger's lock and lends its snapshot to the pieces, so the rows are
 * those of a single batch. It records the span only once they have all committed and passed the checks.
 */
export async function runLoad(workplace: Workplace, graph: Graph, task: Task, load: Load): Promise<BatchResult> {
  const model = graph.requireNode(task.model);
  try {
    return await workplace.database.transaction((tx) => lead(tx, workplace, graph, task, load), { isRepeatable: true });
  } catch (error) {
    if (!isTransient(error) && !workplace.signal.aborted) await takeBack(workplace, model, load);
    throw error;
  }
}

async function lead(tx: Transaction, workplace: Workplace, graph: Graph, task: Task, load: Load): Promise<BatchResult> {
  const { job } = workplace;
  const { span } = load;
  const model = graph.requireNode(task.model);
  const opening = await openBatch({ tx, job }, graph, task, [model]);
  if ('state' in opening) return { next: opening };
  const { situation } = opening;
  const { entries } = ledgerOf(situation.ledgers, model);
  const work = workFor(model, task.due, true, situation);
  const isStillOurs = entries.some(({ loading }) => loading === load.token) && subtract([span], work.gaps).length === 0;
  if (!isStillOurs) return { next: whatIsNext(model, task, situation) };

  // It reads no source itself: a loader that waited for it would keep the pieces waiting, unseen by PostgreSQL.
  const [, exported, indexes] = await tx.run(
    sql`SET LOCAL idle_in_transaction_session_timeout = 0`,
    sql`SELECT pg_export_snapshot(), current_setting('max_parallel_workers_per_gather')`,
    listIndexes([model]),
  );
  const [snapshot, parallelism] = exported?.rows[0] ?? [];
  const loan = { leader: tx, snapshot: required(snapshot, 'snapshot') };
  const counts = await inLanes(
    workplace,
    load.pieces.map((piece) => () => writePiece(workplace, model, span, piece, loan)),
    Number(parallelism),
  );
  const rows = counts.reduce((sum, count) => sum + count, 0);
  const isSliver = isSliverOf(model, span, subtract(entries, [span]));
  const loaded = { span, rows, isSliver, indexes: namesIn(indexes) };
  const context = { tx, job, ...opening, model, work };
  return closeBatch(context, task, spanDone(context, await checkAndIndex(workplace, graph, model, loaded)));
}

interface Loaded extends Pick<Checked, 'span' | 'rows'> {
  readonly isSliver: boolean;
  /** Those that the table has. */
  readonly indexes: ReadonlySet<string>;
}

async function checkAndIndex(workplace: Workplace, graph: Graph, model: Model, loaded: Loaded): Promise<Checked> {
  const { database, job } = workplace;
  const { span, rows, isSliver, indexes } = loaded;
  // Its check looks each key up.
  if (isSliver) await database.transaction((tx) => tx.run(...missingIndexes(model, indexes)));
  const check = async (tx: Transaction) => {
    const inspection = new Inspection({ tx, job }, graph);
    await inspection.sieve(model, span);
    const results = await inspection.check(model, model.definition.checks, span, isSliver);
    return { span, rows, results, evidence: inspection.evidence };
  };
  const [checked] = await inLanes(workplace, [
    () => database.transaction(check, { isRepeatable: true }),
    async () => {
      if (!isSliver) await database.transaction((tx) => tx.run(...indexesAfterLoad(model, indexes)));
      await analyseTable(database, model, { inserted: rows, deleted: 0 });
      return undefined;
    },
  ]);
  return required(checked, 'checks');
}

/**
 * The macros stand for the whole span, and only the filter around the query for the piece. Each commit sets the
 * server's WAL writer going, which the lanes would otherwise take turns to wait for.
 */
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
  return database.transaction(write, { isRepeatable: true, beginsWithOurs: true }).catch(async (error: unknown) => {
    // A snapshot that has gone with its leader is a lost connection, not a fault of the query.
    await leader.run(sql`SELECT`);
    throw error;
  });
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
