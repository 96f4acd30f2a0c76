import type { Graph } from '../model/graph.ts';
import { isRouter, isView, nodeId, type Model } from '../model/model.ts';
import { intervalStates, type IntervalStates } from '../plan/interval-states.ts';
import { readStandingFailures, type AssetFailure } from '../state/asset-history.ts';
import { listJobs } from '../state/jobs.ts';
import { readLedgers, relationsOf } from '../state/ledgers.ts';
import { ALWAYS } from '../time/span.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Outlook } from '../plan/ledger.ts';
import { statusOf } from './status.ts';

/** The first that holds, of: `building`, `failing`, `stale`, `gaps`, `fresh`. */
export type Health = 'fresh' | 'gaps' | 'stale' | 'failing' | 'building';

export interface Condition {
  readonly health: Health;
  readonly states: IntervalStates;
  readonly failure: AssetFailure | null;
}

/** How each model of an environment stands, by the warehouse alone. */
export async function readConditions(tx: Transaction, graph: Graph, outlook: Outlook): Promise<Map<string, Condition>> {
  const relations = await readOwnRelations(tx);
  const ledgers = await readLedgers(tx, graph.nodes, relations);
  const failures = await readStandingFailures(tx, outlook.environment, relationsOf(graph.nodes));
  const building = await readBuilding(tx, outlook.environment);
  const statesOf = intervalStates({ graph, ledgers, outlook }, (table) => {
    const failure = failures.get(nodeId(table));
    if (!failure?.interval) return failure ? ALWAYS : [];
    return [{ start: Date.parse(failure.interval[0]), end: Date.parse(failure.interval[1]) }];
  });

  const lags = new Map<string, Health>();
  const lagOf = (model: Model, { stale, missing, failed }: IntervalStates): Health => {
    if (!relations.has(model.version.relation)) return 'gaps';
    if (!isView(model) || isRouter(model))
      return stale.length > 0 ? 'stale' : missing.length + failed.length > 0 ? 'gaps' : 'fresh';
    // A view has no rows of its own, so it is as far behind as what it reads.
    const above = model.definition.parents.map((parent) => lags.get(parent));
    return above.includes('stale') ? 'stale' : above.includes('gaps') ? 'gaps' : 'fresh';
  };
  return new Map(
    graph.models.map((model) => {
      const states = statesOf(model);
      const tables = graph.eras(model).map(({ table }) => nodeId(table));
      const [failure = null] = states.failed.length > 0 ? tables.flatMap((id) => failures.get(id) ?? []) : [];
      const lag = lagOf(model, states);
      lags.set(model.name, lag);
      const health = tables.some((id) => building.has(id)) ? 'building' : failure ? 'failing' : lag;
      return [model.name, { health, states, failure }];
    }),
  );
}

async function readBuilding(tx: Transaction, environment: string): Promise<Set<string>> {
  const building = new Set<string>();
  for (const job of await listJobs(tx, 0)) {
    if (job.environment !== environment || job.paused || job.phase === 'awaiting_approval') continue;
    for (const { model, state } of (await statusOf(tx, job, '')).models) if (state === 'building') building.add(model);
  }
  return building;
}
