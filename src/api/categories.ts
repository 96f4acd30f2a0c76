import { TidemarkError } from '../errors.ts';
import type { Category } from '../model/categorization.ts';
import type { Graph } from '../model/graph.ts';
import { findUncategorized, originOf } from '../plan/categories.ts';
import { findChanges } from '../plan/changes.ts';
import type { Change } from '../plan/plan.ts';
import { canonicalName } from '../sql/names.ts';
import { listSome } from '../words.ts';
import type { CompiledProject } from './compile-project.ts';

export interface CategoryOptions {
  /** By model. `non_breaking` lets its readers keep their tables, and `breaking` rebuilds them all. */
  readonly categorize?: Readonly<Record<string, Category>>;
  /** `false` leaves every change to a person, whatever the config says. */
  readonly autoCategorization?: boolean;
  /** Asked about each change that is left to a person. Without it, such a change stops the plan. */
  readonly askCategory?: (change: Change) => Promise<Category>;
}

const NEVER = { sql: 'off', seed: 'off', external: 'off', typescript: 'off' } as const;

/** Finds the changes, with a person's word on those that have or need one. */
export async function categorizeChanges(
  compiled: CompiledProject,
  options: CategoryOptions,
): Promise<{ graph: Graph; changes: Change[] }> {
  const { base, project, graphWith } = compiled;
  const modes = options.autoCategorization === false ? NEVER : project.config.plan.auto_categorize_changes;
  const automatic = findChanges(base?.graph, compiled.graph);
  const categories = new Map(
    Object.entries(options.categorize ?? {}).map(([model, category]) => [canonicalName(model) ?? model, category]),
  );
  const origins = automatic.filter((change) => originOf(change, base?.graph, compiled.graph)).map(({ model }) => model);
  const stray = [...categories.keys()].find((model) => !origins.includes(model));
  if (stray !== undefined) {
    throw new TidemarkError(
      `${stray} has no change of its own to categorize. Those that have: ${listSome(origins) || 'none'}.`,
    );
  }

  const open = findUncategorized(automatic, base?.graph, compiled.graph, modes).filter(
    ({ model }) => !categories.has(model),
  );
  for (const change of open) {
    if (!options.askCategory) {
      const lines = open.map(({ model, reasons }) => `${model}: ${reasons.join('; ')}`);
      throw new TidemarkError(
        [
          'These changes need a category. Give each one with --categorize MODEL=breaking or MODEL=non_breaking:',
          ...lines,
        ].join('\n  '),
      );
    }
    categories.set(change.model, await options.askCategory(change));
  }
  if (categories.size === 0) return { graph: compiled.graph, changes: automatic };
  const graph = graphWith(categories);
  return { graph, changes: findChanges(base?.graph, graph) };
}
