import { required } from '../errors.ts';
import type { Graph } from '../model/graph.ts';
import type { Reconciliation } from '../model/reconciliation.ts';
import type { CheckResult } from '../quality/result.ts';
import { toIso } from '../time/instant.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { unsampled } from './compare.ts';
import { findKeysIfPossible, KEY_FAULTS, type KeyDifferences } from './keys.ts';
import type { Layer } from './layers.ts';
import { Pair } from './pair.ts';
import { remedyFor } from './remedy.ts';
import type { BreakCause, BreakExplanation } from './report.ts';
import { narrowed, withPair, type Subject } from './subject.ts';
import { trace, type Fault } from './trace.ts';

export interface Inquiry {
  readonly subject: Subject;
  readonly graph: Graph;
  readonly environment: string;
  /** The measures that broke, all of one interval. */
  readonly broken: readonly CheckResult[];
}

export async function investigate(tx: Transaction, inquiry: Inquiry): Promise<BreakExplanation> {
  const { graph, environment, broken } = inquiry;
  const { span } = required(broken[0], 'break');
  const subject = narrowed(inquiry.subject, span && [span]);
  const { model, test } = subject;
  const remedy = (layer: Layer, fault?: Fault) => ({
    firstLayer: layer.name,
    ...remedyFor({ layer, model, span, environment, fault }),
  });
  const [lead] = broken.filter(({ measure }) => measure !== test.balance?.label);
  if (!lead) {
    const itself = { name: model.name, model, columns: new Map() };
    return { cause: 'imbalance', keys: null, layers: [{ name: model.name, state: 'breaks' }], ...remedy(itself) };
  }

  return withPair(tx, subject, async (pair) => {
    const keys = await findKeysIfPossible(pair, span);
    const { first, fault, layers } = await trace(new Pair(tracerOf(test, broken), pair.sides), subject, graph);
    const isLate = fault !== 'quarantine' && ((await hasSourceMoved(tx, lead)) ?? fault === 'stale');
    return { cause: isLate ? 'late data' : causeOf(keys, broken), keys: keys ?? null, layers, ...remedy(first, fault) };
  });
}

const isCount = (measure: string) => /^count\s*\(\s*(\*|1)\s*\)$/i.test(unsampled(measure));

/** The test cut down to the broken measure that needs the fewest columns, and so can be followed furthest. */
function tracerOf(test: Reconciliation, broken: readonly CheckResult[]): Reconciliation {
  const candidates = test.measures.filter(({ label }) => broken.some(({ measure }) => unsampled(measure) === label));
  const measure = candidates.find(({ label }) => isCount(label)) ?? candidates[0];
  const bare = { ...test, sample: undefined, balance: undefined };
  if (measure) return { ...bare, measures: [measure], checksum: [] };
  return broken.some(({ measure: name }) => unsampled(name) === 'checksum') ? { ...bare, measures: [] } : bare;
}

/** Whether the source's total has changed since the two last agreed. Unknown if they never did. */
async function hasSourceMoved(tx: Transaction, { model, audit, measure, span, expected, actual }: CheckResult) {
  const [then] = await tx.rows<{ expected: string | null; actual: string | null }>(
    `SELECT expected, actual FROM tidemark.check_results
     WHERE model = $1 AND audit = $2 AND measure = $3 AND interval_start IS NOT DISTINCT FROM $4 AND status = 'passed' AND NOT rolled_back
     ORDER BY actual IS NOT DISTINCT FROM $5 DESC, id DESC LIMIT 1`,
    [model, audit, measure, span && toIso(span.start), actual],
  );
  if (then?.expected === expected) return false;
  return then?.actual === actual ? true : undefined;
}

const CAUSES = { missing: 'loss', duplicated: 'duplication', changed: 'changed values', extra: 'extra rows' } as const;

function causeOf(keys: KeyDifferences | undefined, broken: readonly CheckResult[]): BreakCause {
  const [most] = KEY_FAULTS.filter((fault) => keys?.counts[fault]).sort(
    (a, b) => (keys?.counts[b] ?? 0) - (keys?.counts[a] ?? 0),
  );
  if (most) return CAUSES[most];
  const count = broken.find(({ measure }) => isCount(measure) || measure === 'has rows');
  if (!count) return 'changed values';
  return count.variance?.startsWith('-') ? 'loss' : 'duplication';
}
