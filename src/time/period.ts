// The Schedule of an environment's sensors is recorded like any other, with periods in place of its crons.

export function periodText(millis: number): string {
  return `@every ${millis / 1000}s`;
}

/** In milliseconds. Nothing for a cron. */
export function periodIn(text: string): number | undefined {
  const [, seconds] = /^@every (\d+)s$/.exec(text) ?? [];
  return seconds === undefined ? undefined : Number(seconds) * 1000;
}

/** Periods count from the epoch, as Temporal's do. */
export function nextPeriod(text: string, now: number): number | undefined {
  const period = periodIn(text);
  return period && now - (now % period) + period;
}
