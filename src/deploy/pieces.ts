// The parts that a batch's transaction is made of.
import type { AssetSupply } from '../assets/supply.ts';
import { required } from '../errors.ts';
import type { OpenConnection } from '../foreign/connect.ts';
import { readsItself } from '../model/definition.ts';
import { incrementsOf } from '../model/kind.ts';
import { isPartitioned, isTimeRange, isView, type Model } from '../model/model.ts';
import type { Span } from '../time/span.ts';
import { firstBatch } from '../time/unit.ts';
import { UTC } from '../time/zone.ts';
import { affordableBatch } from '../warehouse/batch-size.ts';
import { NotYet } from '../warehouse/errors.ts';
import { listIndexes, missingIndexes, namesIn } from '../warehouse/indexes.ts';
import { bindingsOf, hasStatements, sessionSettings, setZone, userStatements } from '../warehouse/relations.ts';
import { REWRITTEN_SINCE_SNAPSHOT } from '../warehouse/snapshots.ts';
import type { Statement, Transaction } from '../warehouse/transaction.ts';
import { writerOf } from '../warehouse/writers/index.ts';
import type { Batch, Written } from '../warehouse/writers/writer.ts';
import { sparingProd } from './isolation.ts';
import type { Job } from './store.ts';

export interface Bench {
  readonly tx: Transaction;
  readonly job: Job;
  /** Told what a batch is about to write, which a failure is then recorded with. */
  readonly onSpan?: (span: Span) => void;
  /** Absent where nothing is written or checked. */
  readonly assets?: AssetSupply;
  readonly connections?: OpenConnection;
}

export class SourceRewritten extends NotYet {
  constructor() {
    super('A source was reloaded while a batch read it, so the batch starts again.');
  }
}

export function batchOf(model: Model, span: Span, { outlook }: Job): Batch {
  // A promotion may have to reach what prod reached while the plan waited.
  const execution =
    model.definition.kind.name === 'SEED' ? outlook.executionTime : Math.max(outlook.executionTime, span.end);
  const times = isPartitioned(model)
    ? { ...span, execution }
    : { start: model.version.start, end: execution, execution };
  return { model, span, bindings: bindingsOf(model, times) };
}

/** As much of a gap as one batch takes. */
export async function nextSpan({ tx, job, assets, onSpan }: Bench, model: Model, gap: Span): Promise<Span> {
  const { kind, schedule, asset } = model.definition;
  if (asset) {
    const batches = { [Symbol.iterator]: () => batchesIn(model, gap, job) };
    const [first] = batches;
    // Its code may fail before the batch gets any further.
    onSpan?.(required(first, 'batch').span);
    await required(assets, 'assets').require(tx, batches);
  }
  // Only interval by interval does a model that reads itself find what the one before has left.
  const size = incrementsOf(kind).batchSize ?? (isTimeRange(model) && readsItself(model.definition) ? 1 : undefined);
  if (size !== undefined) return firstBatch(gap, schedule, size);
  return isTimeRange(model) ? affordableBatch(tx, gap, (span) => batchOf(model, span, job)) : gap;
}

/** An asset's size is fixed, so all of a gap's batches are known beforehand. */
function* batchesIn(model: Model, gap: Span, job: Job): Generator<Batch> {
  const { kind, schedule } = model.definition;
  const size = incrementsOf(kind).batchSize;
  for (let { start } = gap; start < gap.end;) {
    const span = size === undefined ? gap : firstBatch({ start, end: gap.end }, schedule, size);
    yield batchOf(model, span, job);
    start = span.end;
  }
}

/** A view's statements ran when it was made. */
export function runsStatements(model: Model): boolean {
  return hasStatements(model.definition) && !isView(model);
}

/** Replaces a span's rows, between the model's pre- and post-statements. */
export async function writeSpan(
  { tx, job, assets }: Bench,
  model: Model,
  span: Span,
  sift?: Batch['sift'],
): Promise<Written> {
  const { definition } = model;
  const batch = batchOf(model, span, job);
  // One at a time, so that an error without a position is still placed at its statement.
  const runEach = async (statements: readonly Statement[]) => {
    if (runsStatements(model)) for (const statement of statements) await tx.run(statement);
  };
  const written = await sparingProd(tx, job.id, runsStatements(model) ? [model] : [], async () => {
    await runEach([...sessionSettings(definition), ...userStatements(definition.preStatements, batch.bindings)]);
    const counts = await writerOf(definition.kind)(tx, { ...batch, sift, load: assets?.loaderOf(tx, batch) });
    const [rewritten, indexes] = await tx.run(REWRITTEN_SINCE_SNAPSHOT, listIndexes([model]));
    if (rewritten?.rowCount) throw new SourceRewritten();
    // An index is built faster over rows than kept up while they arrive.
    await tx.run(...missingIndexes(model, namesIn(indexes)));
    await runEach(userStatements(definition.postStatements, batch.bindings));
    return counts;
  });
  // The checks of other models may follow.
  if (definition.schedule.zone !== UTC) await tx.run(setZone(UTC));
  return written;
}
