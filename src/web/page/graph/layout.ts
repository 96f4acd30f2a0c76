import { Graph, layout } from '@dagrejs/dagre';

export const CARD = { width: 208, height: 54 };

export interface Linked {
  readonly name: string;
  readonly parents: readonly string[];
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Edge {
  readonly from: string;
  readonly to: string;
  /** What it passes on its way round other cards. */
  readonly via: readonly Point[];
}

export interface Layout {
  /** Each card's top left corner, in reading order. */
  readonly places: ReadonlyMap<string, Point>;
  readonly edges: readonly Edge[];
  readonly width: number;
  readonly height: number;
  /** In layers of tiles, with too many edges to draw them all. */
  readonly isDense: boolean;
}

/** dagre's time grows with the number of layers that edges cross. Below this, it takes a fraction of a second. */
const MOST_ROUTED = 500;

/** Parents come before their children. Those that are not among the nodes are left out. */
export function layOut(nodes: readonly Linked[]): Layout {
  const depths = new Map<string, number>();
  const edges: Edge[] = [];
  let effort = nodes.length;
  for (const { name, parents } of nodes) {
    const known = [...new Set(parents)].filter((parent) => depths.has(parent));
    const above = known.map((parent) => depths.get(parent) ?? 0);
    const depth = Math.max(-1, ...above) + 1;
    depths.set(name, depth);
    edges.push(...known.map((from) => ({ from, to: name, via: [] })));
    effort += above.reduce((sum, other) => sum + depth - other, 0);
  }
  return effort > MOST_ROUTED ? inLayers(depths, edges) : routed([...depths.keys()], edges);
}

function routed(names: readonly string[], edges: readonly Edge[]): Layout {
  // By number, since dagre keeps its nodes in plain objects, where a name such as `constructor` is taken.
  const ids = new Map(names.map((name, i) => [name, `n${i}`]));
  const idOf = (name: string) => ids.get(name) ?? '';
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 22, ranksep: 52, edgesep: 10 });
  for (const name of names) graph.setNode(idOf(name), { ...CARD });
  for (const { from, to } of edges) graph.setEdge(idOf(from), idOf(to), {});
  layout(graph);
  const places = names.map((name) => {
    const { x, y } = graph.node(idOf(name)) as Point;
    return [name, { x: x - CARD.width / 2, y: y - CARD.height / 2 }] as const;
  });
  const { width = 0, height = 0 } = graph.graph() as Partial<typeof CARD>;
  return {
    places: new Map(places.sort(([, a], [, b]) => a.x - b.x || a.y - b.y)),
    edges: edges.map((edge) => {
      const { points } = graph.edge(idOf(edge.from), idOf(edge.to)) as { points: Point[] };
      // Its points alternate: between two layers, and in one.
      return { ...edge, via: points.slice(1, -1).filter((_, i) => i % 2 === 1) };
    }),
    width,
    height,
    isDense: false,
  };
}

/** Each layer is a block, sorted by name and wrapped so that the whole is about as wide as a screen. */
function inLayers(depths: ReadonlyMap<string, number>, edges: readonly Edge[]): Layout {
  const [across, down, between] = [CARD.width + 20, CARD.height + 16, 160];
  const layers: string[][] = [];
  for (const [name, depth] of depths) (layers[depth] ??= []).push(name);
  const rows = Math.ceil(Math.sqrt((depths.size * across) / down / 1.6));
  const { compare } = new Intl.Collator('en', { numeric: true });
  const places = new Map<string, Point>();
  let [left, height] = [0, 0];
  for (const layer of layers) {
    for (const [i, name] of layer.sort(compare).entries())
      places.set(name, { x: left + Math.floor(i / rows) * across, y: (i % rows) * down });
    left += Math.ceil(layer.length / rows) * across + between;
    height = Math.max(height, Math.min(rows, layer.length) * down);
  }
  return { places, edges, width: left - between, height, isDense: true };
}

export function pathOf({ from, to, via }: Edge, places: Layout['places']): string {
  const [start, end] = [places.get(from), places.get(to)];
  if (!start || !end) return '';
  let last = { x: start.x + CARD.width, y: start.y + CARD.height / 2 };
  let path = `M${last.x} ${last.y}`;
  const curveTo = (x: number, y: number, onTo: number) => {
    const middle = (last.x + x) / 2;
    path += `C${middle} ${last.y} ${middle} ${y} ${x} ${y}H${onTo}`;
    last = { x: onTo, y };
  };
  for (const { x, y } of via) curveTo(x - CARD.width / 2, y, x + CARD.width / 2);
  curveTo(end.x - 8, end.y + CARD.height / 2, end.x - 1);
  return `${path}m-5-4l5 4l-5 4`;
}

/** A node with all that it comes from and all that comes from it. Parents come before their children. */
export function lineageOf(nodes: readonly Linked[], name: string): Set<string> {
  const [above, below] = [new Set([name]), new Set([name])];
  for (const node of nodes) if (node.parents.some((parent) => below.has(parent))) below.add(node.name);
  for (const node of nodes.toReversed()) if (above.has(node.name)) for (const parent of node.parents) above.add(parent);
  return new Set([...above, ...below]);
}
