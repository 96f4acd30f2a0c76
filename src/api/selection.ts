import { TidemarkError } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { selectModels } from '../model/selector.ts';
import { changedFiles } from '../project/git.ts';
import { canonicalName } from '../sql/names.ts';
import { suggest } from '../words.ts';

/** The names of the models that any of the selectors picks. `git:` asks the repository that holds `root`. */
export function select(root: string, expressions: readonly string[], definitions: readonly Definition[]): Set<string> {
  return selectModels(expressions, definitions, (ref) => changedFiles(root, ref));
}

/** The same for a graph's models. No selectors give nothing, which callers take for all. */
export function selectIn(root: string, expressions: readonly string[] | undefined, graph: Graph): Model[] | undefined {
  if (!expressions?.length) return undefined;
  const names = select(
    root,
    expressions,
    graph.models.map(({ definition }) => definition),
  );
  return Array.from(names, (name) => graph.get(name));
}

/** The one model that a user named. */
export function pick<T extends { readonly name: string }>(items: readonly T[], written: string, where: string): T {
  const name = canonicalName(written) ?? written;
  const found = items.find((item) => item.name === name);
  if (found) return found;
  const names = items.map((item) => item.name);
  throw new TidemarkError(`There is no model ${name} in ${where}. ${suggest(name, names) ?? ''}`.trim());
}
