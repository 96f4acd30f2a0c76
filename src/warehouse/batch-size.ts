import { sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import { countIntervals, firstBatch } from '../time/unit.ts';
import type { Transaction } from './transaction.ts';
import { batchQuery } from './writers/query.ts';
import type { Batch } from './writers/writer.ts';

/** About a minute of work, in the planner's units, with each row written counted as one. */
const COST_PER_BATCH = 20_000_000;
/** Pieces may cost this much more in all than one batch would. Beyond it, each is scanning the whole source. */
const TOLERATED_OVERHEAD = 1.5;

/** The first piece of a gap, for a model that sets no `batch_size`, so that a crash does not cost the whole backfill. */
export async function affordableBatch(tx: Transaction, gap: Span, batchOf: (span: Span) => Batch): Promise<Span> {
  const { definition } = batchOf(gap).model;
  const { unit } = definition.schedule;
  const intervals = countIntervals([gap], unit);
  if (intervals === 1 || definition.preStatements.length > 0) return gap;

  const costOf = async (span: Span) => {
    const [result] = await tx.run({
      sql: sql`EXPLAIN (FORMAT JSON) ${batchQuery(batchOf(span))}`,
      origin: definition.query,
    });
    const [{ Plan: plan }] = JSON.parse(result?.rows[0]?.[0] ?? '') as [
      { Plan: { 'Total Cost': number; 'Plan Rows': number } },
    ];
    return plan['Total Cost'] + plan['Plan Rows'];
  };
  const whole = await costOf(gap);
  if (whole <= COST_PER_BATCH) return gap;
  const size = Math.ceil(intervals / Math.ceil(whole / COST_PER_BATCH));
  const piece = firstBatch(gap, unit, size);
  return ((await costOf(piece)) * intervals) / size <= whole * TOLERATED_OVERHEAD ? piece : gap;
}
