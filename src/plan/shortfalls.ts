import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { hasLedger, isPartitioned, isView, type Model } from '../model/model.ts';
import { describeSpan } from '../time/instant.ts';
import { subtract } from '../time/span.ts';
import { servedToday } from './demand.ts';
import { coverage, ledgerOf, type Situation } from './ledger.ts';
import type { Scope } from './scope.ts';

/** The model and, for a view, the tables and views whose rows it shows. */
export function shownBy(model: Model, graph: Graph): Model[] {
  return [...(hasLedger(model) ? [model] : []), ...(isView(model) ? graph.feeders(model) : [])];
}

/** Why the deployment is not fit to publish, once nothing more can be built. */
export function shortfalls(
  { graph, published }: Pick<Deployment, 'graph' | 'published'>,
  situation: Situation,
  served: Graph | undefined,
  { backfill }: Scope,
): string[] {
  const mayBeUnbuilt = backfill !== undefined && situation.outlook.environment !== PROD;
  const shown = new Set(Array.from(published).flatMap((name) => shownBy(graph.get(name), graph)));
  return [...shown].flatMap((model) => {
    const ledger = ledgerOf(situation.ledgers, model);
    if (!isPartitioned(model)) {
      const isBuilt =
        ledger.guardian === null ? coverage(ledger, situation.outlook).length > 0 : ledger.entries.length > 0;
      return isBuilt || mayBeUnbuilt
        ? []
        : [
            `${model.name} could not be built, since a table that it reads is not. Run \`tidemark run\`, and plan again.`,
          ];
    }
    const lost = subtract(servedToday(model, served, situation), coverage(ledger, situation.outlook));
    const shortlist = lost.slice(0, 3).map((span) => describeSpan(span, model.definition.schedule.zone));
    return lost.length === 0 ? [] : [`${model.name} lacks ${shortlist.join(', ')}, which readers have today.`];
  });
}
