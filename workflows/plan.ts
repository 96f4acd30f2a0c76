import { continueAsNew, startChild, workflowInfo } from '@temporalio/workflow';
import type { PlanPhase } from '../src/state/jobs.ts';
import { howToApprove } from '../src/words.ts';
import { tidemarkRecord } from './activities.ts';
import { Approval, type Verdict } from './approval.ts';
import { conclude, type JobResult } from './conclude.ts';
import { Control } from './control.ts';
import { showProgress } from './details.ts';
import { tidemarkPromote } from './promote.ts';
import { ReviewDiff } from './review-diff.ts';
import { StageRunner } from './stage.ts';

export interface PlanInput {
  readonly planId: string;
  readonly environment: string;
  /** In milliseconds. Without it, the plan needs no approval. */
  readonly approvalTimeout?: number;
  /** From before continuing as new. */
  readonly carried?: { readonly isPaused: boolean; readonly failed: readonly string[]; readonly verdict?: Verdict };
}

/** Builds a plan out of readers' sight, waits for approval where that is required, and promotes it. */
export async function tidemarkPlan(input: PlanInput): Promise<JobResult> {
  const { planId, environment, approvalTimeout, carried } = input;
  let phase: PlanPhase = 'building';
  const control = new Control({
    isPaused: carried?.isPaused,
    status: () => ({ planId, environment, phase, ...runner.status }),
    recordPause: (isPaused) => tidemarkRecord(planId, { isPaused }),
  });
  const approval = new Approval(carried?.verdict, () => {
    control.cancel();
  });
  const show = () => {
    const headline =
      phase === 'awaiting_approval'
        ? 'Built and checked. Waiting for approval'
        : `${phase === 'building' ? 'Building' : 'Promoting'} ${environment}`;
    const advice = approvalTimeout !== undefined && !approval.verdict ? howToApprove(planId) : '';
    showProgress(headline, runner, [diff.details, advice].filter(Boolean).join('\n\n'));
  };
  const diff: ReviewDiff = new ReviewDiff(planId, show);
  const runner: StageRunner = new StageRunner(planId, control, carried?.failed, show);
  const enter = async (next: PlanPhase) => {
    phase = next;
    show();
    await tidemarkRecord.executeWithOptions({ summary: `Record the phase: ${next}` }, [
      planId,
      { phase, decision: approval.verdict },
    ]);
  };

  async function buildAndPromote(): Promise<PlanPhase> {
    const built = await runner.run('build');
    if (built === 'superseded') return built;
    if (built === 'interrupted') {
      await control.settle();
      const { verdict } = approval;
      if (verdict?.isApproved === false) return 'rejected';
      await continueAsNew<typeof tidemarkPlan>({
        ...input,
        carried: { isPaused: control.isPaused, failed: runner.failed, verdict },
      });
    }
    // Asked only now, so that the reviewer can query the finished tables.
    if (approvalTimeout !== undefined && !approval.verdict) {
      await enter('awaiting_approval');
      if (!(await diff.during(approval.wait(approvalTimeout)))) return 'expired';
    }
    await control.untilResumed();
    approval.close();
    if (approval.verdict?.isApproved === false) return 'rejected';
    await enter('promoting');
    const promotion = await startChild(tidemarkPromote, {
      workflowId: `${workflowInfo().workflowId}/promote`,
      staticSummary: `Promote to ${environment}`,
      args: [{ planId }],
    });
    return control.supervise(promotion);
  }

  show();
  const result = await conclude(planId, control, buildAndPromote, () => approval.verdict);
  phase = result.phase as PlanPhase;
  showProgress(`This plan is ${phase}`, runner);
  return result;
}
