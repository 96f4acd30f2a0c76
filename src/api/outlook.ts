import { TidemarkError } from '../errors.ts';
import type { Outlook } from '../plan/ledger.ts';
import { INSTANT_FORMS, parseInstant } from '../time/instant.ts';
import { windowIn } from '../time/window.ts';
import { UTC } from '../time/zone.ts';

/**
 * Times are text as on the command line, or a Date. Without an offset, `start` and `end` are in each model's own time
 * zone, and `executionTime` is in UTC.
 */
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

/** Where every date begins first. */
const EARLIEST_ZONE = 'Etc/GMT-14';

export function readable(value: string | Date | undefined, name: string): string | undefined {
  const text = typeof value === 'object' ? (isNaN(value.getTime()) ? '' : value.toISOString()) : value;
  if (text !== undefined && !parseInstant(text, 0))
    throw new TidemarkError(`The ${name} '${String(value)}' is not a time that tidemark can read. ${INSTANT_FORMS}`);
  return text;
}

export function outlookOf(environment: string, options: TimeOptions, now: number): Outlook {
  const executionTime = parseInstant(readable(options.executionTime, 'execution time') ?? 'now', now)?.time ?? now;
  const [start, end] = [readable(options.start, 'start'), readable(options.end, 'end')];
  const [inUtc, earliest] = [UTC, EARLIEST_ZONE].map((zone) => windowIn({ start, end, executionTime }, zone));
  if ((inUtc?.end ?? Infinity) <= (inUtc?.start ?? -Infinity))
    throw new TidemarkError('The start must come before the end.');
  if (Math.min(inUtc?.start ?? -Infinity, earliest?.start ?? -Infinity) > executionTime)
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
