import { required } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isRouter, isView, type Model } from '../model/model.ts';
import type { Backfill, Estimate } from '../plan/plan.ts';
import { sql } from '../sql/text.ts';
import { readPaces, type Pace } from '../state/progress.ts';
import type { Span } from '../time/span.ts';
import { countIntervals } from '../time/unit.ts';
import { SECONDS_PER_BATCH } from '../warehouse/batch-size.ts';
import { SqlError } from '../warehouse/errors.ts';
import { explain, SECONDS_PER_ROW, type Guess } from '../warehouse/explain.ts';
import { physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { batchQuery } from '../warehouse/writers/query.ts';

export interface EstimateFacts {
  readonly graph: Graph;
  readonly deployed?: Graph;
  /** The relations that exist. */
  readonly relations: ReadonlySet<string>;
  readonly executionTime: number;
}

/** After this, the rest are taken to be like their parents, so that estimates never make a plan slow. */
const EXPLAIN_BUDGET_MILLIS = 1000;

const spansOf = ({ intervals }: Backfill) =>
  intervals.map(([start, end]) => ({ start: Date.parse(start), end: Date.parse(end) }));

/** Adds to each backfill what its model's past batches took or, lacking those, what PostgreSQL's planner expects. */
export async function estimateBackfills(
  tx: Transaction,
  backfills: readonly Backfill[],
  facts: EstimateFacts,
): Promise<Backfill[]> {
  const { graph, deployed } = facts;
  const tableOf = ({ model, retiredAs }: Backfill) => required(graph.node(retiredAs ?? model), model);
  const wanted = new Map(
    backfills.filter(({ isComputed }) => isComputed).map((backfill) => [tableOf(backfill), backfill]),
  );
  const paces = await readPaces(
    tx,
    [...wanted.keys()].filter((model) => isAlike(model, deployed?.find(model.name))),
  );
  const unpaced = [...wanted.keys()].filter(({ name }) => !paces.has(name));
  const guessed = new Set([...graph.withAncestors(unpaced)].filter((model) => wanted.has(model) || isView(model)));

  const guesses = new Map<Model, Guess>();
  const deadline = Date.now() + EXPLAIN_BUDGET_MILLIS;
  for (const model of graph.nodes.filter((item) => wanted.has(item) || guessed.has(item))) {
    const backfill = wanted.get(model);
    const pace = paces.get(model.name);
    const spans = backfill ? spansOf(backfill) : [];
    const explained = pace || Date.now() > deadline ? undefined : await tryExplain(tx, model, spans, facts);
    const guess = (pace && backfill && atPace(pace, backfill)) ?? explained ?? likeItsInputs(model, graph, guesses);
    if (guess) guesses.set(model, guess);
  }

  return backfills.map((backfill) => {
    const model = tableOf(backfill);
    const guess = guesses.get(model);
    if (!guess) return backfill;
    const estimate: Estimate = {
      batches: countBatches(model, spansOf(backfill), guess),
      rows: Math.round(guess.rows),
      seconds: Number(guess.seconds.toPrecision(2)),
      basis: paces.has(model.name) ? 'history' : 'planner',
    };
    return { ...backfill, estimate };
  });
}

/** Past batches say something only if an interval still means the same. */
function isAlike({ definition }: Model, before: Model | undefined): boolean {
  const { kind, schedule } = definition;
  return (
    kind.name !== 'SEED' &&
    before?.definition.kind.name === kind.name &&
    before.definition.schedule.unit === schedule.unit
  );
}

function atPace({ rowsPerInterval, secondsPerInterval }: Pace, { intervalCount }: Backfill): Guess {
  return { rows: rowsPerInterval * intervalCount, seconds: secondsPerInterval * intervalCount };
}

/** A parent that is yet to be built is stood in for by its deployed relation, which has the statistics. */
async function tryExplain(
  tx: Transaction,
  model: Model,
  spans: readonly Span[],
  facts: EstimateFacts,
): Promise<Guess | undefined> {
  const { graph, deployed, relations, executionTime: execution } = facts;
  const standIn = (name: string) =>
    [deployed, graph]
      .map((models) => models?.find(name)?.version.relation ?? '')
      .find((relation) => relations.has(relation));
  if (!model.definition.query || isRouter(model) || !model.definition.parents.every(standIn)) return undefined;
  const span = { start: spans[0]?.start ?? execution, end: spans.at(-1)?.end ?? execution };
  const query = batchQuery({
    model,
    span,
    bindings: {
      times: { ...span, execution, zone: model.definition.schedule.zone },
      relation: (hole) => physical(standIn(hole.model) ?? ''),
    },
  });
  await tx.run(sql`SAVEPOINT estimate`, sql`SET LOCAL lock_timeout = '100ms'`);
  try {
    return await explain(tx, query);
  } catch (error) {
    // It needs a new column or a pre-statement, or a loader has the source locked.
    if (error instanceof SqlError) return undefined;
    throw error;
  } finally {
    await tx.run(sql`ROLLBACK TO estimate`, sql`RELEASE estimate`);
  }
}

function likeItsInputs(model: Model, graph: Graph, guesses: ReadonlyMap<Model, Guess>): Guess | undefined {
  // Only its past calls say what an asset will give.
  if (model.definition.asset) return undefined;
  const counts = [
    model.version.seedValues?.rowCount,
    ...graph.dependencies(model).map((parent) => guesses.get(parent)?.rows),
  ].filter((count) => count !== undefined);
  const rows = Math.max(...counts);
  return counts.length > 0 ? { rows, seconds: rows * SECONDS_PER_ROW } : undefined;
}

function countBatches(model: Model, spans: readonly Span[], { seconds }: Guess): number {
  const { kind, schedule } = model.definition;
  if (!isPartitioned(model)) return 1;
  const size =
    ('batchSize' in kind ? kind.batchSize : undefined) ??
    Math.ceil(countIntervals(spans, schedule) / Math.max(1, Math.ceil(seconds / SECONDS_PER_BATCH)));
  return spans.reduce((sum, span) => sum + Math.ceil(countIntervals([span], schedule) / size), 0);
}
