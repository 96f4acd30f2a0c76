import { givenCategory, isVouchedFor } from '../model/categorization.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isRouter, isView, type Model } from '../model/model.ts';
import { describeSpan } from '../time/instant.ts';
import { finalEnd } from '../time/schedule.ts';
import { merge, subtract, type Span } from '../time/span.ts';
import { floor } from '../time/unit.ts';
import { listSome } from '../words.ts';
import type { Forecast } from './forecast.ts';
import { ledgerOf, type Ledgers } from './ledger.ts';
import type { Change, Hazard } from './plan.ts';

export interface HazardFacts {
  readonly graph: Graph;
  readonly deployed?: Graph;
  readonly changes: readonly Change[];
  readonly work: readonly Forecast[];
  readonly ledgers: Ledgers;
  /** Whether the plan's flags keep a model from being computed. */
  readonly isLeftOut: (model: Model) => boolean;
}

/** What a reviewer should weigh before approving. */
export function findHazards({ graph, deployed, changes, work, ledgers, isLeftOut }: HazardFacts): Hazard[] {
  const hazards: Hazard[] = [];
  const readsSource = viewsOverSources(graph);
  const filled = new Set(work.filter(({ gaps }) => gaps.length > 0).map(({ model }) => model));

  for (const { model: name, change, columns } of changes) {
    const add = (hazard: Hazard['name'], message: string) => hazards.push({ name: hazard, model: name, message });
    if (change === 'removed') {
      if (!deployed?.find(name)?.definition.isAudit)
        add('removes-model', `${name} loses its view, and queries that name it will fail.`);
      continue;
    }
    const model = graph.get(name);
    const { definition, version } = model;
    const listed = (kind: string) =>
      listSome(columns.filter((column) => column.change === kind).map(({ column }) => column));
    if (listed('removed'))
      add('drops-column', `${name} loses ${listed('removed')}, which readers outside the project may use.`);
    if (listed('retyped')) add('retypes-column', `${name} changes the type of ${listed('retyped')}.`);
    const isRebuilt =
      !isRouter(model) && (deployed?.find(name)?.version.relation ?? version.relation) !== version.relation;
    const readsSources =
      definition.sources.length > 0 || graph.dependencies(model).some((parent) => readsSource.has(parent));
    if (isRebuilt && isPartitioned(model) && readsSources && filled.has(model)) {
      add('recomputes-history', `The history of ${name} is computed again from its sources as they are today.`);
    }
    const dropped = isRebuilt ? historyDropped(model, deployed?.find(name), ledgers) : [];
    if (dropped.length > 0)
      add(
        'drops-history',
        `${name} will no longer have ${listSome(
          dropped.map((span) => describeSpan(span, definition.schedule.zone)),
          3,
        )}, which is outside its whole intervals from start to end.`,
      );
    if (givenCategory(version) && isVouchedFor(version)) {
      add(
        'manual-category',
        `The readers of ${name} keep rows that its old logic made, since its change was categorized as non-breaking.`,
      );
    }
    if (readsSource.has(model) && definition.checks.some(({ blocking }) => blocking)) {
      add(
        'ungated-view',
        `${name} is a view that reads a source directly, so its audits cannot keep bad rows from readers. Make it FULL or incremental to gate it.`,
      );
    }
    if (version.isUnchecked)
      add('unchecked-query', `${name} needs its pre-statements to compile, so its query is unchecked until it runs.`);
  }

  for (const { model, gaps, waiting } of work) {
    if (isView(model) || gaps.length + waiting.length === 0 || !isLeftOut(model)) continue;
    hazards.push({
      name: 'not-computed',
      model: model.name,
      message: `${model.name} has intervals that are due and will not be computed.`,
    });
  }
  return hazards;
}

/** What the old table has, and the new one never will or will only once a longer interval has ended. */
function historyDropped(model: Model, before: Model | undefined, ledgers: Ledgers): Span[] {
  if (!before || !isPartitioned(before) || !isPartitioned(model)) return [];
  const { schedule } = model.definition;
  const had = merge(ledgerOf(ledgers, before).entries);
  return subtract(
    had,
    merge([{ start: model.version.start, end: Math.min(finalEnd(schedule), floor(had.at(-1)?.end ?? 0, schedule)) }]),
  );
}

/** The views that show a source's rows the moment they change. */
function viewsOverSources(graph: Graph): Set<Model> {
  const views = new Set<Model>();
  for (const model of graph.models.filter((item) => isView(item) && !isRouter(item))) {
    if (model.definition.sources.length > 0 || graph.dependencies(model).some((parent) => views.has(parent)))
      views.add(model);
  }
  return views;
}
