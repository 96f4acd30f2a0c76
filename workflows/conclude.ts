import {
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  rootCause,
  TemporalFailure,
} from '@temporalio/workflow';
import type { Phase } from '../src/state/jobs.ts';
import { tidemarkFinish } from './activities.ts';
import type { Verdict } from './approval.ts';
import type { Control } from './control.ts';

export interface JobResult {
  readonly phase: Phase;
}

/** Runs a job's body, and records how it ended whatever happens. */
export async function conclude(
  jobId: string,
  control: Control,
  body: () => Promise<Phase>,
  verdictOf?: () => Verdict | undefined,
): Promise<JobResult> {
  const finish = (phase: Phase, error?: string) =>
    CancellationScope.nonCancellable(() =>
      tidemarkFinish.executeWithOptions({ summary: `Record the outcome: ${phase}` }, [
        { jobId, phase, error, decision: verdictOf?.() },
      ]),
    );
  let phase: Phase;
  try {
    phase = await control.run(body);
  } catch (error) {
    // Continuing as new, or a fault in this code, which leaves the workflow waiting for a mended worker.
    if (!(error instanceof TemporalFailure)) throw error;
    if (!control.isCancelled && !isCancellation(error)) {
      const message = rootCause(error) ?? error.message;
      await finish('failed', message);
      throw ApplicationFailure.nonRetryable(message, 'JobFailed');
    }
    phase = await finish(verdictOf?.()?.isApproved === false ? 'rejected' : 'cancelled');
    if (CancellationScope.current().consideredCancelled) throw error;
    return { phase };
  }
  return { phase: await finish(phase) };
}
