import type { Graph } from '../model/graph.ts';
import { isTimeRange, type Model } from '../model/model.ts';
import { displayName } from '../sql/names.ts';
import { listPromotions, readFirstServed } from '../state/environments.ts';
import { toIso } from '../time/instant.ts';
import { FOREVER } from '../time/span.ts';
import { DATA_SCHEMA } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { readServed } from './deployed.ts';
import { pick } from './selection.ts';
import type { Session } from './session.ts';

/** One logic of a model, and the time that it is responsible for. */
export interface ModelVersion {
  readonly model: string;
  /** For a time-range model, the time of its rows. For another kind, when this version was the one deployed. */
  readonly from: string;
  /** Excluded. Null for the version that is still open. */
  readonly to: string | null;
  /** The plan that first deployed it, if that is still on record. */
  readonly planId: string | null;
  /** These two are null for a version that no longer serves any rows. */
  readonly table: string | null;
  readonly definition: string | null;
}

const ALL_PROMOTIONS = 10_000;

/** Oldest first. Without a name, those of every model that has more than one era. */
export function listVersions(session: Session, environment: string, written?: string): Promise<ModelVersion[]> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    const models =
      written === undefined
        ? graph.models.filter((model) => graph.eras(model).length > 1)
        : [pick(graph.models, written, environment)];
    return versionsOf(tx, environment, graph, models);
  });
}

export async function versionsOf(
  tx: Transaction,
  environment: string,
  graph: Graph,
  models: readonly Model[],
): Promise<ModelVersion[]> {
  const eras = models.flatMap((model) => graph.eras(model));
  const plans = await readFirstServed(
    tx,
    environment,
    eras.map(({ table }) => table.version.relation),
  );
  const served = ({ version, definition }: Model) => ({
    table: displayName(DATA_SCHEMA, version.relation),
    definition: definition.text,
  });

  const [only] = eras;
  if (!only || isTimeRange(only.table))
    return eras.map(({ table, start, end }) => ({
      model: table.name,
      from: toIso(start),
      to: end === FOREVER ? null : toIso(end),
      planId: plans.get(table.version.relation) ?? null,
      ...served(table),
    }));

  const model = only.table.name;
  const promotions = (await listPromotions(tx, environment, ALL_PROMOTIONS))
    .filter(({ changes }) => changes.some((change) => change.model === model && change.change !== 'metadata'))
    .reverse();
  return promotions.flatMap(({ planId, promotedAt, changes }, i) => {
    if (changes.some((change) => change.model === model && change.change === 'removed')) return [];
    const to = promotions[i + 1]?.promotedAt ?? null;
    return {
      model,
      from: promotedAt,
      to,
      planId,
      ...(to === null ? served(only.table) : { table: null, definition: null }),
    };
  });
}

export function physicalName(session: Session, model: string, environment: string): Promise<string> {
  return session.read(async (tx, state) => {
    const { graph } = await readServed(session, tx, state, environment);
    return displayName(DATA_SCHEMA, pick(graph.models, model, environment).version.relation);
  });
}
