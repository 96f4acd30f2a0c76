import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';

const retry = { initialInterval: '200ms', maximumInterval: '5s' } as const;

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
} = proxyActivities<Activities>({
  // A query may take as long as it takes. The heartbeat is what notices a lost worker.
  startToCloseTimeout: '7 days',
  heartbeatTimeout: '10s',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry,
});

export const { tidemarkRecord, tidemarkFinish, tidemarkOpenRun, tidemarkReschedule } = proxyLocalActivities<Activities>(
  {
    startToCloseTimeout: '5m',
    retry,
  },
);
