import type { Workplace } from '../deploy/store.ts';
import { readSnapshot } from '../foreign/connect.ts';
import { Graph } from '../model/graph.ts';
import { saveReviewDiff } from '../state/review-diffs.ts';
import { isTransient, SqlError } from '../warehouse/errors.ts';
import { diffModel, matchModels } from './models.ts';
import { reportOf, unread, type TableDiff } from './result.ts';
import { summarise, type DiffSummary } from './summary.ts';

/** Compares a built plan with the deployment that it would replace, and stores the counts. No row's value is kept. */
export async function diffForReview({ database, store, job, signal }: Workplace): Promise<DiffSummary> {
  const source = job.basedOn ? (await store.deployments.get(job.basedOn)).graph : new Graph([]);
  const { graph: target, environment } = await store.deployments.get(job.id);
  const { pairs, ...unmatched } = matchModels({ source, target });
  const diffs: TableDiff[] = [];
  for (const models of pairs) {
    signal.throwIfAborted();
    // A snapshot for each model, so that none is held for long.
    const diff = await readSnapshot(database, (tx) => diffModel(tx, { source, target }, models, {})).catch(
      (error: unknown) => {
        if (!(error instanceof SqlError) || isTransient(error)) throw error;
        // PostgreSQL's message may quote a value.
        return unread(models.target.name, `Reading it failed with SQL error ${error.code}.`);
      },
    );
    diffs.push(diff);
  }
  const report = reportOf({ source: environment, target: job.id, diffs, ...unmatched });
  await database.transaction((tx) => saveReviewDiff(tx, job.id, report));
  return summarise(report);
}
