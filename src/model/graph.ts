import { required } from '../errors.ts';
import { FOREVER, type Span } from '../time/span.ts';
import { isGate } from './check.ts';
import { hashOf } from './hash.ts';
import { checkIds, hasLedger, isRouter, isView, nodeId, type Model } from './model.ts';

/** The models of one environment or plan. */
export class Graph {
  /** What users know: one for each name, parents before children. */
  readonly models: readonly Model[];
  readonly #byName: ReadonlyMap<string, Model>;
  readonly #byId: ReadonlyMap<string, Model>;
  readonly #byRelation: ReadonlyMap<string, Model>;
  readonly #children = new Map<Model, Model[]>();
  readonly #feeders = new Map<Model, Model[]>();

  /** `nodes` has one for each relation, parents before children: the models, and what works behind their eras. */
  constructor(readonly nodes: readonly Model[]) {
    this.models = nodes.filter(({ version }) => version.role === undefined);
    this.#byName = new Map(this.models.map((model) => [model.name, model]));
    this.#byId = new Map(nodes.filter((node) => !isRouter(node)).map((node) => [nodeId(node), node]));
    this.#byRelation = new Map(nodes.map((node) => [node.version.relation, node]));
    for (const node of nodes) {
      this.#children.set(node, []);
      for (const parent of this.dependencies(node)) this.#children.get(parent)?.push(node);
      const feeders = this.dependencies(node).flatMap((parent) => [
        ...(hasLedger(parent) ? [parent] : []),
        ...(isView(parent) ? this.feeders(parent) : []),
      ]);
      this.#feeders.set(node, [...new Set(feeders)]);
    }
  }

  find(name: string): Model | undefined {
    return this.#byName.get(name);
  }

  get(name: string): Model {
    return required(this.find(name), `model ${name}`);
  }

  /** By `nodeId`. For a model with eras, its name gives the open one. */
  node(id: string): Model | undefined {
    return this.#byId.get(id);
  }

  requireNode(id: string): Model {
    return required(this.node(id), `table of ${id}`);
  }

  withRelation(relation: string): Model | undefined {
    return this.#byRelation.get(relation);
  }

  /** The tables behind a model, oldest first, each with the time that it serves. */
  eras(model: Model): (Span & { readonly table: Model })[] {
    const { eras = [{ relation: model.version.relation, from: model.version.start }] } = model.version;
    return eras.map(({ relation, from }, i) => ({
      table: required(this.withRelation(relation), `era ${relation}`),
      start: from,
      end: eras[i + 1]?.from ?? FOREVER,
    }));
  }

  dependencies(model: Model): Model[] {
    return this.inputsNamed(model, model.definition.dependencies);
  }

  /** Without those that only its checks read. */
  parents(model: Model): Model[] {
    return this.inputsNamed(model, model.definition.parents);
  }

  private inputsNamed(model: Model, names: readonly string[]): Model[] {
    if (isRouter(model)) return this.eras(model).map(({ table }) => table);
    return names.map((name) => required(this.withRelation(model.version.inputs[name] ?? ''), `input ${name}`));
  }

  children(model: Model): readonly Model[] {
    return this.#children.get(model) ?? [];
  }

  /** The models with a ledger that this one reads, directly or through views. */
  feeders(model: Model): readonly Model[] {
    return this.#feeders.get(model) ?? [];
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
      this.children(parent).filter(
        (child) => isView(child) && child.version.role !== 'retired' && this.parents(child).includes(parent),
      );
    return [...closure(readers(model), readers)].filter(
      (view) => !isRouter(view) && view.definition.checks.some(isGate),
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
