import type { Graph } from '../model/graph.ts';
import type { Model } from '../model/model.ts';
import { ledgerOf } from '../plan/ledger.ts';
import { isNoteworthy, type CheckResult } from '../quality/result.ts';
import { compareTwice, sharesOf } from '../reconcile/served.ts';
import { subjectOf } from '../reconcile/subject.ts';
import { recordEvidence } from '../state/evidence.ts';
import { readLedgers } from '../state/ledgers.ts';
import { logBatch } from '../state/progress.ts';
import { intersect, merge, subtract } from '../time/span.ts';
import { advance } from '../time/unit.ts';
import { bindingsOf } from '../warehouse/relations.ts';
import type { Workplace } from './store.ts';

/**
 * Once a model's new intervals have committed, compares those before its newest again. Their rows are published
 * already, and holding new ones back would not mend them, so a break here only warns.
 */
export async function checkTrailingWindow(workplace: Workplace, graph: Graph, node: Model): Promise<void> {
  const { database, job, signal, connections } = workplace;
  const { checks, schedule } = node.definition;
  const windows = checks.flatMap(({ label, test }) =>
    test.type === 'reconcile' && test.window ? [{ label, size: test.window }] : [],
  );
  if (windows.length === 0 || node.version.role === 'retired') return;
  const model = graph.get(node.name);
  const tables = graph.eras(model).map(({ table }) => table);
  const ledgers = await database.read((tx) => readLedgers(tx, tables));
  const shares = sharesOf(model, { graph, ledgers });
  const last = shares.flatMap(({ spans = [] }) => spans).at(-1);
  if (!last) return;

  const results: CheckResult[] = [];
  for (const { table, spans = [] } of shares) {
    // What is stale is known to be wrong, and due to be computed again.
    const fresh = subtract(spans, merge(ledgerOf(ledgers, table).entries.filter(({ isStale }) => isStale)));
    for (const { label, test } of table.definition.checks) {
      const size =
        (table === node && 'window' in test ? test.window : windows.find((own) => own.label === label)?.size) ?? 0;
      if (test.type !== 'reconcile') continue;
      const window = { start: advance(last.end, schedule, -1 - size), end: advance(last.end, schedule, -1) };
      const bindings = bindingsOf(table, { ...window, execution: job.outlook.executionTime });
      const subject = subjectOf({ model: table, test, bindings, connections }, intersect(fresh, merge([window])));
      if (!subject?.intervals) continue;
      const patience = { seconds: test.recheckSeconds, signal };
      for (const result of await compareTwice(database, subject, { label, blocking: false }, patience))
        results.push(result);
    }
  }
  const logged = results.some(isNoteworthy) ? [logBatch(job.id, node, { intervals: 0, rows: 0, results })] : [];
  await database.transaction((tx) => tx.run(...recordEvidence(job, results), ...logged));
}
