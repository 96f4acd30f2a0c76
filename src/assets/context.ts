// What assets, checks and sensors are called with.
import type { Resources } from './define-resources.ts';

/**
 * ISO 8601 text, with `end` excluded. The offset is that of the model's time zone, so the first ten characters are the
 * local date: `2026-01-05T00:00:00Z`, `2026-01-05T00:00:00+01:00`.
 */
export interface TimeSpan {
  readonly start: string;
  readonly end: string;
}

/** Values as PostgreSQL prints them, so that none loses precision. */
export type TextRow = Record<string, string | null>;

/** Runs one SELECT, with `$1`, `$2`, … for the values. It may name only the declared `deps`. */
export interface Query {
  <Row = TextRow>(sql: string, values?: readonly unknown[]): Promise<Row[]>;
  /** The same, row by row, for a result that need not fit in memory. */
  stream<Row = TextRow>(sql: string, values?: readonly unknown[]): AsyncIterable<Row>;
}

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export interface LogLine {
  readonly level: LogLevel;
  readonly message: string;
}

/** What all of a project's code gets. */
export interface CodeContext {
  /** From the worker's `resources.ts`. Each is made when it is first read. */
  readonly resources: Resources;
  /** Aborted on a timeout or a cancellation. A second later, the process is killed. */
  readonly signal: AbortSignal;
  /** Each takes what `console.log` does, and writes to the worker's log. */
  readonly log: Readonly<Record<LogLevel, (...parts: unknown[]) => void>>;
}
