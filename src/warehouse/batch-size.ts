import type { Span } from '../time/span.ts';
import { countIntervals, firstBatch } from '../time/unit.ts';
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
