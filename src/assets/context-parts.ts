// The parts of a context that a worker and a unit test make alike.
import { format } from 'node:util';
import type { Span } from '../time/span.ts';
import { toIso } from '../time/instant.ts';
import { describeOffset, toWall, UTC } from '../time/zone.ts';
import type { CodeContext, LogLevel, LogLine, Query, TimeSpan } from './context.ts';

export function timeSpanOf({ start, end }: Span, zone: string): TimeSpan {
  const local = (time: number) =>
    zone === UTC ? toIso(time) : toIso(toWall(time, zone)).replace('Z', describeOffset(time, zone));
  return { start: local(start), end: local(end) };
}

export function logTo(write: (line: LogLine) => void): CodeContext['log'] {
  const at =
    (level: LogLevel) =>
    (...parts: unknown[]) => {
      write({ level, message: format(...parts) });
    };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

export function queryOver(stream: (sql: string, values: readonly unknown[]) => AsyncIterable<object>): Query {
  const all = async (sql: string, values: readonly unknown[] = []) => {
    const rows = [];
    for await (const row of stream(sql, values)) rows.push(row);
    return rows;
  };
  return Object.assign(all, { stream: (sql: string, values = []) => stream(sql, values) }) as Query;
}
