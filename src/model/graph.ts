import { required } from '../errors.ts';
import { hashOf } from './hash.ts';
import { checkIds, hasLedger, isView, type Model } from './model.ts';

/** The models of one environment or plan, parents before children. */
export class Graph {
  readonly #byName: ReadonlyMap<string, Model>;
  readonly #children = new Map<string, Model[]>();
  readonly #feeders = new Map<string, Model[]>();

  constructor(readonly models: readonly Model[]) {
    this.#byName = new Map(models.map((model) => [model.name, model]));
    for (const model of models) {
      this.#children.set(model.name, []);
      for (const parent of this.dependencies(model)) this.#children.get(parent.name)?.push(model);
      const feeders = this.dependencies(model).flatMap((parent) => [
        ...(hasLedger(parent) ? [parent] : []),
        ...(isView(parent) ? this.feeders(parent) : []),
      ]);
      this.#feeders.set(model.name, [...new Set(feeders)]);
    }
  }

  find(name: string): Model | undefined {
    return this.#byName.get(name);
  }

  get(name: string): Model {
    return required(this.find(name), `model ${name}`);
  }

  dependencies(model: Model): Model[] {
    return model.definition.dependencies.map((name) => this.get(name));
  }

  children(model: Model): readonly Model[] {
    return this.#children.get(model.name) ?? [];
  }

  /** The models with a ledger that this one reads, directly or through views. */
  feeders(model: Model): readonly Model[] {
    return this.#feeders.get(model.name) ?? [];
  }

  withAncestors(models: Iterable<Model>): Set<Model> {
    return closure(models, (model) => this.dependencies(model));
  }

  withDescendants(models: Iterable<Model>): Set<Model> {
    return closure(models, (model) => this.children(model));
  }

  /** The views that show this model's rows the moment they commit, and whose checks must therefore pass first. */
  gates(model: Model): Model[] {
    const readers = (parent: Model) =>
      this.children(parent).filter((child) => isView(child) && child.definition.parents.includes(parent.name));
    return [...closure(readers(model), readers)].filter((view) =>
      view.definition.checks.some((check) => check.blocking),
    );
  }

  /** Identifies everything that decides what a batch writes and what it must pass. */
  writerId(model: Model): string {
    const { fingerprint, inputs } = model.version;
    const gates = this.gates(model).map((view) => [view.version.relation, checkIds(view)]);
    return hashOf(fingerprint.data, inputs, checkIds(model), gates.sort());
  }
}

function closure(from: Iterable<Model>, neighbours: (model: Model) => readonly Model[]): Set<Model> {
  const reached = new Set(from);
  for (const model of reached) for (const next of neighbours(model)) reached.add(next);
  return reached;
}
