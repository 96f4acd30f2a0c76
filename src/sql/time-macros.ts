import type { Span } from '../time/span.ts';
import { describeOffset, toWall, UTC, wallSpan } from '../time/zone.ts';
import { verbatim, type Sql } from './text.ts';

/** What the time macros of one batch stand for. */
export interface Times extends Span {
  readonly execution: number;
  readonly zone: string;
}

/** Stand-ins for parsing and compiling. No two macros give the same text for them. */
export const SAMPLE_TIMES: Times = {
  start: Date.UTC(1991, 1, 3, 4),
  end: Date.UTC(1992, 2, 5, 7),
  execution: Date.UTC(1993, 3, 7, 9),
  zone: UTC,
};

interface Moment {
  readonly millis: number;
  /** These three are local. */
  readonly day: string;
  readonly timestamp: string;
  readonly hour: number;
  /** With its offset. */
  readonly instant: string;
}

const FORMS: Readonly<Record<string, (moment: Moment) => string>> = {
  dt: ({ instant }) => `CAST('${instant}' AS TIMESTAMPTZ)`,
  dtntz: ({ timestamp }) => `CAST('${timestamp}' AS TIMESTAMP)`,
  date: ({ day }) => `CAST('${day}' AS DATE)`,
  ds: ({ day }) => `'${day}'`,
  ts: ({ timestamp }) => `'${timestamp}'`,
  tstz: ({ instant }) => `'${instant}'`,
  epoch: ({ millis }) => numberSql((millis / 1000).toFixed(millis % 1000 === 0 ? 1 : 3)),
  millis: ({ millis }) => numberSql(String(millis)),
  hour: ({ hour }) => String(hour),
};

export const TIME_MACROS: ReadonlySet<string> = new Set(
  ['start', 'end', 'execution', 'latest'].flatMap((point) => Object.keys(FORMS).map((form) => `${point}_${form}`)),
);

export function isRangeMacro(macro: string): boolean {
  return macro.startsWith('start_') || macro.startsWith('end_');
}

/** A bound that is a clock time without an offset. */
export function isLocalClockMacro(macro: string): boolean {
  return /^(start|end)_(ts|dtntz)$/.test(macro);
}

/** In brackets when negative, or `1-@x` would start a comment. */
export function numberSql(digits: string): string {
  return digits.startsWith('-') ? `(${digits})` : digits;
}

export function renderTimeMacro(macro: string, times: Times): Sql {
  const [point, form = ''] = macro.split('_');
  const { zone, execution } = times;
  // The end is inclusive: the next boundary less a microsecond.
  const pick = ({ start, end }: Span, otherwise: number) =>
    point === 'start' ? start : point === 'end' ? end - 1 : otherwise;
  const spell = (wall: number) => {
    const iso = new Date(wall).toISOString();
    const fraction = `${iso.slice(19, 23)}${point === 'end' ? '999' : '000'}`.replace('.000000', '');
    return `${iso.slice(0, 10)} ${iso.slice(11, 19)}${fraction}`;
  };
  const millis = pick(times, execution);
  const wall = toWall(millis, zone);
  const timestamp = spell(pick(wallSpan(times, zone), wall));
  const instant = spell(wall) + describeOffset(millis, zone);
  const hour = new Date(wall).getUTCHours();
  return verbatim(FORMS[form]?.({ millis, day: timestamp.slice(0, 10), timestamp, hour, instant }) ?? '');
}
