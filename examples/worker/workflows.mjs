import { proxyActivities } from '@temporalio/workflow';
import { startRun, waitForInterval } from 'tidemark/workflow';

const { sendReport } = proxyActivities({ startToCloseTimeout: '1 minute' });

/** Sends a day's report as soon as its orders are in, without waiting for the other models of the run. */
export async function dailyReport(day) {
  const run = await startRun({ environment: 'prod' });
  const isReady = await waitForInterval({ model: 'shop.orders', start: day }, '6 hours');
  const report = isReady ? await sendReport(day) : `The orders of ${day} are late.`;
  await run.result();
  return report;
}
