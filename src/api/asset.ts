import type { Graph } from '../model/graph.ts';
import { isPartitioned, nodeId, type Model } from '../model/model.ts';
import type { IntervalState, IntervalStates } from '../plan/interval-states.ts';
import { readBatches, type AssetBatch, type AssetFailure } from '../state/asset-history.ts';
import { relationsOf } from '../state/ledgers.ts';
import { toIso } from '../time/instant.ts';
import type { Unit } from '../time/unit.ts';
import { contractOf, type AssetContract } from './asset-contract.ts';
import { nodeOf, sourcesOf, summarise, summariseSource, type AssetSummary } from './assets.ts';
import { readServed } from './deployed.ts';
import { readConditions } from './health.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { pick } from './selection.ts';
import type { Session } from './session.ts';
import { versionsOf, type ModelVersion } from './versions.ts';

export interface AssetColumn {
  readonly name: string;
  readonly type: string;
  readonly description: string | null;
}

/** Adjacent intervals that are in the same state. */
export interface IntervalRun {
  readonly start: string;
  /** Excluded. */
  readonly end: string;
  readonly state: IntervalState;
}

/** A model as it is deployed, whatever its file says now. */
export interface AssetDefinition {
  readonly file: string;
  readonly text: string;
  /** It is written in TypeScript, and has `materializations()`. */
  readonly isCode: boolean;
  readonly description: string | null;
  readonly cron: string;
  readonly unit: Unit;
  readonly timeZone: string;
  readonly grains: readonly (readonly string[])[];
  readonly audits: readonly {
    readonly audit: string;
    readonly source: string | null;
    readonly onFailure: 'block' | 'warn' | 'quarantine';
  }[];
}

export interface Asset extends AssetSummary {
  readonly children: readonly string[];
  readonly columns: readonly AssetColumn[];
  /** Null for a source. */
  readonly definition: AssetDefinition | null;
  readonly contract: AssetContract | null;
  /** As `versions()` gives them. */
  readonly eras: readonly ModelVersion[];
  /** Oldest first. Empty unless it is filled by interval. */
  readonly intervals: readonly IntervalRun[];
  /** Newest first. */
  readonly batches: readonly AssetBatch[];
  /** Why it is failing. */
  readonly failure: AssetFailure | null;
}

export interface AssetDetailOptions extends Pick<TimeOptions, 'executionTime'> {
  /** How many of the latest batches to give. Default: 1,000. */
  readonly batches?: number;
}

export function readAsset(
  session: Session,
  written: string,
  environment: string,
  { batches = 1000, ...times }: AssetDetailOptions,
): Promise<Asset> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const known = [...graph.models, ...sourcesOf(graph.models).map((name) => ({ name }))];
    const { name } = pick(known, written, environment);
    const children = graph.models.filter((child) => nodeOf(child).parents.includes(name)).map((child) => child.name);
    const [model, contract] = [graph.find(name), contractOf(graph, name)];
    if (!model) {
      const nothing = { definition: null, eras: [], intervals: [], batches: [], failure: null };
      return { ...summariseSource(name), children, contract, columns: sourceColumns(graph, name), ...nothing };
    }

    const condition = (await readConditions(tx, graph, outlookOf(environment, times, state.now))).get(name);
    const tables = graph.eras(model).map(({ table }) => table);
    const descriptions = new Map(model.definition.metadata.columnDescriptions);
    const names = [name, ...tables.map(nodeId)];
    return {
      ...summarise(model, condition),
      children,
      columns: model.version.columns.map(({ name: column, type }) => ({
        name: column,
        type,
        description: descriptions.get(column) ?? null,
      })),
      definition: definitionOf(model),
      contract,
      eras: await versionsOf(tx, environment, graph, [model]),
      intervals: condition && isPartitioned(model) ? runsOf(condition.states) : [],
      batches: await readBatches(tx, environment, { names, relations: relationsOf(tables) }, batches),
      failure: condition?.failure ?? null,
    };
  });
}

/** As they were when its readers were planned. */
function sourceColumns({ models }: Graph, source: string): AssetColumn[] {
  const [, columns = []] =
    models.flatMap(({ version }) => version.surroundings.sources).find(([name]) => name === source) ?? [];
  return columns.map(({ name, type }) => ({ name, type, description: null }));
}

function definitionOf({ definition: { file, text, schedule, metadata, checks, asset } }: Model): AssetDefinition {
  return {
    file,
    text,
    isCode: asset !== undefined,
    description: metadata.description ?? null,
    cron: schedule.cron,
    unit: schedule.unit,
    timeZone: schedule.zone,
    grains: metadata.grains,
    audits: checks.map(({ label, source, blocking, sieve }) => ({
      audit: label,
      source: source ?? null,
      onFailure: sieve ? 'quarantine' : blocking ? 'block' : 'warn',
    })),
  };
}

function runsOf(states: IntervalStates): IntervalRun[] {
  return (Object.keys(states) as IntervalState[])
    .flatMap((state) => states[state].map((span) => ({ ...span, state })))
    .sort((a, b) => a.start - b.start)
    .map(({ start, end, state }) => ({ start: toIso(start), end: toIso(end), state }));
}
