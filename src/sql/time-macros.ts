import type { Span } from '../time/span.ts';
import { verbatim, type Sql } from './text.ts';

/** What the time macros of one batch stand for. */
export interface Times extends Span {
  readonly execution: number;
}

/** Stand-ins for parsing and compiling. No two macros give the same text for them. */
export const SAMPLE_TIMES: Times = {
  start: Date.UTC(1991, 1, 3, 4),
  end: Date.UTC(1992, 2, 5, 7),
  execution: Date.UTC(1993, 3, 7, 9),
};

interface Moment {
  readonly millis: number;
  readonly day: string;
  readonly timestamp: string;
}

const FORMS: Readonly<Record<string, (moment: Moment) => string>> = {
  dt: ({ timestamp }) => `CAST('${timestamp}+00:00' AS TIMESTAMPTZ)`,
  dtntz: ({ timestamp }) => `CAST('${timestamp}' AS TIMESTAMP)`,
  date: ({ day }) => `CAST('${day}' AS DATE)`,
  ds: ({ day }) => `'${day}'`,
  ts: ({ timestamp }) => `'${timestamp}'`,
  tstz: ({ timestamp }) => `'${timestamp}+00:00'`,
  epoch: ({ millis }) => numberSql((millis / 1000).toFixed(millis % 1000 === 0 ? 1 : 3)),
  millis: ({ millis }) => numberSql(String(millis)),
  hour: ({ millis }) => String(new Date(millis).getUTCHours()),
};

export const TIME_MACROS: ReadonlySet<string> = new Set(
  ['start', 'end', 'execution', 'latest'].flatMap((point) => Object.keys(FORMS).map((form) => `${point}_${form}`)),
);

export function isRangeMacro(macro: string): boolean {
  return macro.startsWith('start_') || macro.startsWith('end_');
}

/** In brackets when negative, or `1-@x` would start a comment. */
export function numberSql(digits: string): string {
  return digits.startsWith('-') ? `(${digits})` : digits;
}

export function renderTimeMacro(macro: string, times: Times): Sql {
  const [point, form = ''] = macro.split('_');
  // The end is inclusive: the next boundary less a microsecond.
  const millis = point === 'start' ? times.start : point === 'end' ? times.end - 1 : times.execution;
  const iso = new Date(millis).toISOString();
  const fraction = `${iso.slice(19, 23)}${point === 'end' ? '999' : '000'}`.replace('.000000', '');
  const day = iso.slice(0, 10);
  return verbatim(FORMS[form]?.({ millis, day, timestamp: `${day} ${iso.slice(11, 19)}${fraction}` }) ?? '');
}
