import { TidemarkError } from '../errors.ts';
import { statementsOf, type Definition } from '../model/definition.ts';
import { isView, nodeId } from '../model/model.ts';
import { toIsoSpans } from '../plan/build-plan.ts';
import { forecast, mayWrite } from '../plan/forecast.ts';
import type { IsoSpan } from '../plan/plan.ts';
import { EXTERNAL_MODELS_FILE, writeExternalModels } from '../project/external-models.ts';
import { loadProject } from '../project/load.ts';
import { canonicalName, displayName } from '../sql/names.ts';
import { render } from '../sql/template.ts';
import { verbatim } from '../sql/text.ts';
import type { Times } from '../sql/time-macros.ts';
import { readLedgers } from '../state/ledgers.ts';
import { dueEnd } from '../time/schedule.ts';
import { merge } from '../time/span.ts';
import { floor } from '../time/unit.ts';
import { windowIn } from '../time/window.ts';
import { unlessUtc } from '../time/zone.ts';
import { readOwnRelations, readSources } from '../warehouse/catalog.ts';
import { DATA_SCHEMA } from '../warehouse/relations.ts';
import { suggest } from '../words.ts';
import { readServed } from './deployed.ts';
import { expanding } from './expand.ts';
import { outlookOf, type TimeOptions } from './outlook.ts';
import { select, selectIn } from './selection.ts';
import type { Session } from './session.ts';

export function pick<T extends { readonly name: string }>(items: readonly T[], written: string, where: string): T {
  const name = canonicalName(written) ?? written;
  const found = items.find((item) => item.name === name);
  if (found) return found;
  throw new TidemarkError(
    `There is no model ${name} in ${where}. ${
      suggest(
        name,
        items.map((item) => item.name),
      ) ?? ''
    }`.trim(),
  );
}

export interface RenderOptions extends TimeOptions {
  /** Selectors. The queries of these models take the place of their names. */
  readonly expand?: readonly string[];
}

/** By default, those of the model's latest interval. */
export function timesFor({ schedule }: Definition, options: TimeOptions, now: number): Times {
  const outlook = outlookOf('', options, now);
  const { zone } = schedule;
  const { start, end = dueEnd(schedule, outlook.executionTime, outlook.ignoreCron) } = windowIn(outlook, zone);
  return { start: start ?? floor(end - 1, schedule), end, execution: outlook.executionTime, zone };
}

export async function renderModel(session: Session, model: string, options: RenderOptions): Promise<string> {
  const { config, definitions, embedded = [] } = await loadProject(session.location);
  const all = [...definitions.values(), ...embedded];
  const definition = pick(all, model, 'this project');
  if (!definition.query)
    throw new TidemarkError(`${definition.name} is ${definition.asset ? 'an asset' : 'a seed'}, and has no query.`);
  const times = timesFor(definition, options, Date.now());
  const chosen = options.expand?.length ? select(config.root, options.expand, all) : undefined;
  const bindings = chosen ? expanding(all, chosen, definition, times) : { times };
  return statementsOf(definition)
    .map((statement) => render(statement, statement === definition.query ? bindings : { times }))
    .join(';\n\n');
}

export function physicalName(session: Session, model: string, environment: string): Promise<string> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    return displayName(DATA_SCHEMA, pick(graph.models, model, environment).version.relation);
  });
}

export interface ModelGaps {
  readonly model: string;
  /** Due, and not done. */
  readonly missing: readonly IsoSpan[];
  /** The part of that which a run could not fill now, because a parent lacks it or prod owns the table. */
  readonly waiting: readonly IsoSpan[];
  /** The zone of the model's intervals. Absent for UTC. */
  readonly timeZone?: string;
}

export interface GapOptions extends TimeOptions {
  /** Selectors. Default: every model. */
  readonly selectModels?: readonly string[];
}

export function findGaps(session: Session, environment: string, options: GapOptions): Promise<ModelGaps[]> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const ledgers = await readLedgers(tx, graph.nodes, await readOwnRelations(tx));
    const situation = { graph, ledgers, outlook: outlookOf(environment, options, state.now) };
    const chosen = new Set(
      (selectIn(session.config.root, options.selectModels, graph) ?? graph.models).map(({ name }) => name),
    );
    return forecast(situation, (model) => mayWrite(model, 'run', situation))
      .filter(({ model }) => chosen.has(model.name) && !isView(model))
      .filter(({ model, gaps, waiting }) => model.version.role !== 'retired' || gaps.length + waiting.length > 0)
      .map(({ model, gaps, waiting }) => ({
        model: nodeId(model),
        missing: toIsoSpans(merge([...gaps, ...waiting])),
        waiting: toIsoSpans(waiting),
        timeZone: unlessUtc(model.definition.schedule.zone),
      }));
  });
}

export interface QueryResult {
  readonly columns: readonly string[];
  /** As PostgreSQL prints them, so that no value is rounded on the way. */
  readonly rows: readonly (readonly (string | null)[])[];
}

export async function runQuery(session: Session, text: string): Promise<QueryResult> {
  const results = await (await session.database()).transaction((tx) => tx.run(verbatim(text)));
  const last = results.at(-1);
  return { columns: last?.fields.map(({ name }) => name) ?? [], rows: last?.rows ?? [] };
}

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
