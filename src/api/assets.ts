import type { Kind } from '../model/kind.ts';
import { isPartitioned, type Model } from '../model/model.ts';
import type { IntervalState } from '../plan/interval-states.ts';
import { loadProject } from '../project/load.ts';
import { toIso } from '../time/instant.ts';
import { FOREVER } from '../time/span.ts';
import { countIntervals } from '../time/unit.ts';
import { readDeploymentLike, readServed } from './deployed.ts';
import { readConditions, type Condition, type Health } from './health.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { select, selectIn } from './selection.ts';
import type { Session } from './session.ts';

/** A model or a source, as a node of a graph. */
export interface AssetNode {
  readonly name: string;
  /** `AUDIT` is a standalone audit, whose parents are what it checks. */
  readonly kind: Kind['name'] | 'SOURCE' | 'AUDIT';
  /** The models and sources that its rows come from. */
  readonly parents: readonly string[];
}

export interface AssetSummary extends AssetNode {
  /** Null for a source. */
  readonly health: Health | null;
  /** How many intervals are in each state. Null unless it is filled by interval. */
  readonly counts: Readonly<Record<IntervalState, number>> | null;
  /** The end of its latest done interval. Null for a view, a seed, a source, and a table with nothing done. */
  readonly doneUntil: string | null;
  /** Only an asset in TypeScript has one. */
  readonly group: string | null;
  readonly owner: string | null;
  readonly tags: readonly string[];
}

export interface DagOptions {
  /** Selectors. Default: every model. The sources that the chosen models read come with them. */
  readonly selectModels?: readonly string[];
}

export type AssetOptions = DagOptions & Pick<TimeOptions, 'executionTime'>;

type Defined = Pick<Model, 'definition'>;

/** Sources first, then the models, parents before children. */
export function listAssets(session: Session, environment: string, options: AssetOptions): Promise<AssetSummary[]> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const models = selectIn(session.config.root, options.selectModels, graph) ?? graph.models;
    const conditions = await readConditions(tx, graph, outlookOf(environment, options, state.now));
    return [
      ...sourcesOf(models).map(summariseSource),
      ...models.map((one) => summarise(one, conditions.get(one.name))),
    ];
  });
}

/** What a plan deploys. Null once the janitor has removed that. */
export function readPlannedGraph(session: Session, planId: string): Promise<AssetNode[] | null> {
  return session.read(async (tx) => {
    if ((await tx.rows('SELECT FROM tidemark.deployments WHERE id = $1', [planId])).length === 0) return null;
    return withSources((await readDeploymentLike(session, tx, planId)).graph.models);
  });
}

export async function readFileGraph(session: Session, { selectModels = [] }: DagOptions): Promise<AssetNode[]> {
  const all = [...(await loadProject(session.location)).definitions.values()];
  const chosen = selectModels.length > 0 ? select(session.config.root, selectModels, all) : undefined;
  return withSources(all.filter(({ name }) => chosen?.has(name) ?? true).map((definition) => ({ definition })));
}

const withSources = (models: readonly Defined[]) => [...sourcesOf(models).map(sourceNode), ...models.map(nodeOf)];

export function sourcesOf(models: readonly Defined[]): string[] {
  return [...new Set(models.flatMap(({ definition }) => definition.sources.map(({ name }) => name)))].sort();
}

const sourceNode = (name: string): AssetNode => ({ name, kind: 'SOURCE', parents: [] });

export function nodeOf({ definition: { name, kind, parents, dependencies, sources, isAudit } }: Defined): AssetNode {
  return {
    name,
    kind: isAudit ? 'AUDIT' : kind.name,
    parents: [...(isAudit ? dependencies : parents), ...sources.map((source) => source.name)],
  };
}

export function summariseSource(name: string): AssetSummary {
  return { ...sourceNode(name), health: null, counts: null, doneUntil: null, group: null, owner: null, tags: [] };
}

export function summarise(model: Model, condition: Condition | undefined): AssetSummary {
  const { kind, schedule, metadata, asset } = model.definition;
  const count = (state: IntervalState) => countIntervals(condition?.states[state] ?? [], schedule);
  const end = condition?.states.done.at(-1)?.end ?? FOREVER;
  return {
    ...nodeOf(model),
    health: condition?.health ?? null,
    counts: isPartitioned(model)
      ? { done: count('done'), missing: count('missing'), stale: count('stale'), failed: count('failed') }
      : null,
    doneUntil: end >= FOREVER || kind.name === 'VIEW' ? null : toIso(end),
    group: asset?.group ?? null,
    owner: metadata.owner ?? null,
    tags: metadata.tags,
  };
}
