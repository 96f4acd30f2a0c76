import { PROD, type Deployment } from '../model/environment.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isView, type Model } from '../model/model.ts';
import type { Restatement } from './staleness.ts';
import { ledgerOf, type Situation } from './ledger.ts';

/** How far a plan goes, beyond its window of time. A run has none of these. */
export interface Scope {
  /** The only models that it fills. Without it, all. */
  readonly backfill?: readonly string[];
  /** The models whose remaining gaps are filled after prod's switch. Without it, all. */
  readonly refresh?: readonly string[];
  /** Intervals are marked as done without being computed. */
  readonly isEmptyBackfill?: boolean;
  /** A new table must cover all that the old one did, as it always must in prod. */
  readonly hasNoGaps?: boolean;
  /** Recorded at the switch, which is after any approval, and then filled as a run. */
  readonly restatement?: Restatement;
  /** For each model that is rebuilt under the same row hash, prod's table, whose history must not come out empty. */
  readonly histories?: Readonly<Record<string, string>>;
}

/** Whether the plan's flags let it fill a model. Prod always runs the checks of its views. */
export function scopeTest(
  { backfill, isEmptyBackfill }: Scope,
  { ledgers, outlook }: Situation,
): (model: Model) => boolean {
  const named = backfill && new Set(backfill);
  return (model) => {
    if (isView(model) && outlook.environment === PROD) return true;
    // What prod serves is never marked done unseen.
    if (isEmptyBackfill && ledgerOf(ledgers, model).guardian !== null) return false;
    return named?.has(model.name) ?? true;
  };
}

/** Even under an empty backfill, prod builds the models that are replaced whole. */
export function isAssumed(model: Model, { isEmptyBackfill }: Scope, { outlook }: Situation): boolean {
  return isEmptyBackfill === true && (isPartitioned(model) || outlook.environment !== PROD);
}

/** The graph whose coverage the new tables must match, if any. */
export function servedGraph(current: Deployment | undefined, { hasNoGaps }: Scope): Graph | undefined {
  return hasNoGaps ? current?.graph : undefined;
}
