import { TidemarkError } from '../errors.ts';
import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isExpendable, isPartitioned, isTimeRange, isView, nodeId, type Model } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import { merge, subtract, type Span } from '../time/span.ts';
import { unlessUtc } from '../time/zone.ts';
import { listSome } from '../words.ts';
import { servedToday } from './demand.ts';
import { forecast, intervalsIn, isGuarded, type Forecast } from './forecast.ts';
import { findHazards } from './hazards.ts';
import { describeHooks } from './hooks.ts';
import { coverage, ledgerOf, type Ledgers, type Outlook, type Situation } from './ledger.ts';
import { refillsBefore } from './refills.ts';
import type { Change, Hazard, IsoSpan, PlanSummary, PlanTarget } from './plan.ts';
import type { ViewChange } from './publication.ts';
import { isAssumed, scopeTest, servedGraph, type Scope } from './scope.ts';
import { imagineUpset } from './staleness.ts';
import { gapWarnings, holdWarnings, metadataWarnings, restatementWarnings } from './warnings.ts';
import { staleModels } from './work.ts';

export interface PlanFacts {
  readonly deployment: PlanTarget['deployment'];
  /** The environment as it is now, if it exists. */
  readonly current?: Deployment;
  /** What the changes are counted from. */
  readonly base?: Deployment;
  readonly changes: readonly Change[];
  readonly ledgers: Ledgers;
  /** The relations that exist. */
  readonly relations: ReadonlySet<string>;
  readonly views: readonly ViewChange[];
  readonly outlook: Outlook;
  readonly scope: Scope;
  /** Fill every gap of prod, not only those around the changes. */
  readonly fillsAll: boolean;
  readonly hazards: readonly Hazard[];
  readonly warnings: readonly string[];
}

export function toIsoSpans(spans: readonly Span[]): IsoSpan[] {
  return spans.map(({ start, end }) => [toIso(start), toIso(end)]);
}

export function buildPlan(facts: PlanFacts): { summary: Omit<PlanSummary, 'lint'>; target: PlanTarget } {
  const { deployment, current, base, changes, ledgers, outlook, scope, views } = facts;
  const { graph, environment } = deployment;
  const isProd = environment === PROD;
  const { restatement } = scope;
  const restated = restatement && imagineUpset(graph, ledgers, { restatement }, isProd);
  const situation = { graph, ledgers: restated?.ledgers ?? ledgers, outlook };
  const changed = changes.flatMap(({ model }) => graph.find(model) ?? []);
  const repairs = findRepairs(facts);

  const affected = graph.withAncestors([...changed, ...repairs, ...staleModels(situation)]);
  const isInScope = scopeTest(scope, situation);
  const isServed = (model: Model) => isGuarded(model, ledgers);
  const writes = (model: Model) =>
    isInScope(model) && (!isServed(model) || (isProd && (facts.fillsAll || affected.has(model))));
  const isLeftOut = (model: Model) => !isServed(model) && (!isInScope(model) || isAssumed(model, scope, situation));
  const served = servedGraph(current, scope);
  const work = forecastWithRefills(situation, writes, served);
  refuseLostRows(work, isLeftOut, situation, served);

  const filled = work.filter(({ model, gaps, restart }) => (gaps.length > 0 || restart) && !isView(model));
  const audited = work.filter(
    ({ model, gaps, unchecked, restart }) => (unchecked.length > 0 && !restart) || (isView(model) && gaps.length > 0),
  );
  const hookNotes = describeHooks(current, deployment);
  const summary = {
    environment,
    comparedWith: base?.environment ?? null,
    executionTime: toIso(outlook.executionTime),
    restates: restatement?.names ?? [],
    changes,
    spared: findSpared(graph, base?.graph, changes),
    backfills: filled.map(({ model, gaps, restart }) => ({
      model: model.name,
      retiredAs: model.version.role === 'retired' ? nodeId(model) : undefined,
      isCopy: restart?.entries.length ? true : undefined,
      intervals: toIsoSpans(gaps),
      timeZone: unlessUtc(model.definition.schedule.zone),
      isWhole: !isPartitioned(model),
      intervalCount: intervalsIn(model, gaps),
      afterApproval: isServed(model),
      isComputed: !isAssumed(model, scope, situation),
    })),
    audits: audited.map(({ model }) => model.name),
    repairs: [...new Set(repairs.map(({ name }) => name))],
    views: views.map(({ name }) => name),
    hazards: [...facts.hazards, ...findHazards({ graph, deployed: base?.graph, changes, work, ledgers, isLeftOut })],
    warnings: [
      ...facts.warnings,
      ...hookNotes,
      ...work.flatMap(holdWarnings),
      ...(restated ? restatementWarnings(restated, situation) : []),
      ...gapWarnings(
        work.filter(({ model }) => isInScope(model)),
        isProd,
      ),
      ...changed.flatMap(metadataWarnings),
    ],
    isEmpty:
      changes.length +
        views.length +
        repairs.length +
        (current ? filled.length + audited.length + hookNotes.length : 0) ===
      0,
  };
  const refresh = facts.fillsAll || !isProd ? undefined : [...changed, ...repairs].map(({ name }) => name);
  return { summary, target: { deployment, basedOn: current?.id ?? null, outlook, ...scope, refresh } };
}

function forecastWithRefills(
  situation: Situation,
  writes: (model: Model) => boolean,
  served: Graph | undefined,
): Forecast[] {
  const work = forecast(situation, writes, served);
  const refills = refillsBefore(work, situation);
  if (refills.size === 0) return work;
  const { ledgers } = imagineUpset(
    situation.graph,
    situation.ledgers,
    { refills },
    situation.outlook.environment === PROD,
  );
  return forecast({ ...situation, ledgers }, writes, served);
}

function findRepairs({ deployment, current, relations, views }: PlanFacts): Model[] {
  const lostViews = new Set(views.filter(({ before, after }) => before === after).map(({ after }) => after));
  return deployment.graph.nodes.filter((model) => {
    const { relation } = model.version;
    const hasVanished = current?.graph.withRelation(relation) !== undefined && !relations.has(relation);
    return lostViews.has(model) || (hasVanished && !isExpendable(model));
  });
}

/** The tables below a change that stay as they are. */
function findSpared(graph: Graph, deployed: Graph | undefined, changes: readonly Change[]): string[] {
  const below = graph.withDescendants(
    changes.flatMap(({ model, change }) => (change === 'direct' || change === 'indirect' ? [graph.get(model)] : [])),
  );
  return graph.models
    .filter(
      (model) =>
        below.has(model) &&
        model.definition.kind.name !== 'VIEW' &&
        deployed?.find(model.name)?.version.relation === model.version.relation,
    )
    .map(({ name }) => name);
}

/** No flag makes prod publish a table that was not built, or one with less history than readers have. */
function refuseLostRows(
  work: readonly Forecast[],
  isLeftOut: (model: Model) => boolean,
  situation: Situation,
  served: Graph | undefined,
): void {
  const { ledgers, outlook } = situation;
  const lacking = work.filter(({ model, gaps, waiting, restart }) => {
    const covered = merge([
      ...coverage(restart ?? ledgerOf(ledgers, model), outlook),
      ...(isLeftOut(model) ? [] : gaps),
    ]);
    // A new era may begin empty: the closed ones have what readers see.
    const isWholeModel = outlook.environment === PROD && !(model.version.role === 'open' && isTimeRange(model));
    const isUnbuilt = isWholeModel && isLeftOut(model) && covered.length + gaps.length === 0 && waiting.length > 0;
    return (
      isUnbuilt ||
      ((isPartitioned(model) || isLeftOut(model)) &&
        subtract(servedToday(model, served, situation), covered).length > 0)
    );
  });
  if (lacking.length === 0) return;
  const remedy = lacking.some(({ model }) => isLeftOut(model))
    ? 'let the plan backfill them, or use another environment without --no-gaps'
    : "a parent cannot be filled that far yet, as when its intervals are longer than its reader's. Change their crons together";
  throw new TidemarkError(
    `${outlook.environment} would publish ${listSome(lacking.map(({ model }) => model.name))} without rows that readers need; ${remedy}.`,
  );
}
