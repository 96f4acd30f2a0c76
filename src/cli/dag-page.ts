// The graph as one file, with no script and nothing to fetch, so that it can be mailed or kept by a CI job.
import { groupBy } from '../groups.ts';
import type { AssetNode } from '../index.ts';
import { kindWords } from '../web/page/format.ts';
import { CARD, layOut, pathOf, type Edge } from '../web/page/graph/layout.ts';
import { markupText } from './text.ts';

const MARGIN = 16;
/** More than these are squeezed into the card. */
const FITTING_CHARACTERS = 24;

const STYLE = `
:root { color-scheme: light dark; font: 14px system-ui, sans-serif }
h1, p { margin: ${MARGIN}px }
path { fill: none; stroke: GrayText; pointer-events: none }
.dense { opacity: 0.15 }
rect { fill: Canvas; stroke: GrayText }
text { fill: CanvasText; font: 13px ui-monospace, monospace }
text + text { fill: GrayText; font: 12px system-ui, sans-serif }
.SOURCE rect { stroke-dasharray: 4 }
g { outline: none }
g path { display: none }
g:is(:hover, :focus) :is(path, rect) { display: inline; stroke: #2f6fed; stroke-width: 2 }`;

export function dagPage(project: string, nodes: readonly AssetNode[]): string {
  const { places, edges, width, height, isDense } = layOut(nodes);
  const draw = (some: readonly Edge[] = []) => some.map((edge) => pathOf(edge, places)).join('');
  const [leaving, arriving] = [groupBy(edges, ({ from }) => from), groupBy(edges, ({ to }) => to)];
  const cards = nodes.map(({ name, kind }) => {
    const { x = 0, y = 0 } = places.get(name) ?? {};
    const squeeze =
      name.length > FITTING_CHARACTERS ? ` textLength="${CARD.width - 20}" lengthAdjust="spacingAndGlyphs"` : '';
    return [
      `<g class="${kind}" tabindex="0"><title>${markupText(name)}</title>`,
      `<path d="${draw(arriving.get(name))}${draw(leaving.get(name))}"/>`,
      `<rect x="${x}" y="${y}" width="${CARD.width}" height="${CARD.height}" rx="8"/>`,
      `<text x="${x + 10}" y="${y + 22}"${squeeze}>${markupText(name)}</text>`,
      `<text x="${x + 10}" y="${y + 41}">${kindWords(kind)}</text></g>`,
    ].join('');
  });
  const [across, down] = [width, height].map((size) => Math.max(0, size) + 2 * MARGIN) as [number, number];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>${markupText(project)}</title>
<style>${STYLE}</style>
<h1>${markupText(project)}</h1>
<p>Data flows from left to right. Point at a model to light up its edges.</p>
<svg width="${across}" height="${down}" viewBox="${-MARGIN} ${-MARGIN} ${across} ${down}">
<path${isDense ? ' class="dense"' : ''} d="${draw(edges)}"/>
${cards.join('\n')}
</svg>
`;
}
