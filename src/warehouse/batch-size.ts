import type { Span } from '../time/span.ts';
import { advance, countIntervals, firstBatch } from '../time/unit.ts';
import { explain } from './explain.ts';
import type { Transaction } from './transaction.ts';
import { batchQuery } from './writers/query.ts';
import type { Batch } from './writers/writer.ts';

/** What a crash may cost. */
export const SECONDS_PER_BATCH = 60;
/** Pieces may cost this much more in all than one batch would. Beyond it, each is scanning the whole source. */
const TOLERATED_OVERHEAD = 1.5;

/** The first piece of a gap, for a model that sets no `batch_size`. */
export async function affordableBatch(tx: Transaction, gap: Span, batchOf: (span: Span) => Batch): Promise<Span> {
  const { definition } = batchOf(gap).model;
  const { schedule } = definition;
  const intervals = countIntervals([gap], schedule);
  if (intervals === 1 || definition.preStatements.length > 0) return gap;

  const secondsFor = async (span: Span) => (await explain(tx, batchQuery(batchOf(span)), definition.query)).seconds;
  const whole = await secondsFor(gap);
  if (whole <= SECONDS_PER_BATCH) return gap;
  const size = Math.ceil(intervals / Math.ceil(whole / SECONDS_PER_BATCH));
  const piece = firstBatch(gap, schedule, size);
  return ((await secondsFor(piece)) * intervals) / size <= whole * TOLERATED_OVERHEAD ? piece : gap;
}

/** Below this, more connections cost more than they save. */
const SECONDS_WORTH_SHARING = 0.5;
/** Short pieces keep the rows nearly in order, and their sorts and hash tables in memory. */
const SECONDS_PER_PIECE = 0.04;
const LEAST_PIECES = 48;
const MOST_PIECES = 256;
const PIECES_COSTED = 4;

/** Cuts a large batch so that several connections can write it, unless each would scan the whole source. */
export async function cheapPieces(tx: Transaction, batch: Batch): Promise<Span[] | undefined> {
  const { model, span } = batch;
  const { schedule, query } = model.definition;
  const intervals = countIntervals([span], schedule);
  if (intervals < 2) return undefined;
  const guess = (piece: Span) => explain(tx, batchQuery({ ...batch, span: piece }), query);
  const whole = await guess(span);
  if (whole.seconds < SECONDS_WORTH_SHARING) return undefined;

  const count = Math.min(MOST_PIECES, intervals, Math.max(LEAST_PIECES, Math.ceil(whole.seconds / SECONDS_PER_PIECE)));
  const boundary = (i: number) =>
    i === count ? span.end : advance(span.start, schedule, Math.floor((intervals * i) / count));
  const pieces = Array.from({ length: count }, (_, i) => ({ start: boundary(i), end: boundary(i + 1) }));
  const costed = pieces.filter((_, i) => i % Math.ceil(count / PIECES_COSTED) === 0);
  let cost = 0;
  for (const piece of costed) cost += ((await guess(piece)).cost * count) / costed.length;
  // The whole is costed as a parallel query, which an INSERT never is.
  return cost <= whole.cost * Math.min(2 * TOLERATED_OVERHEAD, count / TOLERATED_OVERHEAD) ? pieces : undefined;
}
