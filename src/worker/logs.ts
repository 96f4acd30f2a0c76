import { DefaultLogger, type LogEntry, type Logger, type LogLevel } from '@temporalio/worker';

export interface LogOptions {
  /** `json` writes one object a line. Default: `text`. Both go to stderr. */
  readonly logFormat?: 'text' | 'json';
  /** Default: `info`. */
  readonly logLevel?: 'debug' | 'info' | 'warn' | 'error';
}

function plain(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  return value instanceof Error ? { name: value.name, message: value.message, stack: value.stack } : value;
}

function writeJson({ level, message, meta = {}, timestampNanos }: LogEntry): void {
  const own = {
    time: new Date(Number(timestampNanos / 1_000_000n)).toISOString(),
    level: level.toLowerCase(),
    message,
  };
  // The token would let a reader of the log complete the activity.
  const { taskToken, ...fields } = meta;
  process.stderr.write(`${JSON.stringify({ ...own, ...fields, ...own }, plain)}\n`);
}

export function createLogger({ logFormat, logLevel = 'info' }: LogOptions): Logger {
  return new DefaultLogger(logLevel.toUpperCase() as LogLevel, logFormat === 'json' ? writeJson : undefined);
}
