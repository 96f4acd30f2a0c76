import { uuid4 } from '@temporalio/workflow';
import { tidemarkMeasureSlas } from './activities.ts';

export interface WatchInput {
  readonly environment: string;
}

/** What an environment's SLA Schedule starts. A breach is a finding, and no failure of the workflow. */
export async function tidemarkWatch({ environment }: WatchInput): Promise<{ readonly breaches: number }> {
  const breaches = await tidemarkMeasureSlas.executeWithOptions({ summary: 'Measure freshness and completeness' }, [
    environment,
    `sla_${uuid4().slice(-10)}`,
  ]);
  return { breaches };
}
