import { continueAsNew } from '@temporalio/workflow';
import { tidemarkRecord } from './activities.ts';
import { conclude, type JobResult } from './conclude.ts';
import { Control } from './control.ts';
import { showProgress } from './details.ts';
import { StageRunner } from './stage.ts';

export interface RunInput {
  readonly runId: string;
  readonly environment: string;
  /** From before continuing as new. */
  readonly carried?: { readonly isPaused: boolean; readonly failed: readonly string[] };
}

/** Fills the gaps of a deployed environment. */
export async function tidemarkRun(input: RunInput): Promise<JobResult> {
  const { runId, environment, carried } = input;
  let phase = 'running';
  const control = new Control({
    isPaused: carried?.isPaused,
    status: () => ({ runId, environment, phase, ...runner.status }),
    recordPause: (isPaused) => tidemarkRecord(runId, { isPaused }),
  });
  const runner: StageRunner = new StageRunner(runId, control, carried?.failed, () => {
    showProgress(`Filling the gaps of ${environment}`, runner);
  });

  const result = await conclude(runId, control, async () => {
    if ((await runner.run('run')) !== 'interrupted') return 'completed';
    await control.settle();
    return continueAsNew<typeof tidemarkRun>({
      ...input,
      carried: { isPaused: control.isPaused, failed: runner.failed },
    });
  });
  phase = result.phase;
  showProgress(`This run is ${phase}`, runner);
  return result;
}
