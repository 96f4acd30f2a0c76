import type { LineageEdge } from '../index.ts';

export function asMermaid(
  names: readonly string[],
  edges: readonly LineageEdge[],
  isDotted?: (edge: LineageEdge) => boolean,
): string {
  const keys = new Map(names.map((name, i) => [name, `n${i}`]));
  return [
    'flowchart LR',
    ...names.map((name, i) => `  n${i}["${mermaidText(name)}"]`),
    ...edges.map(
      (edge) => `  ${keys.get(edge.from) ?? ''} ${isDotted?.(edge) ? '-.->' : '-->'} ${keys.get(edge.to) ?? ''}`,
    ),
  ].join('\n');
}

/** Mermaid reads HTML and Markdown inside quotes, so all but the plainest characters become entity codes. */
function mermaidText(text: string): string {
  return text.replace(/[^\p{L}\p{N}_. ]/gu, (character) => `#${character.codePointAt(0) ?? 0};`);
}
