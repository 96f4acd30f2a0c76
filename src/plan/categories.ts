import { givenCategory } from '../model/categorization.ts';
import type { Graph } from '../model/graph.ts';
import type { Change } from './plan.ts';

/** `semi` asks where the analysis has no proof, and `off` always asks. */
export type AutoCategorization = 'full' | 'semi' | 'off';

export type AutoCategorizations = Readonly<Record<'sql' | 'seed' | 'external' | 'typescript', AutoCategorization>>;

/** What set a change off, if it begins at this model rather than at a parent. */
export function originOf(
  { model, change }: Change,
  deployed: Graph | undefined,
  target: Graph,
): keyof AutoCategorizations | undefined {
  if (deployed?.find(model)?.version.fingerprint.data === target.find(model)?.version.fingerprint.data)
    return undefined;
  if (change === 'direct' && target.get(model).definition.asset) return 'typescript';
  if (change === 'direct') return target.get(model).definition.kind.name === 'SEED' ? 'seed' : 'sql';
  const surroundingsIn = (graph: Graph | undefined) => JSON.stringify(graph?.find(model)?.version.surroundings);
  return change === 'indirect' && surroundingsIn(deployed) !== surroundingsIn(target) ? 'external' : undefined;
}

/** The changes that a person must categorize, and has not. */
export function findUncategorized(
  changes: readonly Change[],
  deployed: Graph | undefined,
  target: Graph,
  modes: AutoCategorizations,
): Change[] {
  return changes.filter((change) => {
    const origin = originOf(change, deployed, target);
    if (!origin || change.category === 'forward_only' || givenCategory(target.get(change.model).version)) return false;
    return modes[origin] === 'off' || (modes[origin] === 'semi' && !change.isProven);
  });
}
