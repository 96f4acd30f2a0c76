import { isRouter, type Model } from '../model/model.ts';
import type { Situation } from '../plan/ledger.ts';
import type { Span } from '../time/span.ts';
import { checkSpan } from './checking.ts';
import type { Bench } from './pieces.ts';

/** A key that every era of a model holds unique must not repeat between them either. */
export async function checkAcrossEras(bench: Bench, table: Model, span: Span, { graph }: Situation): Promise<void> {
  const router = graph.children(table).find((child) => isRouter(child) && child.version.role === undefined);
  const eras = router ? graph.eras(router) : [];
  if (!router || eras.length < 2) return;
  const shared = router.definition.checks.filter(
    ({ test, digest }) =>
      test.type === 'unique' &&
      eras.every((era) => era.table.definition.checks.some((check) => check.digest === digest)),
  );
  if (shared.length > 0) await checkSpan(bench, router, shared, span, true);
}
