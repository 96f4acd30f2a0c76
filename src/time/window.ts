import { required } from '../errors.ts';
import { asEnd, parseInstant } from './instant.ts';
import type { Span } from './span.ts';

/** The times that a job was limited to. They stay as written, since a date means other instants in each zone. */
export interface Window {
  readonly start?: string;
  readonly end?: string;
  /** What a relative phrase counts from. */
  readonly executionTime: number;
}

export function windowIn({ start, end, executionTime }: Window, zone: string): Partial<Span> {
  const read = (text: string) => required(parseInstant(text, executionTime, zone), `time ${text}`);
  return {
    start: start === undefined ? undefined : read(start).time,
    end: end === undefined ? undefined : asEnd(read(end), zone),
  };
}
