import type { Graph } from '../model/graph.ts';
import type { Outlook } from '../plan/ledger.ts';
import type { Restatement } from '../plan/staleness.ts';
import { canonicalName } from '../sql/names.ts';
import { selectIn } from './selection.ts';

/** Each entry is a source's name or a selector of models. The window of the outlook is the span to restate. */
export function restatementOf(
  root: string,
  written: readonly string[],
  graph: Graph,
  { start, end, executionTime }: Outlook,
): Restatement {
  const known = new Set(graph.nodes.flatMap(({ definition }) => definition.sources.map(({ name }) => name)));
  // All that is below a source is restated anyway, so a + after its name changes nothing.
  const sourceIn = (entry: string) => [canonicalName(entry.replace(/\+$/, '')) ?? ''].filter((name) => known.has(name));
  const models =
    selectIn(
      root,
      written.filter((entry) => sourceIn(entry).length === 0),
      graph,
    ) ?? [];
  return {
    names: [...new Set([...written.flatMap(sourceIn), ...models.map(({ name }) => name)])],
    start,
    end,
    executionTime,
  };
}
