import type { Problems } from '../errors.ts';
import { placeOfKey } from '../model/definition.ts';
import { PROD, publicName, type Deployment, type PublicName } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { displayName, fitsIdentifier, MAX_IDENTIFIER_BYTES } from '../sql/names.ts';

type Target = Omit<Deployment, 'id'>;

/** A public view that a promotion makes, switches or drops. */
export interface ViewChange extends PublicName {
  /** Schema and name together, as shown to users. */
  readonly name: string;
  readonly before?: Model;
  readonly after?: Model;
}

/** Prod shows everything. Another environment shows what differs from prod, all below that, and what it showed before.
 * With `only`, the models that will not be filled get no new view. */
export function modelsToPublish(
  graph: Graph,
  environment: string,
  known: { prod?: Deployment; current?: Deployment; includeUnmodified: boolean; only?: readonly string[] },
): Set<string> {
  const { prod, current, includeUnmodified, only } = known;
  const models = graph.models.filter(({ definition }) => !definition.isAudit);
  if (environment === PROD || includeUnmodified) return new Set(models.map(({ name }) => name));
  const inProd = (model: Model) => prod?.graph.find(model.name)?.version;
  const moved = graph.withDescendants(
    graph.models.filter((model) => inProd(model)?.relation !== model.version.relation),
  );
  const filled = only && new Set(only);
  const differs = (model: Model) => moved.has(model) || inProd(model)?.definitionId !== model.version.definitionId;
  const isShown = (model: Model) =>
    (differs(model) && filled?.has(model.name) !== false) || current?.published.has(model.name);
  return new Set(models.filter(isShown).map(({ name }) => name));
}

export function publicViews(deployment: Target | undefined): Map<string, PublicName & { readonly model: Model }> {
  return new Map(
    Array.from(deployment?.published ?? []).flatMap((name) => {
      if (!deployment) return [];
      const model = deployment.graph.get(name);
      const view = publicName(model.definition, deployment);
      return [[displayName(view.schema, view.table), { ...view, model }]];
    }),
  );
}

/** `existing` holds the names that the database has now. */
export function viewChanges(current: Target | undefined, target: Target, existing: ReadonlySet<string>): ViewChange[] {
  const [old, next] = [publicViews(current), publicViews(target)];
  const appearance = (model: Model | undefined) => {
    const { description, columnDescriptions, grants, grantsLayer } = model?.definition.metadata ?? {};
    const statements = model?.definition.onVirtualUpdate?.map(({ text }) => text);
    return JSON.stringify([model?.version.relation, description, columnDescriptions, grants, grantsLayer, statements]);
  };
  return Array.from(new Map([...old, ...next]), ([name, { schema, table }]) => {
    return { name, schema, table, before: old.get(name)?.model, after: next.get(name)?.model };
  }).filter(({ name, before, after }) =>
    existing.has(name) ? before !== after && appearance(before) !== appearance(after) : after,
  );
}

export function checkPublicNames(target: Target, problems: Problems): void {
  for (const [name, { schema, table, model }] of publicViews(target)) {
    if (fitsIdentifier(schema) && fitsIdentifier(table)) continue;
    const message = `the view ${name} cannot be made: PostgreSQL keeps only ${MAX_IDENTIFIER_BYTES} bytes of a name`;
    problems.add(placeOfKey(model.definition, 'name'), message, 'Use a shorter name for the environment or the model.');
  }
}
