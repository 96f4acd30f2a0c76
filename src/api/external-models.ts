import { EXTERNAL_MODELS_FILE, writeExternalModels } from '../project/external-models.ts';
import { loadProject } from '../project/load.ts';
import { readSources } from '../warehouse/catalog.ts';
import type { Session } from './session.ts';

export interface ExternalModelsResult {
  readonly file: string;
  readonly written: readonly string[];
  /** Read by a model, and not found in the warehouse. */
  readonly missing: readonly string[];
}

export async function createExternalModels(session: Session): Promise<ExternalModelsResult> {
  const { config, definitions, externalModels } = await loadProject(session.location);
  const declared = new Map(externalModels.map((external) => [external.name, external]));
  const isHandWritten = (name: string) => declared.get(name)?.file.startsWith('external_models/') === true;
  const read = Array.from(definitions.values()).flatMap(({ sources }) => sources.map(({ name }) => name));
  const audited = externalModels.flatMap(({ name, audits, contract }) => ((audits ?? contract) ? [name] : []));
  const names = [...new Set([...read, ...audited])].filter((name) => !isHandWritten(name)).sort();
  const sources = await session.read((tx) => readSources(tx, names));
  const entries = names.flatMap((name) => {
    const columns = sources.get(name)?.columns ?? declared.get(name)?.columns;
    return columns ? [{ ...declared.get(name), name, columns }] : [];
  });
  writeExternalModels(config.root, entries);
  return {
    file: EXTERNAL_MODELS_FILE,
    written: entries.map(({ name }) => name),
    missing: names.filter((name) => !sources.has(name)),
  };
}
