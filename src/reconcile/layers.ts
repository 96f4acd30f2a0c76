// Follows a break up the lineage, to the layer in which it first appears.
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import type { Reconciliation } from '../model/reconciliation.ts';
import { bindModels } from '../sql/bind.ts';
import { foldIdentifier, splitName } from '../sql/names.ts';
import { identifier, join, sql, type Sql } from '../sql/text.ts';
import { tokenize } from '../sql/tokens.ts';

/** A model or source between the system of record and the model, with its names for the model's columns. */
export interface Layer {
  readonly name: string;
  /** Absent for a source. */
  readonly model?: Model;
  readonly columns: ReadonlyMap<string, string>;
}

function columnsNamed({ time, where, measures, checksum }: Reconciliation, { version }: Model): string[] {
  const templates = [...(time ? [time] : []), where, ...measures.map(({ actual }) => actual.value), ...checksum];
  const words = templates
    .flatMap(tokenize)
    .flatMap(({ type, text }) => (type === 'word' || type === 'quoted' ? foldIdentifier(text) : []));
  return [...new Set(words)].filter((word) => version.columns.some(({ name }) => name === word));
}

/** The input that has each of the layer's columns as one of its own. */
function layerBefore({ model, columns }: Layer, graph: Graph): Layer | undefined {
  if (!model) return undefined;
  const { definition, version } = model;
  const layers = [...definition.parents, ...definition.sources.map(({ name }) => name)].flatMap((name) => {
    const mapped = [...columns].flatMap(([ours, own]) => {
      const positions = version.lineage.columns[version.columns.findIndex((column) => column.name === own)] ?? [];
      const [only, another] = positions.map((at) => version.lineage.inputs[at]).filter((input) => input?.[0] === name);
      return only && !another ? [[ours, only[1]] as const] : [];
    });
    return mapped.length === columns.size ? [{ name, model: graph.find(name), columns: new Map(mapped) }] : [];
  });
  return layers.length === 1 ? layers[0] : undefined;
}

/** From the earliest to the model itself. They end short of the system of record, or where a column cannot be followed. */
export function layersOf(test: Reconciliation, model: Model, graph: Graph): Layer[] {
  const { source } = test;
  const isModel = (name: string) => graph.find(name) !== undefined;
  const references = source && 'rows' in source ? bindModels(source.rows, isModel).references : [];
  const layers: Layer[] = [];
  const columns = new Map(columnsNamed(test, model).map((name) => [name, name]));
  let layer: Layer | undefined = { name: model.name, model, columns };
  do {
    layers.unshift(layer);
    layer = layerBefore(layer, graph);
  } while (layer && !references.some(({ name }) => name === layer?.name));
  return layers;
}

/** The layer's rows under the model's names. */
export function renamed({ name, columns }: Layer, rows: Sql = identifier(...(splitName(name) ?? [name]))): Sql {
  const list = Array.from(columns, ([ours, own]) => sql`${identifier(own)} AS ${identifier(ours)}`);
  return sql`(SELECT ${join(list)} FROM ${rows} AS layer)`;
}

/** `differs`: from the source and from the model, as a layer with other units or another grain does. */
export type LayerState = 'agrees' | 'breaks' | 'differs';

/** The first of the layers that has the break, given that the last one has it. It looks at few of them. */
export async function bisect<T>(layers: readonly T[], stateOf: (layer: T) => Promise<LayerState>): Promise<T> {
  const open = layers.slice(0, -1);
  let first = layers.at(-1) as T;
  while (open.length > 0) {
    const middle = open.length >> 1;
    const layer = open[middle] as T;
    const state = await stateOf(layer);
    if (state === 'breaks') [first, open.length] = [layer, middle];
    else if (state === 'agrees') open.splice(0, middle + 1);
    else open.splice(middle, 1);
  }
  return first;
}
