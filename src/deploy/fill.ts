import { Runner } from '../assets/runner.ts';
import { AssetSupply } from '../assets/supply.ts';
import type { Graph } from '../model/graph.ts';
import { isView } from '../model/model.ts';
import { ChecksFailed } from '../quality/result.ts';
import { noteFailure } from '../state/ledgers.ts';
import type { Span } from '../time/span.ts';
import { hasCode, isTransient, LOCK_NOT_AVAILABLE, NotYet, SERIALIZATION_FAILURE } from '../warehouse/errors.ts';
import { tidyTable } from '../warehouse/upkeep.ts';
import { JointBatchNeeded, runBatch, type BatchResult, type Tally } from './batch.ts';
import type { SliceResult, Task } from './contract.ts';
import { recordFailure, recordRollback } from './failures.ts';
import { findCompanions, runJointBatch } from './joint-batch.ts';
import { runLoad } from './load-batch.ts';
import { SourceRewritten, type Bench } from './pieces.ts';
import type { Workplace } from './store.ts';
import { checkTrailingWindow } from './trailing-window.ts';

/** Long enough that Temporal's cost vanishes, short enough that other models get a turn at the worker's slots. */
const SLICE_MILLIS = 10_000;

export interface SliceWatcher {
  readonly isStopping: () => boolean;
  /** Called once the batch has committed. */
  readonly onBatch: (tally: Tally) => void;
}

/** Commits batch after batch of one model, until it is done or its time is up. */
export async function fillSlice(
  workplace: Workplace,
  task: Task,
  isRetry: boolean,
  watcher: SliceWatcher,
): Promise<SliceResult> {
  const { database, store, job, site, signal } = workplace;
  const { graph } = await store.deployments.get(task.deploymentId);
  const assets = new AssetSupply(new Runner(site, job.outlook.environment, signal), database, job, graph);
  try {
    return await commitBatches({ ...workplace, graph, assets }, task, isRetry, watcher);
  } finally {
    await assets.close();
  }
}

interface Slice extends Workplace {
  readonly graph: Graph;
  readonly assets: AssetSupply;
}

async function commitBatches(slice: Slice, task: Task, isRetry: boolean, watcher: SliceWatcher): Promise<SliceResult> {
  const { database, graph, signal } = slice;
  const model = graph.requireNode(task.model);
  const deadline = Date.now() + SLICE_MILLIS;
  // An attempt that died may have committed rows and never analysed them.
  const total = { inserted: isRetry && task.writes ? Infinity : 0, deleted: 0 };

  for (;;) {
    signal.throwIfAborted();
    let tried: Span | undefined;
    try {
      const { next, written, tallies = [] } = await commitBatch(slice, task, (span) => (tried = span));
      tallies.forEach(watcher.onBatch);
      total.inserted += written?.inserted ?? 0;
      total.deleted += written?.deleted ?? 0;
      if (next.state === 'more' && Date.now() < deadline && !watcher.isStopping()) continue;
      if (total.inserted + total.deleted > 0 && !isView(model)) await tidyTable(database, model, total);
      if (next.state === 'done' && task.writes) await checkTrailingWindow(slice, graph, model);
      return next;
    } catch (error) {
      const isStaleSnapshot = hasCode(error, SERIALIZATION_FAILURE) || error instanceof SourceRewritten;
      if (isStaleSnapshot && Date.now() < deadline) continue;
      if (hasCode(error, LOCK_NOT_AVAILABLE))
        throw new NotYet(`Waiting for another transaction that is using ${model.name}.`);
      if (isTransient(error) || signal.aborted) throw error;
      await recordFailure(slice, task.model, error, tried);
      await database.transaction((tx) => noteFailure(tx, [model], graph.writerId(model)));
      throw error;
    }
  }
}

async function commitBatch(slice: Slice, task: Task, onSpan: Bench['onSpan']): Promise<BatchResult> {
  const { database, job, graph, assets, connections } = slice;
  const transaction = (work: (bench: Bench) => Promise<BatchResult>) => () =>
    database.transaction((tx) => work({ tx, job, assets, connections }), { isRepeatable: true, beginsWithOurs: true });
  try {
    const result = await assets.commit(transaction((bench) => runBatch({ ...bench, onSpan }, graph, task)));
    return result.load ? await runLoad(slice, graph, task, result.load) : result;
  } catch (error) {
    const dues =
      error instanceof JointBatchNeeded
        ? new Map([[graph.requireNode(task.model), task.due]])
        : error instanceof ChecksFailed &&
          (await database.read((tx) => findCompanions({ tx, job }, graph, task, error)));
    if (!dues) throw error;
    await recordRollback(slice, error);
    return assets.commit(
      transaction((bench) => runJointBatch(bench, graph, task, dues)),
      { isJoint: true },
    );
  }
}
