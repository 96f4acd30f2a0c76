import type { Command } from 'commander';
import type { AssetNode } from '../../index.ts';
import { collect, withClient, writeReport } from '../context.ts';
import { asMermaid } from '../mermaid.ts';
import { printable } from '../text.ts';

export function addDagCommand(program: Command): void {
  program
    .command('dag')
    .description("draw the graph of the project's models")
    .argument('[file]', 'write it there as a web page (default: print it as a Mermaid flowchart)')
    .option('--select-model <selector>', 'draw only these models, and the sources that they read', collect)
    .action((file: string | undefined, flags: { selectModel?: string[] }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const nodes = await tidemark.dag({ selectModels: flags.selectModel });
        if (file === undefined) return output.result({ nodes }, () => drawMermaid(nodes));
        const { dagPage } = await import('../dag-page.ts');
        writeReport(file, dagPage(tidemark.identity.project, nodes));
        output.result({ file, nodes }, () => printable(`Wrote ${file}.`));
      }),
    );
}

function drawMermaid(nodes: readonly AssetNode[]): string {
  const names = new Set(nodes.map(({ name }) => name));
  const edges = nodes.flatMap(({ name: to, parents }) => parents.map((from) => ({ from, to })));
  return asMermaid(
    [...names],
    edges.filter(({ from }) => names.has(from)),
  );
}
