import { continueAsNew, proxyActivities } from '@temporalio/workflow';
import type { DeliveryActivities } from '../activities/deliver.ts';
import { isHistoryLong } from './control.ts';

export interface NotifyInput {
  /** Its name. Only workers know its URL. */
  readonly webhook: string;
  /** Apart from the jobs', so that a slow receiver takes none of their slots. */
  readonly taskQueue: string;
}

/** Empties one webhook's share of the outbox. No job waits for it. */
export async function tidemarkNotify(input: NotifyInput): Promise<void> {
  const { webhook, taskQueue } = input;
  const { tidemarkDeliver } = proxyActivities<DeliveryActivities>({
    taskQueue,
    startToCloseTimeout: '30s',
    retry: { initialInterval: '1s', maximumInterval: '1m' },
    summary: `Send to ${webhook}`,
  });
  while (await tidemarkDeliver(webhook)) if (isHistoryLong()) await continueAsNew<typeof tidemarkNotify>(input);
}
