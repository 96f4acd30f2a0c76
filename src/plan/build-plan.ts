import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, type Model } from '../model/model.ts';
import { toIso } from '../time/instant.ts';
import type { Span } from '../time/span.ts';
import { listSome } from '../words.ts';
import { findChanges } from './changes.ts';
import { forecast, intervalsIn, type Forecast } from './forecast.ts';
import type { Ledgers, Outlook } from './ledger.ts';
import type { IsoSpan, PlanSummary, PlanTarget } from './plan.ts';
import type { ViewChange } from './publication.ts';
import { ledgerOf } from './work.ts';

export interface PlanFacts {
  readonly deployment: PlanTarget['deployment'];
  /** The environment as it is now, if it exists. */
  readonly current?: Deployment;
  /** What the changes are counted from. */
  readonly base?: Deployment;
  readonly ledgers: Ledgers;
  /** The relations that exist. */
  readonly relations: ReadonlySet<string>;
  readonly views: readonly ViewChange[];
  readonly outlook: Outlook;
  /** Fill every gap of prod, not only those around the changes. */
  readonly fillsAll: boolean;
  readonly warnings: readonly string[];
}

export function toIsoSpans(spans: readonly Span[]): IsoSpan[] {
  return spans.map(({ start, end }) => [toIso(start), toIso(end)]);
}

export function buildPlan(facts: PlanFacts): { summary: PlanSummary; target: PlanTarget } {
  const { deployment, current, base, ledgers, outlook, views } = facts;
  const { graph, environment } = deployment;
  const isProd = environment === PROD;
  const changes = findChanges(base?.graph, graph);
  const changed = changes.flatMap(({ model }) => graph.find(model) ?? []);
  const lostViews = new Set(views.filter(({ before, after }) => before === after).map(({ after }) => after));
  const repairs = graph.models.filter((model) => {
    const { relation } = model.version;
    return (
      lostViews.has(model) ||
      (current?.graph.find(model.name)?.version.relation === relation && !facts.relations.has(relation))
    );
  });

  const affected = graph.withAncestors([...changed, ...repairs]);
  const isServed = (model: Model) => ledgerOf(ledgers, model).guardian !== null;
  const writes = (model: Model) => !isServed(model) || (isProd && (facts.fillsAll || affected.has(model)));
  const work = forecast({ graph, ledgers, outlook }, writes, isProd ? current?.graph : undefined);
  const filled = work.filter(({ model, gaps }) => gaps.length > 0 && !isView(model));
  const audited = work.filter(
    ({ model, gaps, unchecked }) => unchecked.length > 0 || (isView(model) && gaps.length > 0),
  );
  const isEmpty = changes.length + views.length + repairs.length + (current ? filled.length + audited.length : 0) === 0;

  const summary: PlanSummary = {
    environment,
    comparedWith: base?.environment ?? null,
    executionTime: toIso(outlook.executionTime),
    changes,
    backfills: filled.map(({ model, gaps }) => ({
      model: model.name,
      intervals: toIsoSpans(gaps),
      isWhole: !isPartitioned(model),
      intervalCount: intervalsIn(model, gaps),
      afterApproval: isServed(model),
    })),
    audits: audited.map(({ model }) => model.name),
    repairs: repairs.map(({ name }) => name),
    views: views.map(({ name }) => name),
    warnings: [...facts.warnings, ...gapWarnings(work, isProd), ...modelWarnings(graph, changed)],
    isEmpty,
  };
  const refresh = facts.fillsAll || !isProd ? undefined : Array.from(affected, ({ name }) => name);
  return { summary, target: { deployment, basedOn: current?.id ?? null, outlook, refresh } };
}

function gapWarnings(work: readonly Forecast[], isProd: boolean): string[] {
  const names = (writes: boolean) =>
    work.filter((item) => item.writes === writes && item.waiting.length > 0).map(({ model }) => model.name);
  const [behind, waiting] = [names(false), names(true)];
  const warnings: string[] = [];
  if (isProd && behind.length > 0) {
    warnings.push(
      `Intervals are due in ${listSome(behind)}, which this plan leaves alone. \`tidemark run\` fills them.`,
    );
  }
  if (waiting.length > 0) {
    const cause =
      !isProd && behind.length > 0
        ? `prod's tables are fresh (${listSome(behind)}). \`tidemark run\` brings those forward`
        : 'its parents are complete';
    warnings.push(`${listSome(waiting)} will be built only as far as ${cause}.`);
  }
  return warnings;
}

function modelWarnings(graph: Graph, changed: readonly Model[]): string[] {
  const readsSource = (model: Model): boolean =>
    isView(model) &&
    (model.definition.sources.length > 0 || graph.dependencies(model).some((parent) => ungated.has(parent)));
  const ungated = new Set<Model>();
  for (const model of graph.models) if (readsSource(model)) ungated.add(model);

  return changed.flatMap((model) => {
    const { name, definition, version } = model;
    const columns = new Set(version.columns.map((column) => column.name));
    const described = [
      ...definition.metadata.grains.flat(),
      ...definition.metadata.columnDescriptions.map(([column]) => column),
    ];
    return [
      ungated.has(model) && definition.checks.some(({ blocking }) => blocking)
        ? `${name} is a view that reads a source directly, so its audits cannot keep bad rows from readers. Make it FULL or incremental to gate it.`
        : [],
      version.isUnchecked
        ? `${name} needs its pre-statements to compile, so its query is unchecked until it runs.`
        : [],
      described
        .filter((column) => !columns.has(column))
        .map((column) => `${name} has no column ${column}, which its grain or descriptions name.`),
    ].flat();
  });
}
