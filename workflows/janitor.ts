import type { JanitorReport } from '../src/janitor/report.ts';
import type { Retention } from '../src/model/retention.ts';
import { tidemarkExpire, tidemarkSweep, tidemarkTrim } from './activities.ts';

export interface JanitorInput {
  /** Without it, that of the latest `schedule sync` or promotion to prod. */
  readonly retention?: Retention;
  /** Unused tables go however lately they were used. */
  readonly ignoreTtl?: boolean;
  /** The full names of tables whose history someone has given up. */
  readonly released?: readonly string[];
  /** Delete this environment if it has expired, and do nothing else. */
  readonly only?: string;
}

/** Each step frees what the next one removes. Any number of passes may run at once. */
export async function tidemarkJanitor(input: JanitorInput = {}): Promise<JanitorReport> {
  const expired = await tidemarkExpire.executeWithOptions(
    { summary: 'Delete expired environments, with their schemas and schedules' },
    [input],
  );
  if (input.only !== undefined) return expired;
  const swept = await tidemarkSweep.executeWithOptions({ summary: 'Drop the tables and views that nothing uses' }, [
    input,
  ]);
  const records = await tidemarkTrim.executeWithOptions({ summary: 'Delete unused definitions and old logs' }, [input]);
  return {
    removed: [...expired.removed, ...swept.removed],
    kept: [...expired.kept, ...swept.kept],
    unlisted: expired.unlisted + swept.unlisted,
    bytesFreed: swept.bytesFreed,
    records,
  };
}
