import { ApplicationFailure, CancellationScope, continueAsNew } from '@temporalio/workflow';
import { tidemarkAfterAll, tidemarkReschedule, tidemarkSwitch } from './activities.ts';
import { Control } from './control.ts';
import { showProgress } from './details.ts';
import { StageRunner } from './stage.ts';

export interface PromoteInput {
  readonly planId: string;
  /** From before continuing as new. */
  readonly carried?: {
    readonly isPaused: boolean;
    readonly failed: readonly string[];
    readonly stage: 'catch_up' | 'run';
  };
}

/** Rounds of catching up in which nothing was built, before the promotion gives up rather than spins. */
const MAX_IDLE_ROUNDS = 5;
/** Rounds after which prod's runs must wait for the promotion, since they move on faster than it catches up. */
const PATIENT_ROUNDS = 2;

/** Catches up with what the environment serves, switches its views, and then fills the gaps that the plan listed. */
export async function tidemarkPromote({ planId, carried }: PromoteInput): Promise<'promoted' | 'superseded'> {
  const control = new Control({ isPaused: carried?.isPaused, status: () => ({ planId, ...runner.status }) });
  const runner: StageRunner = new StageRunner(planId, control, carried?.failed, () => {
    showProgress('Filling the intervals that have come due', runner);
  });

  async function fill(stage: 'catch_up' | 'run') {
    const result = await runner.run(stage);
    if (result !== 'interrupted') return result;
    await control.settle();
    return continueAsNew<typeof tidemarkPromote>({
      planId,
      carried: { isPaused: control.isPaused, failed: runner.failed, stage },
    });
  }

  const reschedule = () =>
    CancellationScope.nonCancellable(() =>
      tidemarkReschedule.executeWithOptions({ summary: 'Bring the schedules up to date' }, [planId]),
    );

  return control.run(async () => {
    if (carried && (await fill(carried.stage)) === 'superseded') return 'superseded';
    if (carried?.stage === 'run') return 'promoted';
    for (let round = 0, idleRounds = 0; idleRounds < MAX_IDLE_ROUNDS; round++) {
      await control.untilResumed();
      // Usually nothing has come due, so the switch is tried first.
      const result = await tidemarkSwitch
        .executeWithOptions({ summary: 'Switch the views in one transaction' }, [planId, round >= PATIENT_ROUNDS])
        .catch(async (error: unknown) => {
          // A switch that was cancelled may have committed all the same.
          await reschedule();
          throw error;
        });
      if (result.state === 'switched') {
        await reschedule();
        if (result.hasGapsLeft) await fill('run');
        else if (result.hasAfterAll)
          await tidemarkAfterAll.executeWithOptions({ summary: 'Run after_all' }, [planId, planId]);
        return 'promoted';
      }
      const doneBefore = runner.done;
      if (result.state === 'paused') await control.yieldToPause();
      else if (result.state === 'superseded' || (await fill('catch_up')) === 'superseded') return 'superseded';
      else idleRounds = runner.done > doneBefore ? 0 : idleRounds + 1;
    }
    throw ApplicationFailure.nonRetryable('The plan cannot catch up with its environment. Plan again.', 'Behind');
  });
}
