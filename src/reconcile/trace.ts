import type { Graph } from '../model/graph.ts';
import { carriesState, isTimeRange, isView } from '../model/model.ts';
import type { Sql } from '../sql/text.ts';
import { ifPossible } from './attempt.ts';
import { compareWithSource } from './compare.ts';
import { bisect, layersOf, renamed, type Layer, type LayerState } from './layers.ts';
import { accountedRows, computedRows, publishedRows } from './model-rows.ts';
import { Pair } from './pair.ts';
import { clockOf, sideOf, type Subject } from './subject.ts';

/** Why a layer's rows are wrong: its query would now give the right ones, it would not, or they are held back. */
export type Fault = 'stale' | 'query' | 'quarantine';

/** Finds the layer in which the break of one interval first appears, and what is wrong there, if that can be told. */
export async function trace(pair: Pair, subject: Subject, graph: Graph) {
  const [ours, theirs] = pair.sides;
  const { intervals, bindings } = subject;
  const [own] = await compareWithSource(pair, intervals);
  const stateOf = async (layer: Layer, rows: Sql | undefined): Promise<LayerState> => {
    const { format } = layer.model && isTimeRange(layer.model) ? clockOf(layer.model) : ours.clock;
    const side = sideOf(subject, ours.reader, renamed(layer, rows), { ...ours.clock, format });
    const found = await ifPossible(pair, () => compareWithSource(new Pair(pair.test, [side, theirs]), intervals));
    if (found?.every(({ isBreach }) => !isBreach)) return 'agrees';
    return found && found[0]?.actual === own?.actual ? 'breaks' : 'differs';
  };

  const all = layersOf(pair.test, subject.model, graph);
  const states = new Map<Layer | undefined, LayerState>([[all.at(-1), 'breaks']]);
  const first = await bisect(all, async (layer) => {
    const state = await stateOf(layer, layer.model && publishedRows(layer.model));
    states.set(layer, state);
    return state;
  });

  const faultOfFirst = async (): Promise<Fault | undefined> => {
    const { model } = first;
    if (!model) return undefined;
    const [span] = intervals ?? [];
    const table =
      graph.eras(model).findLast(({ start }, i) => i === 0 || start <= (span?.start ?? Infinity))?.table ?? model;
    if (isView(table)) return 'query';
    const holdsBack = model !== subject.model && table.definition.checks.some(({ sieve }) => sieve);
    if (holdsBack && (await stateOf(first, accountedRows(model, bindings, undefined))) === 'agrees')
      return 'quarantine';
    // Its query alone must give the rows.
    const { query, preStatements } = table.definition;
    if (!query || preStatements.length > 0 || (carriesState(table) && !span)) return undefined;
    const { execution } = bindings.times;
    const state = await stateOf(
      first,
      computedRows(table, span ?? { start: table.version.start, end: execution }, execution),
    );
    return state === 'agrees' ? 'stale' : state === 'breaks' && !holdsBack ? 'query' : undefined;
  };
  const layers = all.flatMap((layer) => {
    const state = states.get(layer);
    return state ? [{ name: layer.name, state }] : [];
  });
  return { first, layers, fault: await faultOfFirst() };
}
