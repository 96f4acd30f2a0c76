import { PROD } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, type Model } from '../model/model.ts';
import { axisOf } from '../plan/axis.ts';
import { sql } from '../sql/text.ts';
import { readDeployment } from '../state/deployments.ts';
import type { Inventory } from '../state/inventory.ts';
import { readLedgersOf } from '../state/ledgers.ts';
import { describeSpan } from '../time/instant.ts';
import { merge, type Span } from '../time/span.ts';
import { readOwnRelations } from '../warehouse/catalog.ts';
import { compareTables } from '../warehouse/checksums.ts';
import { physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { listSome } from '../words.ts';
import { lastServedIn } from './usage.ts';

/**
 * Sources get purged, and nothing tells us. So a table of history that prod once served counts as recomputable only
 * where prod has in fact computed it again. Gives, for each of the others, why it may be the only copy.
 */
export async function findSoleCopies(
  tx: Transaction,
  inventory: Inventory,
  tables: readonly string[],
): Promise<Map<string, string>> {
  const servedIn = lastServedIn(inventory);
  const existing = await readOwnRelations(tx);
  const suspects = tables.filter((table) => servedIn.has(table) && existing.has(table));
  const prodId = inventory.environments.find(({ name }) => name === PROD)?.deployment;
  const prod = suspects.length > 0 && prodId ? (await readDeployment(tx, prodId)).graph : undefined;

  const reasons = new Map<string, string>();
  const copied = new Set(prod?.nodes.flatMap(({ version }) => version.continues?.relation ?? []));
  for (const id of new Set(suspects.flatMap((table) => servedIn.get(table) ?? []))) {
    const wanted = new Set(suspects.filter((table) => servedIn.get(table) === id));
    for (const model of (await readDeployment(tx, id)).graph.nodes) {
      copied.add(model.version.continues?.relation ?? '');
      if (!wanted.has(model.version.relation) || !isPartitioned(model)) continue;
      const reason = await whatProdLacks(tx, model, prod, existing);
      if (reason) reasons.set(model.version.relation, reason);
    }
  }
  // All that such a table held went into the copy that prod served next.
  return new Map([...reasons].filter(([table]) => !copied.has(table)));
}

async function whatProdLacks(
  tx: Transaction,
  old: Model,
  prod: Graph | undefined,
  existing: ReadonlySet<string>,
): Promise<string | undefined> {
  const { relation } = old.version;
  const [probe] = await tx.run(sql`SELECT FROM ${physical(relation)} LIMIT 1`);
  if (!probe?.rowCount) return undefined;
  const heir = prod?.find(old.name);
  if (!heir || !existing.has(heir.version.relation)) return `prod once served it, and no longer has ${old.name}`;
  const axis = timeAxisOf(old);
  if (axis === undefined || axis !== timeAxisOf(heir))
    return `prod once served it, and its history cannot be compared with that of today's ${old.name}`;

  // By the old table's intervals, which the spans of its ledger fit.
  const today = { ...old, version: heir.version };
  const emptied: Span[] = [];
  for (const span of merge((await readLedgersOf(tx, [relation])).get(relation)?.entries ?? []))
    emptied.push(...(await compareTables(tx, today, relation, span, [[]])).flatMap((result) => result.emptied));
  const spans = merge(emptied).map((span) => describeSpan(span, old.definition.schedule.zone));
  return emptied.length > 0 ? `prod once served it, and now has no rows for ${listSome(spans, 3)}` : undefined;
}

function timeAxisOf(model: Model): string | undefined {
  const { kind, schedule } = model.definition;
  if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE') return undefined;
  return JSON.stringify([
    kind.timeColumn,
    kind.timeFormat,
    model.version.columns.find(({ name }) => name === kind.timeColumn)?.type,
    axisOf(model)?.isLocal && schedule.zone,
  ]);
}
