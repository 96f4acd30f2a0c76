import { isRouter, type Model } from '../model/model.ts';
import type { Situation } from '../plan/ledger.ts';
import { sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import { missingIndexes, readIndexes } from '../warehouse/indexes.ts';
import { DATA_SCHEMA, physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import type { Inspection } from './checking.ts';

/** A key that every era of a model holds unique must not repeat between them either. */
export async function checkAcrossEras(
  tx: Transaction,
  inspection: Inspection,
  table: Model,
  span: Span,
  { graph }: Situation,
): Promise<void> {
  const router = graph.children(table).find((child) => isRouter(child) && child.version.role === undefined);
  const eras = router ? graph.eras(router) : [];
  if (!router || eras.length < 2) return;
  const shared = router.definition.checks.filter(
    ({ test, digest, source }) =>
      test.type === 'unique' &&
      source === undefined &&
      eras.every((era) => era.table.definition.checks.some((check) => check.digest === digest)),
  );
  if (shared.length === 0) return;
  // An era that was only ever loaded has no index of its keys until the promotion.
  const tables = eras.map((era) => era.table);
  const existing = await readIndexes(tx, tables);
  const canLookUp = tables.every((era) => missingIndexes(era, existing).length === 0);
  // Without statistics, the planner reads the era's whole time index again for each key.
  const own = physical(table.version.relation);
  const unknown = await tx.rows('SELECT FROM pg_stats WHERE schemaname = $1 AND tablename = $2 HAVING count(*) = 0', [
    DATA_SCHEMA,
    table.version.relation,
  ]);
  if (canLookUp && unknown.length > 0) tx.defer(sql`ANALYZE ${own}`);
  await inspection.check(router, shared, span, canLookUp);
}
