import { fail, Problems, required } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { orderByDependency } from '../model/order.ts';
import { defineModel, type ProjectScope } from './define-model.ts';
import { isEmbedded, toEmbedded, type Embedded } from './embedded.ts';
import { hooksOf, type HooksFor } from './hooks.ts';
import { KnownColumns } from './known-columns.ts';
import { Pending } from './macros/scope.ts';
import type { ModelFile } from './model-file.ts';

interface Waiting {
  readonly file: ModelFile;
  readonly pending: Pending;
}

/** Defines models in rounds: one that needs an embedded model's query, or a relation's columns, waits for them. */
export class Definer {
  readonly scope: ProjectScope;
  readonly #defined = new Map<string, Definition>();
  readonly #embedded = new Map<string, Embedded>();
  readonly #embeddedNames: ReadonlySet<string | undefined>;
  readonly #columns: KnownColumns;
  /** A file's other blueprints would only repeat its problems, which may be slow to find. */
  readonly #faulty = new Set<string>();

  constructor(
    private readonly files: readonly ModelFile[],
    project: ProjectScope,
    columns?: KnownColumns,
  ) {
    this.#embeddedNames = new Set(files.filter(isEmbedded).map(({ name }) => name));
    this.#columns = columns ?? new KnownColumns(project, this.#defined);
    const embedded = (name: string) => {
      if (this.#embeddedNames.has(name) && !this.#embedded.has(name)) throw new Pending('query', [name]);
      return this.#embedded.get(name);
    };
    this.scope = {
      ...project,
      embedded: this.#embeddedNames.size > 0 ? embedded : undefined,
      columnsOf: (relations) => this.#columns.of(relations),
    };
  }

  async defineAll(): Promise<{ definitions: Definition[]; embedded: Definition[]; hooksFor: HooksFor }> {
    const { config, problems, library, modelNames } = this.scope;
    const hooksFor = hooksOf(config, {
      library,
      isModel: (name) => modelNames.has(name),
      subqueryOf: (name) => this.#embedded.get(name),
    });
    const hooks = () => problems.attempt(() => hooksFor(config.default_target_environment, []));
    let waiting = this.define([...this.files.filter(isEmbedded), ...this.files.filter((file) => !isEmbedded(file))]);
    try {
      while (waiting.length > 0) {
        const isReady = ({ pending: { need, names } }: Waiting) =>
          names.every((name) => (need === 'query' ? this.#embedded.has(name) : this.#columns.has(name)));
        if (!waiting.some(isReady)) {
          const wanted = waiting.flatMap(({ pending }) => (pending.need === 'columns' ? pending.names : []));
          // What is asked for may have an ancestor that is still waiting, which a later round brings.
          await this.#columns.learn(wanted, hooks);
        }
        const [ready, rest] = [waiting.filter(isReady), waiting.filter((item) => !isReady(item))];
        if (ready.length === 0) break;
        waiting = [...rest, ...this.define(ready.map(({ file }) => file))];
      }
    } finally {
      await this.#columns.close();
    }
    this.reportStuck(waiting);

    // In the order of the files, whatever the rounds were.
    const all = [...new Set(this.files.flatMap(({ name = '' }) => this.#defined.get(name) ?? []))];
    const definitions = all.filter(({ name }) => !this.#embedded.has(name));
    problems.attempt(() => hooksFor(config.default_target_environment, definitions.slice(0, 1)));
    return { definitions, embedded: all.filter(({ name }) => this.#embedded.has(name)), hooksFor };
  }

  /** One model in another setting, with the models that it may embed. */
  async defineAgain(name: string, setting: Pick<ProjectScope, 'config' | 'stage'>): Promise<Definition> {
    const problems = new Problems();
    const files = this.files.filter((file) => file.name === name || isEmbedded(file));
    const definer = new Definer(files, { ...this.scope, ...setting, problems }, this.#columns);
    await definer.defineAll();
    problems.throwIfAny();
    return required(definer.#defined.get(name), name);
  }

  private define(files: readonly ModelFile[]): Waiting[] {
    const waiting: Waiting[] = [];
    for (const file of files) {
      if (this.#faulty.has(file.source.file)) continue;
      try {
        const definition = this.scope.problems.attempt(() => defineModel(file, this.scope));
        if (!definition) this.#faulty.add(file.source.file);
        else this.#defined.set(definition.name, definition);
        if (definition && isEmbedded(file)) this.#embedded.set(definition.name, toEmbedded(definition));
      } catch (error) {
        if (!(error instanceof Pending)) throw error;
        waiting.push({ file, pending: error });
      }
    }
    return waiting;
  }

  /** Unless they wait in a cycle, what they wait for has a problem of its own. */
  private reportStuck(waiting: readonly Waiting[]): void {
    if (waiting.length === 0) return;
    const { problems } = this.scope;
    const stuck = waiting.map(({ file, pending }) => ({ name: file.name ?? '', dependencies: pending.names, file }));
    for (const cycle of orderByDependency([...stuck, ...this.#defined.values()]).cycles) {
      const first = stuck.find(({ name }) => cycle.includes(name));
      if (first)
        problems.add(
          first.file.start,
          `models read each other in a cycle: ${cycle.join(' -> ')}`,
          'Remove one of these reads.',
        );
    }
    const [first] = stuck;
    if (first && problems.isEmpty)
      fail(first.file.start, `${first.name} needs ${first.dependencies.join(', ')}, which could not be defined`);
  }
}
