import { CancellationScope, ParentClosePolicy, startChild, uuid4, workflowInfo } from '@temporalio/workflow';
import { tidemarkOpenRun } from './activities.ts';
import { tidemarkRun } from './run.ts';

export interface TickInput {
  readonly environment: string;
}

/**
 * What a Schedule starts. The run is a child, so that its workflow id follows from its job id like any other's. This
 * stays open as long as the run, which is how the Schedule knows to hold the next tick.
 */
export async function tidemarkTick({ environment }: TickInput): Promise<{ readonly runId: string | null }> {
  const runId = `run_${uuid4().slice(-10)}`;
  const firedAt = workflowInfo().startTime.getTime();
  // A job that is stored must get its workflow.
  const run = await CancellationScope.nonCancellable(async () => {
    const workflowId = await tidemarkOpenRun.executeWithOptions({ summary: 'Store a run if anything is due' }, [
      { environment, runId, firedAt },
    ]);
    if (workflowId === null) return undefined;
    return startChild(tidemarkRun, {
      workflowId,
      staticSummary: `Scheduled run of ${environment}`,
      args: [{ runId, environment }],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    });
  });
  if (!run) return { runId: null };
  await Promise.race([run.result(), CancellationScope.current().cancelRequested]);
  return { runId };
}
