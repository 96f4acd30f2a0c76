// Functions, types and sources are shared by all environments. These keep statements that prod has not deployed from
// changing those that it uses.
import { fail, type Place } from '../errors.ts';
import { PROD, type Deployment } from '../model/environment.ts';
import { hasEffects } from '../model/fingerprint.ts';
import type { Model } from '../model/model.ts';
import { namesReadBy } from '../model/reliance.ts';
import { publicViews } from '../plan/publication.ts';
import { namesInText } from '../sql/lineage/calls.ts';
import { identifier } from '../sql/text.ts';
import { readDeployment, readFunctionsAwaited } from '../state/deployments.ts';
import { readDeploymentId } from '../state/environments.ts';
import { findFootprint, type Footprint, type Sought } from '../warehouse/footprint.ts';
import { physical } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { listSome } from '../words.ts';

/** Every batch of a model with statements asks, and prod's deployment never changes under one id. */
let latest: Deployment | undefined;
const reliances = new WeakMap<Deployment, Sought>();

export async function readProd(tx: Transaction): Promise<Deployment | undefined> {
  const id = await readDeploymentId(tx, PROD);
  if (id === null) return undefined;
  return latest?.id === id ? latest : (latest = await readDeployment(tx, id));
}

function relianceOf(prod: Deployment): Sought {
  const known = reliances.get(prod) ?? {
    paths: namesReadBy(prod),
    untouchable: new Map([
      ...prod.graph.nodes.map(({ name, version }) => [physical(version.relation), `model ${name}`] as const),
      ...Array.from(
        publicViews(prod),
        ([name, { schema, table }]) => [identifier(schema, table), `model ${name}`] as const,
      ),
    ]),
  };
  reliances.set(prod, known);
  return known;
}

/** What prod uses, and the functions of its other open plans, which an approval would have it use. */
export async function watchProd(tx: Transaction, prod: Deployment | undefined, jobId = ''): Promise<Footprint> {
  const { paths = [], untouchable } = prod ? relianceOf(prod) : {};
  const awaited = (await readFunctionsAwaited(tx, jobId)).flatMap(namesInText);
  return findFootprint(tx, { paths: [...paths, ...awaited], untouchable });
}

/** `forRows` is the remedy where a table is among them. */
export function refuseChange(place: Place, subject: string, changed: readonly string[], forRows: string): never {
  const isDefinition = changed.some((label) => /^(function|operator|type|view) /.test(label));
  fail(
    place,
    `${subject} would change ${listSome(changed)}, which prod or an open plan for it uses`,
    isDefinition ? 'Give the new definition a new name, and drop the old one once prod no longer uses it.' : forRows,
  );
}

/** Does work that runs the pre- and post-statements of these models, and fails if they leave prod changed. */
export async function sparingProd<T>(
  tx: Transaction,
  jobId: string,
  models: readonly Model[],
  work: () => Promise<T>,
): Promise<T> {
  const statementsOf = ({ definition }: Model) =>
    [...definition.preStatements, ...definition.postStatements].filter(hasEffects);
  const suspects = models.filter((model) => statementsOf(model).length > 0);
  if (suspects.length === 0) return work();
  const prod = await readProd(tx);
  // Statements are part of a relation's hash, so those of a relation that prod has are prod's own.
  const [first] = suspects.filter(({ version }) => !prod?.graph.withRelation(version.relation)).flatMap(statementsOf);
  if (!first) return work();

  const footprint = await watchProd(tx, prod, jobId);
  const result = await work();
  const changed = await footprint.changed();
  if (changed.length > 0)
    refuseChange(first, "this model's statements", changed, 'Write to a temporary table, or make that table a model.');
  return result;
}
