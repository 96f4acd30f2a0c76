import { fail, TidemarkError } from '../errors.ts';
import type { Column, Definition } from '../model/definition.ts';
import type { Hooks } from '../model/environment.ts';
import type { Shape } from '../model/model.ts';
import { orderByDependency } from '../model/order.ts';
import { referenceName } from '../sql/bind.ts';
import { splitName } from '../sql/names.ts';
import type { Phrase } from '../sql/phrase.ts';
import type { Database } from '../warehouse/database.ts';
import type { ProjectScope } from './define-model.ts';
import { Pending } from './macros/scope.ts';

/**
 * The columns that macros ask for, from PostgreSQL: a source's from the catalog, and a model's by compiling it as the
 * files have it. They go into the text of the definition, so it changes when they do.
 */
export class KnownColumns {
  readonly #shapes = new Map<string, Shape>();
  /** Undefined for one that does not exist. */
  readonly #sources = new Map<string, readonly Column[] | undefined>();
  readonly #compiled = new Set<string>();
  #database?: Database;

  constructor(
    private readonly project: ProjectScope,
    private readonly defined: ReadonlyMap<string, Definition>,
  ) {}

  has(name: string): boolean {
    return this.#shapes.has(name) || this.#sources.has(name);
  }

  of(relations: readonly Phrase[]): (readonly Column[])[] {
    const named = relations.map((relation) => {
      const [relname, schemaname] =
        splitName(relation.text)?.reverse() ??
        fail(relation, `expected the name of a model or a source, found ${relation.text}`);
      return { relation, name: referenceName({ relname, schemaname }, (name) => this.project.modelNames.has(name)) };
    });
    const unknown = named.map(({ name }) => name).filter((name) => !this.has(name));
    if (unknown.length > 0) throw new Pending('columns', unknown);
    return named.map(
      ({ relation, name }) =>
        this.#shapes.get(name)?.columns ??
        this.#sources.get(name) ??
        fail(relation, `there is no model or source ${name}`, 'Name one of those, not a CTE or an alias.'),
    );
  }

  /** Finds out all that it can of these. A model must be defined first, and so must its ancestors. */
  async learn(names: readonly string[], hooks: () => Hooks | undefined): Promise<void> {
    const { config, modelNames, problems } = this.project;
    const sources = [...new Set(names)].filter((name) => !modelNames.has(name) && !this.has(name));
    const models = this.compilable(names);
    if (sources.length + models.length === 0 || !config.isConnectionSound) return;
    const [{ Site }, { readSources }, { compileModels }, { afterDeclarations }] = await Promise.all([
      import('../site.ts'),
      import('../warehouse/catalog.ts'),
      import('../warehouse/compile.ts'),
      import('../warehouse/hook-declarations.ts'),
    ]);
    try {
      const database = afterDeclarations((this.#database ??= await new Site(config).openDatabase(1)), hooks());
      const found = await database.read((tx) => readSources(tx, sources));
      for (const name of sources) this.#sources.set(name, found.get(name)?.columns);
      const candidates = models.map((definition) => ({ definition }));
      for (const [name, shape] of await compileModels(database, config.root, candidates, problems, {
        known: this.#shapes,
      }))
        this.#shapes.set(name, shape);
    } catch (error) {
      // A faulty config may be why the warehouse cannot be reached.
      if (!(error instanceof TidemarkError) || problems.isEmpty) throw error;
    }
  }

  async close(): Promise<void> {
    await this.#database?.close();
    this.#database = undefined;
  }

  /** These models and their ancestors, parents first, as far as they are defined and have not been tried. */
  private compilable(names: readonly string[]): Definition[] {
    const wanted = new Set(names);
    const found: Definition[] = [];
    for (const name of wanted) {
      const definition = this.#compiled.has(name) ? undefined : this.defined.get(name);
      if (definition) found.push(definition);
      for (const parent of definition?.dependencies ?? []) wanted.add(parent);
    }
    return orderByDependency(found).ordered.filter(({ name, dependencies }) => {
      const isReady = dependencies.every((parent) => this.#compiled.has(parent));
      if (isReady) this.#compiled.add(name);
      return isReady;
    });
  }
}
