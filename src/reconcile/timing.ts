// When a table that merges its batches is compared whole. Until it is up to date, it has only a part of its source.
import type { Check } from '../model/check.ts';
import { carriesState, isPartitioned, scheduleOf, type Model } from '../model/model.ts';
import { ledgerOf, type Situation } from '../plan/ledger.ts';
import { timeMacrosIn } from '../sql/template.ts';
import { isRangeMacro } from '../sql/time-macros.ts';
import { isInAnyEnvironment } from '../state/environments.ts';
import { dueEnd, finalEnd } from '../time/schedule.ts';
import { floor } from '../time/unit.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** A time column, or a query that ends with the batch, says which part of the source to compare. */
function needsLastBatch(model: Model, { test }: Check): boolean {
  if (!carriesState(model) || test.type !== 'reconcile' || !test.source || test.time) return false;
  return !('rows' in test.source && timeMacrosIn(test.source.rows).some(isRangeMacro));
}

/** Whether committing one batch of several would show readers rows that nothing has compared. */
export async function mustCommitTogether(tx: Transaction, model: Model): Promise<boolean> {
  const isCompared = model.definition.checks.some((check) => needsLastBatch(model, check));
  return isCompared && (await isInAnyEnvironment(tx, model.version.relation));
}

/** A table gets no further than the slowest of those that feed it. One that has ended holds nothing up. */
function furthestEnd(model: Model, { graph, outlook: { executionTime } }: Situation): number {
  const { schedule } = model.definition;
  const tables = new Set([model]);
  for (const table of tables) for (const feeder of graph.feeders(table)) if (isPartitioned(feeder)) tables.add(feeder);
  const limits = Array.from(tables, scheduleOf).flatMap((own) => {
    const end = dueEnd(own, executionTime);
    return end < finalEnd(own) ? floor(end, schedule) : [];
  });
  return Math.min(dueEnd(schedule, executionTime), ...limits);
}

/** What a transaction does to a table: writes a batch that the job follows with `more`, its `last` one, or `nothing`. */
export type Writes = 'more' | 'last' | 'nothing';

/** The checks of a table that is filled up to `end`. What prod is about to serve is compared, up to date or not. */
export function checksDue(model: Model, end: number, writes: Writes, situation: Situation): readonly Check[] {
  const { checks } = model.definition;
  const early = checks.filter((check) => !needsLastBatch(model, check));
  if (early.length === checks.length || writes === 'more') return early;
  const isServed = ledgerOf(situation.ledgers, model).guardian !== null && model.version.role !== 'retired';
  return (writes === 'last' && isServed) || end >= furthestEnd(model, situation) ? checks : early;
}
