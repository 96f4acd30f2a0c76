import { required, TidemarkError } from '../errors.ts';
import { Graph } from '../model/graph.ts';
import { isView, type Model } from '../model/model.ts';
import { orderByDependency } from '../model/order.ts';
import { DAWN, FOREVER } from '../time/span.ts';
import { ceil } from '../time/unit.ts';

/** The relations that must exist before a node's does. */
function relationsRead({ definition, version }: Model): string[] {
  return (
    version.eras?.map(({ relation }) => relation) ??
    definition.dependencies.flatMap((name) => version.inputs[name] ?? [])
  );
}

/**
 * Completes a graph with its closed eras, and with the ancestors that they were made with where those have changed
 * since. They come from the earlier graphs, the first of which has the last word.
 */
export function withRetired(live: readonly Model[], earlier: readonly (Graph | undefined)[]): Graph {
  if (live.every(({ version }) => !version.eras)) return new Graph(live);
  const nodes = new Map(live.map((node) => [node.version.relation, node]));
  for (const node of nodes.values()) {
    const itself = node.version.eras ? undefined : node.version.inputs[node.name];
    for (const relation of [...relationsRead(node), ...(itself ? [itself] : [])].filter((read) => !nodes.has(read))) {
      const old = required(earlier.flatMap((graph) => graph?.withRelation(relation) ?? [])[0], `relation ${relation}`);
      nodes.set(relation, { ...old, version: { ...old.version, role: 'retired', forward: undefined } });
    }
  }

  const { ordered, cycles } = orderByDependency(
    Array.from(nodes, ([name, node]) => ({ name, node, dependencies: relationsRead(node) })),
  );
  const [cycle] = cycles;
  if (cycle) {
    const names = cycle.map((relation) => nodes.get(relation)?.name).join(' -> ');
    throw new TidemarkError(
      `A closed era reads a model that now reads it: ${names}. Remove that read, or use --reprocess-model.`,
    );
  }
  return new Graph(withEnds(ordered.map(({ node }) => node)));
}

/** A retired table is filled as far as its era goes, or a retired reader needs it. */
function withEnds(nodes: readonly Model[]): Model[] {
  const needed = new Map<string, number>();
  const need = (relation: string, time: number) => needed.set(relation, Math.max(time, needed.get(relation) ?? DAWN));
  return nodes
    .toReversed()
    .map((node) => {
      const { role, relation, eras, start } = node.version;
      const end = needed.get(relation) ?? start;
      const until = role !== 'retired' ? undefined : isView(node) ? end : ceil(end, node.definition.schedule);
      if (eras) eras.forEach((era, i) => need(era.relation, Math.min(eras[i + 1]?.from ?? FOREVER, until ?? FOREVER)));
      else if (until !== undefined) for (const read of relationsRead(node)) need(read, until);
      return until === undefined ? node : { ...node, version: { ...node.version, until } };
    })
    .reverse();
}
