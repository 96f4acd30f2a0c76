import { TidemarkError } from '../errors.ts';
import type { Outlook } from '../plan/ledger.ts';
import { asEnd, INSTANT_FORMS, parseInstant, type Instant } from '../time/instant.ts';

/** Times are text as on the command line, in UTC unless they have an offset, or a Date. */
export interface TimeOptions {
  /** Leave out the intervals before this. */
  readonly start?: string | Date;
  /** Leave out the intervals after this. A bare date includes that day. */
  readonly end?: string | Date;
  /** Act as if it were this time. Default: the database's clock. */
  readonly executionTime?: string | Date;
  /** Take every interval that has ended, without waiting for its model's cron. */
  readonly ignoreCron?: boolean;
}

function read(value: string | Date | undefined, name: string, now: number): Instant | undefined {
  if (value === undefined) return undefined;
  const instant = parseInstant(typeof value === 'string' ? value : String(value.getTime()), now);
  if (!instant)
    throw new TidemarkError(`The ${name} '${String(value)}' is not a time that tidemark can read. ${INSTANT_FORMS}`);
  return instant;
}

export function outlookOf(environment: string, options: TimeOptions, now: number): Outlook {
  const executionTime = read(options.executionTime, 'execution time', now)?.time ?? now;
  const start = read(options.start, 'start', executionTime)?.time;
  const last = read(options.end, 'end', executionTime);
  const end = last && asEnd(last);
  if (start !== undefined && end !== undefined && end <= start)
    throw new TidemarkError('The start must come before the end.');
  if (start !== undefined && start > executionTime)
    throw new TidemarkError('The start lies after the execution time, so nothing can be due.');
  return {
    environment,
    executionTime,
    isAhead: executionTime > now,
    ignoreCron: options.ignoreCron ?? false,
    start,
    end,
  };
}
