import type { Definition } from '../model/definition.ts';
import { selectModels } from '../model/selector.ts';
import { changedFiles } from '../project/git.ts';

/** The names of the models that any of the selectors picks. `git:` asks the repository that holds `root`. */
export function select(root: string, expressions: readonly string[], definitions: readonly Definition[]): Set<string> {
  return selectModels(expressions, definitions, (ref) => changedFiles(root, ref));
}
