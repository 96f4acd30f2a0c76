import { continueAsNew } from '@temporalio/workflow';
import type { Task } from '../src/deploy/contract.ts';
import { tidemarkFill } from './activities.ts';
import { Control, isHistoryLong } from './control.ts';

export interface BackfillInput {
  readonly task: Task;
  /** The intervals that are left. */
  readonly label: string;
  readonly isPaused?: boolean;
}

export type FillResult = 'done' | 'outdated';

/** Fills the gaps of one model. */
export async function tidemarkBackfill({ task, label, isPaused }: BackfillInput): Promise<FillResult> {
  let left = label;
  const control = new Control({ isPaused, status: () => ({ model: task.model, left }) });
  return control.run(() =>
    fillInSlices(task, label, control, async (next) => {
      left = next;
      if (isHistoryLong())
        await continueAsNew<typeof tidemarkBackfill>({ task, label: next, isPaused: control.isPaused });
    }),
  );
}

export async function fillInSlices(
  task: Task,
  label: string,
  control: Control,
  afterSlice?: (label: string) => Promise<void>,
): Promise<FillResult> {
  for (let left = label; ;) {
    await control.untilResumed();
    const result = await tidemarkFill.executeWithOptions({ summary: `${task.model} ${left}` }, [task]);
    if (result.state === 'done' || result.state === 'outdated') return result.state;
    if (result.state === 'more') left = result.label;
    else await control.yieldToPause();
    await afterSlice?.(left);
  }
}
