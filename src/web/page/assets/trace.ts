import { groupBy } from '../../../groups.ts';
import type { LineageGraph, LineageNode } from '../../../index.ts';
import { displayName } from '../../../sql/names.ts';
import type { Spotlight } from '../graph/graph.tsx';

export const columnId = (asset: string, column: string) => `${asset}.${displayName(column)}`;

export interface Trace {
  /** The columns that its values are computed from. */
  readonly from: readonly LineageNode[];
  /** The columns computed from it, and the models whose rows it decides. */
  readonly into: readonly LineageNode[];
  readonly spotlight: Spotlight;
}

/** What only decides the rows above a column is left out, or nearly every ancestor would light up. */
export function traceOf({ target, nodes, upstream, downstream }: LineageGraph): Trace {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const inputs = groupBy(
    (upstream ?? []).filter(({ from }) => byId.get(from)?.kind === 'column'),
    ({ to }) => to,
  );
  const above = new Set([target]);
  for (const id of above) for (const { from } of inputs.get(id) ?? []) above.add(from);
  const below = new Set(downstream?.map(({ to }) => to));

  const nodesOf = (ids: Iterable<string>) => [...ids].flatMap((id) => byId.get(id) ?? []);
  const columns = new Map<string, string>();
  for (const { relation, column = 'its rows' } of nodesOf([...above, ...below]))
    columns.set(relation, columns.has(relation) ? `${columns.get(relation) ?? ''}, ${column}` : column);
  const edges = [...(upstream ?? []).filter(({ from, to }) => above.has(from) && above.has(to)), ...(downstream ?? [])];
  const links = new Set(
    edges.map(({ from, to }) => JSON.stringify([byId.get(from)?.relation, byId.get(to)?.relation])),
  );
  return {
    from: nodesOf(above).slice(1),
    into: nodesOf(below),
    spotlight: { nodes: columns, hasEdge: ({ from, to }) => links.has(JSON.stringify([from, to])) },
  };
}
