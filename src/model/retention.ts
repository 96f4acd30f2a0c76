import { parseDuration } from '../time/instant.ts';
import { DAY } from '../time/unit.ts';
import { PROD } from './environment.ts';

/** How long things are kept, in milliseconds. */
export interface Retention {
  readonly environmentTtl: number;
  readonly snapshotTtl: number;
  /** The environments that never expire. */
  readonly pinned: readonly string[];
}

/** What decides how long an environment lives. */
export interface Lease {
  readonly name: string;
  readonly promotedAt: number;
  readonly invalidatedAt: number | null;
  /** The settings of the project that it was last planned from. */
  readonly plannedWith: Retention | null;
}

/** Beyond this a date cannot be printed, and nobody will wait for it. */
const LONGEST = 1000 * 366 * DAY;

/** A month or a year counts as its longest, so that nothing goes early. */
export function parseTimeToLive(text: string): number | undefined {
  const [, count, unit] = /^(?:in )?(\d+) ?(month|year)s?$/.exec(text.trim().toLowerCase()) ?? [];
  const length = unit ? Number(count) * (unit === 'month' ? 31 : 366) * DAY : parseDuration(text);
  return length && Math.min(length, LONGEST);
}

/**
 * None if it never expires. The janitor may run from another branch than the one that the environment was planned
 * from, so the more generous of the two settings holds.
 */
export function expiryOf(
  { name, promotedAt, invalidatedAt, plannedWith }: Lease,
  retention: Retention,
): number | undefined {
  if (name === PROD) return undefined;
  if (invalidatedAt !== null) return invalidatedAt;
  const settings = plannedWith ? [retention, plannedWith] : [retention];
  if (settings.some(({ pinned }) => pinned.includes(name))) return undefined;
  return promotedAt + Math.max(...settings.map(({ environmentTtl }) => environmentTtl));
}
