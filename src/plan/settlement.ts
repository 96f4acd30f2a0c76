import { required } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import { isRouter, type Model } from '../model/model.ts';
import { coverageEndsOf } from './forward.ts';
import type { Ledgers } from './ledger.ts';
import { withRetired } from './retirement.ts';
import { place } from './succession.ts';

/** The models that a plan changes forward-only. */
export function forwardedIn(graph: Graph, prod: Graph | undefined): Model[] {
  return graph.models.filter(
    ({ name, version }) => version.forward && prod?.find(name)?.version.relation !== version.relation,
  );
}

/**
 * Prod goes on while a plan waits. This moves each boundary that nobody gave to where prod's coverage ends now, so
 * that no interval that readers have seen changes its logic. Hashes leave the boundaries out, and stay as they are.
 */
export function settleBoundaries(graph: Graph, prod: Graph, prodId: string, ledgers: Ledgers): Graph {
  const reprocessed = new Set(
    graph.models.filter((model) => !isRouter(model) && !model.version.forward).map(({ name }) => name),
  );
  const heritage = { prod, base: graph, salt: prodId, coverageEnds: coverageEndsOf(prod, ledgers), reprocessed };
  const moving = graph.withDescendants(forwardedIn(graph, prod).flatMap(({ name }) => graph.node(name) ?? []));
  const settled = new Map<string, Model>();
  const get = (name: string) => required(settled.get(name), `model ${name}`);

  const live = graph.models.flatMap((model) => {
    const { name, definition, version } = model;
    const table = required(graph.node(name), `table of ${name}`);
    const inputs = Object.fromEntries(definition.dependencies.map((parent) => [parent, get(parent).version.relation]));
    const draft = { ...table, version: { ...table.version, role: undefined, start: version.start, inputs } };
    const nodes = moving.has(model)
      ? place(draft, definition.parents.map(get), heritage)
      : [...new Set([table, model])];
    settled.set(name, required(nodes.at(-1), name));
    return nodes;
  });
  return withRetired(live, [prod, graph]);
}
