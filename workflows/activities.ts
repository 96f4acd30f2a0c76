import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';

const retry = { initialInterval: '200ms', maximumInterval: '5s' } as const;

/** A query may take as long as it takes. The heartbeat is what notices a lost worker. */
export const LONG_RUNNING = { startToCloseTimeout: '7 days', heartbeatTimeout: '10s', retry } as const;

export const {
  tidemarkPrepare,
  tidemarkFill,
  tidemarkCompare,
  tidemarkSwitch,
  tidemarkRepair,
  tidemarkAfterAll,
  tidemarkExpire,
  tidemarkSweep,
  tidemarkTrim,
  tidemarkMeasureSlas,
} = proxyActivities<Activities>({
  ...LONG_RUNNING,
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
});

export const { tidemarkRecord, tidemarkAskApproval, tidemarkFinish, tidemarkOpenRun, tidemarkReschedule } =
  proxyLocalActivities<Activities>({
    startToCloseTimeout: '5m',
    retry,
  });
