// tidemark/workflow: what a user's workflows import. Their worker needs TidemarkPlugin.
import {
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  ParentClosePolicy,
  proxyActivities,
  proxyLocalActivities,
  startChild,
  uuid4,
  type ChildWorkflowHandle,
} from '@temporalio/workflow';
import type { Duration } from '@temporalio/common';
import type { BridgeActivities, ChildStart } from '../activities/bridge.ts';
import type { PlanOptions } from '../src/api/planner.ts';
import type { RunOptions } from '../src/api/submit.ts';
import type { JobResult } from './conclude.ts';

export type { JobResult };

interface InEnvironment {
  /** Default: the config's `default_target_environment`, which is prod. */
  readonly environment?: string;
}

/** Options travel through Temporal, so they are plain data, with times as text. */
type Plain<Options> = {
  readonly [
    Key in keyof Options as NonNullable<Options[Key]> extends (...args: never[]) => unknown ? never : Key
  ]: Exclude<Options[Key], Date>;
};

/** As for the client's `run()`. */
export type ChildRunOptions = InEnvironment & Plain<Omit<RunOptions, 'allowNoWorker'>>;

/** As for the client's `plan()` and `apply()`. */
export type ChildPlanOptions = InEnvironment & Plain<PlanOptions> & { readonly requireApproval?: boolean };

/** Times are text as on the command line. Without an offset, they are in the model's time zone. */
export interface Interval extends InEnvironment {
  /** A model or an asset. */
  readonly model: string;
  readonly start: string;
  /** A bare date includes that day. Default: the day of a bare `start`, else the interval that holds it. */
  readonly end?: string;
}

/** A child workflow. `result()` throws if the job failed, and otherwise gives the phase in which it ended. */
export type ChildJob = ChildWorkflowHandle<(input: unknown) => Promise<JobResult>> & {
  /** For `tidemark status`, `tidemark approve` and the like. */
  readonly jobId: string;
};

const { tidemarkStorePlan, tidemarkStoreRun, tidemarkTaskQueue } = proxyLocalActivities<BridgeActivities>({
  startToCloseTimeout: '30m',
  retry: { initialInterval: '200ms', maximumInterval: '30s' },
});

/** Starts filling the gaps of a deployed environment, as a child. */
export function startRun(options: ChildRunOptions = {}): Promise<ChildJob> {
  return startJob('run', async (runId, start) => start(await tidemarkStoreRun(runId, options)));
}

/** Plans the project's files on this worker, and applies the plan as a child. Gives nothing if the plan is empty. */
export function startPlan(options: ChildPlanOptions = {}): Promise<ChildJob | undefined> {
  return startJob('plan', async (planId, start) => {
    const stored = await tidemarkStorePlan(planId, options);
    return stored ? start(stored) : undefined;
  });
}

function startJob<T>(
  type: 'plan' | 'run',
  open: (jobId: string, start: (stored: ChildStart) => Promise<ChildJob>) => Promise<T>,
): Promise<T> {
  const jobId = `${type}_${uuid4().slice(-10)}`;
  const caller = CancellationScope.current();
  if (caller.consideredCancelled) return caller.cancelRequested;
  // A job that is stored must get its workflow, so a cancellation is passed on only once that has started.
  return CancellationScope.nonCancellable(() =>
    open(jobId, async ({ workflow, input, summary, details, workflowId, taskQueue }) => {
      const scope = new CancellationScope();
      const child = await scope.run(() =>
        startChild(workflow, {
          workflowId,
          taskQueue,
          args: [input],
          staticSummary: summary,
          staticDetails: details,
          parentClosePolicy: ParentClosePolicy.ABANDON,
        }),
      );
      caller.cancelRequested.catch(() => {
        scope.cancel();
      });
      return Object.assign(child, { jobId }) as ChildJob;
    }),
  );
}

/** Waits until an interval is computed, checked and served, whoever fills it. Gives false if the timeout comes first. */
export async function waitForInterval(interval: Interval, timeout?: Duration): Promise<boolean> {
  if (typeof interval.model !== 'string' || typeof interval.start !== 'string')
    throw ApplicationFailure.nonRetryable('waitForInterval needs a model and a start, as text.');
  const { tidemarkAwaitInterval } = proxyActivities<BridgeActivities>({
    taskQueue: await tidemarkTaskQueue(),
    startToCloseTimeout: '1m',
    retry: { initialInterval: '500ms', backoffCoefficient: 1.2, maximumInterval: '30s' },
    summary: `Wait for ${interval.model} ${interval.start}`,
  });
  const wait = () => tidemarkAwaitInterval(interval, Date.now());
  try {
    await (timeout === undefined ? wait() : CancellationScope.withTimeout(timeout, wait));
    return true;
  } catch (error) {
    if (isCancellation(error) && !CancellationScope.current().consideredCancelled) return false;
    throw error;
  }
}
