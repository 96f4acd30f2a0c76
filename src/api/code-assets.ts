import { TidemarkError } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import { carriesState, isPartitioned, type Model } from '../model/model.ts';
import { canonicalName } from '../sql/names.ts';
import { relationsOf } from '../state/ledgers.ts';
import { readMaterializations, type Materialization } from '../state/materializations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { suggest } from '../words.ts';
import { readServed } from './deployed.ts';
import type { Session } from './session.ts';

export interface CodeAssetSummary {
  readonly name: string;
  readonly file: string;
  readonly kind: 'full' | 'partitioned' | 'keyed';
  readonly description: string | null;
  readonly group: string | null;
  readonly owners: readonly string[];
  readonly tags: readonly string[];
  readonly deps: readonly string[];
  readonly sensors: readonly string[];
  readonly lastMaterialization: Materialization | null;
}

export interface MaterializationOptions {
  /** Default: prod. */
  readonly environment?: string;
  /** Default: 50. */
  readonly limit?: number;
}

export function listCodeAssets(session: Session, environment: string): Promise<CodeAssetSummary[]> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const assets: CodeAssetSummary[] = [];
    for (const model of graph.models) {
      const { name, file, asset, metadata, parents, sources, sensors = [] } = model.definition;
      if (!asset) continue;
      const [last = null] = await latestOf(tx, model, graph, environment, 1);
      assets.push({
        name,
        file,
        kind: carriesState(model) ? 'keyed' : isPartitioned(model) ? 'partitioned' : 'full',
        description: metadata.description ?? null,
        group: asset.group ?? null,
        owners: asset.owners.length > 0 ? asset.owners : [metadata.owner ?? []].flat(),
        tags: metadata.tags,
        deps: [...parents, ...sources.map((source) => source.name)],
        sensors: sensors.map((sensor) => sensor.name),
        lastMaterialization: last,
      });
    }
    return assets;
  });
}

export function listMaterializations(session: Session, asset: string, options: MaterializationOptions) {
  const environment = session.environment(options.environment);
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const model = graph.find(canonicalName(asset) ?? asset);
    if (model?.definition.asset) return latestOf(tx, model, graph, environment, options.limit ?? 50);
    const names = graph.models.flatMap(({ name, definition }) => (definition.asset ? name : []));
    throw new TidemarkError(`${environment} has no asset ${asset}. ${suggest(asset, names) ?? ''}`.trim());
  });
}

function latestOf(tx: Transaction, model: Model, graph: Graph, environment: string, limit: number) {
  const relations = relationsOf(graph.eras(model).map(({ table }) => table));
  return readMaterializations(tx, { model: model.name, environment, relations }, limit);
}
