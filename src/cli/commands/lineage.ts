import { Option, type Command } from 'commander';
import type { LineageEdge, LineageGraph, LineageOptions } from '../../index.ts';
import { withClient } from '../context.ts';
import { asMermaid } from '../mermaid.ts';
import { colors, printable } from '../text.ts';

interface LineageFlags extends LineageOptions {
  readonly format: 'tree' | 'mermaid';
}

export function addLineageCommand(program: Command): void {
  program
    .command('lineage')
    .description('show what a model or column comes from, and what comes from it')
    .argument('<target>', 'a model or source, or one of its columns: shop.orders, shop.orders.tax')
    .option('--upstream', 'only what it comes from')
    .option('--downstream', 'only what comes from it')
    .addOption(new Option('--format <format>', 'how to draw it').choices(['tree', 'mermaid']).default('tree'))
    .action((target: string, { format, ...options }: LineageFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const graph = await tidemark.lineage(target, options);
        output.result(graph, () => (format === 'mermaid' ? drawMermaid(graph) : drawTrees(graph)));
      }),
    );
}

function drawTrees(graph: LineageGraph): string {
  const { upstream, downstream } = graph;
  return [
    ...(upstream
      ? [
          drawTree(
            'Upstream',
            graph,
            upstream.map(({ from, to }) => ({ from: to, to: from })),
          ),
        ]
      : []),
    ...(downstream ? [drawTree('Downstream', graph, downstream)] : []),
  ].join('\n\n');
}

/** What lies beyond a node is drawn once, or diamonds would double the output at every step. */
function drawTree(title: string, { target, nodes }: LineageGraph, edges: readonly LineageEdge[]): string {
  const sources = new Set(nodes.filter(({ isSource }) => isSource).map(({ id }) => id));
  const branches = new Map(nodes.map(({ id }) => [id, [] as string[]]));
  for (const { from, to } of edges) branches.get(from)?.push(to);

  const lines = [colors.bold(title)];
  const drawn = new Set<string>();
  const pending = [{ id: target, lead: '', margin: '' }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { id, lead, margin } = next;
    const beyond = branches.get(id) ?? [];
    const note = sources.has(id) ? ' (source)' : drawn.has(id) && beyond.length > 0 ? ' (see above)' : '';
    lines.push(lead + printable(id).replaceAll('\n', '\\n') + (note && colors.dim(note)));
    if (drawn.has(id)) continue;
    drawn.add(id);
    for (const [i, branch] of beyond.toReversed().entries())
      pending.push({
        id: branch,
        lead: margin + (i === 0 ? '└─ ' : '├─ '),
        margin: margin + (i === 0 ? '   ' : '│  '),
      });
  }
  return lines.join('\n');
}

function drawMermaid({ nodes, upstream, downstream }: LineageGraph): string {
  const ofRows = new Set(nodes.filter(({ kind }) => kind === 'rows').map(({ id }) => id));
  return asMermaid(
    nodes.map(({ id }) => id),
    [...(upstream ?? []), ...(downstream ?? [])],
    ({ from, to }) => ofRows.has(from) || ofRows.has(to),
  );
}
