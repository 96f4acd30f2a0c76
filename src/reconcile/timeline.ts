import { required, TidemarkError } from '../errors.ts';
import { isInstant, type Typed } from '../foreign/dialect.ts';
import type { Template } from '../sql/template.ts';
import { join, sql, verbatim, type Sql } from '../sql/text.ts';
import { formatResolution, formatTime } from '../time/format.ts';
import { toIso } from '../time/instant.ts';
import { merge, type Span } from '../time/span.ts';
import { DAY } from '../time/unit.ts';
import { boundaryWall } from '../time/zone.ts';
import type { Side } from './side.ts';

export interface Timeline {
  /** Selects the rows of the intervals, in a form that an index can serve. */
  readonly filter: Sql;
  /** Of a row's interval among them, from 1. */
  readonly position: Sql;
}

export async function timelineOf(side: Side, template: Template, intervals: readonly Span[]): Promise<Timeline> {
  const time = required((await side.values([template]))[0], 'time column');
  const bound = (at: number) => side.reader.dialect.literal(boundOf(time, at, side, template));
  const starts = intervals.map(({ start }) => bound(start));
  const ranges = merge(intervals).map(
    ({ start, end }) => sql`${time.sql} >= ${bound(start)} AND ${time.sql} < ${bound(end)}`,
  );
  const halve = (from: number, to: number): Sql => {
    if (to - from === 1) return sql`${to} + 0`;
    const middle = (from + to) >> 1;
    return sql`CASE WHEN ${time.sql} < ${required(starts[middle], 'start')} THEN ${halve(from, middle)} ELSE ${halve(middle, to)} END`;
  };
  const type = verbatim(time.base === 'character' ? 'bpchar' : time.base);
  return {
    filter: sql`(${join(ranges, ' OR ')})`,
    position:
      side.reader.dialect.name === 'postgres'
        ? sql`width_bucket(${time.sql}, CAST(ARRAY[${join(starts)}] AS ${type}[]))`
        : halve(0, starts.length),
  };
}

function boundOf(time: Typed, at: number, { clock, reader }: Side, { text, file, line }: Template): string {
  const spell = (millis: number) => toIso(millis).slice(0, 19).replace('T', ' ');
  // MySQL's session is in UTC.
  if (isInstant(time)) return reader.dialect.name === 'postgres' ? toIso(at) : spell(at);
  const wall = boundaryWall(at, clock.zone);
  if (time.family === 'timestamp') return spell(wall);
  if (time.family === 'date' && wall % DAY === 0) return spell(wall).slice(0, 10);
  const written = formatTime(wall, clock.format);
  const isExact = wall % Math.min(formatResolution(clock.format) ?? DAY, DAY) === 0;
  if (isExact && (time.family === 'text' || (time.family === 'number' && /^\d+$/.test(written)))) return written;
  throw new TidemarkError(
    `${file}:${line}: the time column ${text}, of type ${time.base}, cannot tell the intervals of this reconciliation apart. Give source_time_column a timestamp.`,
  );
}
