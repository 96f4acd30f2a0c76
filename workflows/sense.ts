import {
  CancellationScope,
  ParentClosePolicy,
  proxyActivities,
  proxyLocalActivities,
  startChild,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { LONG_RUNNING } from './activities.ts';
import { tidemarkRun } from './run.ts';

export interface SenseInput {
  readonly environment: string;
  /** Default: those that are due. */
  readonly sensors?: readonly string[];
}

export interface SenseResult {
  readonly sensor: string;
  readonly runId: string | null;
}

const { tidemarkEvaluate } = proxyActivities<Activities>(LONG_RUNNING);
const { tidemarkDueSensors } = proxyLocalActivities<Activities>({ startToCloseTimeout: '5m' });

/** Ticks an environment's sensors once. The runs that they ask for outlive it, so that they hold up no later tick. */
export async function tidemarkSense({ environment, sensors }: SenseInput): Promise<SenseResult[]> {
  const firedAt = workflowInfo().startTime.getTime();
  const tick = async (sensor: string): Promise<SenseResult> => {
    const runId = `run_${uuid4().slice(-10)}`;
    const workflowId = await tidemarkEvaluate.executeWithOptions({ summary: sensor }, [
      { environment, sensor, runId, firedAt },
    ]);
    if (workflowId === null) return { sensor, runId: null };
    await startChild(tidemarkRun, {
      workflowId,
      staticSummary: `Run of ${environment} for sensor ${sensor}`,
      args: [{ runId, environment }],
      parentClosePolicy: ParentClosePolicy.ABANDON,
    });
    return { sensor, runId };
  };
  const names = sensors ?? (await tidemarkDueSensors(environment, firedAt));
  // A job that is stored must get its workflow, whatever becomes of the other sensors.
  return CancellationScope.nonCancellable(async () => {
    const ticks = names.map(tick);
    await Promise.allSettled(ticks);
    return Promise.all(ticks);
  });
}
