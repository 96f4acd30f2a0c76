import { TidemarkError } from '../errors.ts';
import { canonicalName } from '../sql/names.ts';
import { listSome, suggest } from '../words.ts';
import { codeFilesOf, type Definition } from './definition.ts';
import { matches, namePattern, textPattern } from './selector-pattern.ts';
import { parseSelector, selectorError, type Selector, type Term } from './selector-syntax.ts';

/** The project's files that differ from a git ref. */
export type ChangedFiles = (ref: string) => ReadonlySet<string>;

/** The names of the models that any of the expressions selects, in the order of the definitions. */
export function selectModels(
  expressions: readonly string[],
  definitions: readonly Definition[],
  changedFiles: ChangedFiles,
): Set<string> {
  const catalog = new Catalog(definitions, changedFiles);
  const selected = new Set(expressions.flatMap((expression) => [...new Selection(expression, catalog).models()]));
  return new Set(definitions.map(({ name }) => name).filter((name) => selected.has(name)));
}

/** What the expressions of one call share. */
class Catalog {
  readonly parents = new Map<string, readonly string[]>();
  readonly children = new Map<string, string[]>();
  readonly #changes = new Map<string, ReadonlySet<string>>();

  constructor(
    readonly definitions: readonly Definition[],
    private readonly changedFiles: ChangedFiles,
  ) {
    for (const { name } of definitions) this.children.set(name, []);
    for (const { name, dependencies } of definitions) {
      const parents = dependencies.filter((parent) => this.children.has(parent));
      this.parents.set(name, parents);
      for (const parent of parents) this.children.get(parent)?.push(name);
    }
  }

  where(test: (definition: Definition) => boolean): Set<string> {
    return new Set(this.definitions.filter(test).map(({ name }) => name));
  }

  changedSince(ref: string): Set<string> {
    const changed = this.#changes.get(ref) ?? this.changedFiles(ref);
    this.#changes.set(ref, changed);
    return this.where((definition) => filesOf(definition).some((file) => changed.has(file)));
  }
}

const LABELS = {
  tag: ({ metadata }: Definition) => metadata.tags,
  owner: ({ metadata }: Definition) => (metadata.owner === undefined ? [] : [metadata.owner]),
  kind: ({ kind }: Definition) => [kind.name],
};

class Selection {
  /** The first term that matched nothing, which is the likeliest reason for an empty result. */
  #emptyTerm?: Term;

  constructor(
    private readonly expression: string,
    private readonly catalog: Catalog,
  ) {}

  models(): Set<string> {
    const selected = this.evaluate(parseSelector(this.expression));
    if (selected.size > 0) return selected;
    const term = this.#emptyTerm;
    const remedy = term ? this.explainEmpty(term) : 'Each part matches models, but & and ^ leave none. Loosen one.';
    throw selectorError(this.expression, term?.index ?? 0, 'this selects no model', remedy);
  }

  private evaluate(selector: Selector): Set<string> {
    switch (selector.type) {
      case 'term': {
        const found = this.match(selector);
        if (found.size === 0) this.#emptyTerm ??= selector;
        return found;
      }
      case 'union': {
        const union = new Set<string>();
        for (const operand of selector.operands) for (const name of this.evaluate(operand)) union.add(name);
        return union;
      }
      case 'intersection': {
        let common: Set<string> | undefined;
        for (const operand of selector.operands) {
          const found = this.evaluate(operand);
          common = common ? new Set([...common].filter((name) => found.has(name))) : found;
        }
        return common ?? new Set();
      }
      case 'not': {
        const excluded = this.evaluate(selector.operand);
        return this.catalog.where(({ name }) => !excluded.has(name));
      }
      case 'walk': {
        const from = this.evaluate(selector.operand);
        const { parents, children } = this.catalog;
        return new Set([...walk(from, parents, selector.up), ...walk(from, children, selector.down)]);
      }
    }
  }

  private match(term: Term): Set<string> {
    const { method, value } = term;
    switch (method) {
      case 'name': {
        const pattern = namePattern(value);
        if (pattern.length === 1) return new Set([this.modelNamed(term)]);
        return this.catalog.where(({ schema, table }) => matches(pattern, `${schema}.${table}`));
      }
      case 'tag':
      case 'owner':
      case 'kind': {
        const pattern = textPattern(value.toLowerCase());
        return this.catalog.where((model) =>
          LABELS[method](model).some((text) => matches(pattern, text.toLowerCase())),
        );
      }
      case 'git':
        try {
          return this.catalog.changedSince(textPattern(value).join('*'));
        } catch (error) {
          if (!(error instanceof TidemarkError)) throw error;
          throw selectorError(this.expression, term.index, 'cannot tell which files have changed', error.message);
        }
      case 'resource_type':
        if (value.toLowerCase() === 'model') return this.catalog.where(() => true);
        // Every audit belongs to a model, so none is selected on its own.
        if (value.toLowerCase() === 'audit') return new Set();
        throw selectorError(this.expression, term.index, `there is no resource type ${value}`, 'Use model, or kind:.');
    }
  }

  private modelNamed({ value, index }: Term): string {
    const { parents, definitions } = this.catalog;
    const name = canonicalName(value) ?? value;
    const found = [name, `public.${name}`].find((candidate) => parents.has(candidate));
    if (found !== undefined) return found;
    const loosely = namePattern(value).join('').toLowerCase();
    const namesakes = definitions
      .filter(({ schema, table }) => [table, `${schema}.${table}`].some((text) => text.toLowerCase() === loosely))
      .map((definition) => definition.name);
    const remedy =
      namesakes.length > 0
        ? `Did you mean ${listSome(namesakes)}?`
        : (suggest(name, parents.keys()) ?? 'Write schema.table, or use * to match part of a name.');
    throw selectorError(this.expression, index, `there is no model ${name}`, remedy);
  }

  private explainEmpty({ method, value }: Term): string {
    if (method === 'name') return 'A pattern must match the whole of schema.table, as shop.* or *.orders do.';
    if (method === 'git') return `No model's files differ from ${value}.`;
    if (method === 'resource_type') return 'Audits are selected with their models.';
    const used = new Set(this.catalog.definitions.flatMap(LABELS[method]).map((text) => text.toLowerCase()));
    if (used.size === 0) return `No model has any ${method}.`;
    return suggest(value.toLowerCase(), used) ?? `The ${method}s in use are ${listSome([...used].sort(), 10)}.`;
  }
}

/** Breadth first, so that each model is reached once, by its shortest path. */
function walk(from: ReadonlySet<string>, edges: ReadonlyMap<string, readonly string[]>, steps: number): Set<string> {
  const distances = new Map(Array.from(from, (name) => [name, 0]));
  for (const [name, distance] of distances) {
    if (distance >= steps) break;
    for (const next of edges.get(name) ?? []) if (!distances.has(next)) distances.set(next, distance + 1);
  }
  return new Set(distances.keys());
}

function filesOf(definition: Definition): string[] {
  const { kind, checks, embeds = [] } = definition;
  const audits = checks.flatMap(({ test }) => (test.type === 'query' ? [test.query] : []));
  const parts = [definition, ...audits, ...embeds, ...codeFilesOf(definition)];
  return [...parts.map(({ file }) => file), ...(kind.name === 'SEED' ? [kind.path] : [])];
}
