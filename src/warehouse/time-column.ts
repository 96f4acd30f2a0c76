import type { Column } from '../model/definition.ts';
import type { TimeRangeKind } from '../model/kind.ts';
import type { Model } from '../model/model.ts';
import { identifier, literal, sql, type Sql } from '../sql/text.ts';
import { formatResolution, formatTime } from '../time/format.ts';
import { toIso } from '../time/instant.ts';
import { FOREVER, type Span } from '../time/span.ts';
import { ceil, DAY, splitsLocalDays, UNIT_LENGTH, type Grid } from '../time/unit.ts';
import { boundaryWall } from '../time/zone.ts';

const isTemporal = (type: string) => /^(date|timestamp(\(\d\))? with(out)? time zone)$/.test(type);
const isInstant = (type: string) => type.endsWith(' with time zone');
const isInteger = (type: string) => /^(integer|bigint)$/.test(type);
const isText = (type: string) => /^(text|character( varying)?(\(\d+\))?)$/.test(type);

export interface TimeColumn {
  readonly column: Sql;
  readonly type: string;
  /** Untyped, so that it takes the column's own type and no time zone enters a comparison. */
  readonly bound: (time: number) => Sql;
}

/** A model that is replaced whole has none. */
export function timeColumnOf({ definition: { kind, schedule }, version }: Model): TimeColumn | undefined {
  if (kind.name !== 'INCREMENTAL_BY_TIME_RANGE') return undefined;
  const type = version.columns.find(({ name }) => name === kind.timeColumn)?.type ?? '';
  const bound = (time: number) => {
    const value = isInstant(type) ? time : boundaryWall(time, schedule.zone);
    return literal(isTemporal(type) ? toIso(value) : formatTime(value, kind.timeFormat));
  };
  return { column: identifier(kind.timeColumn), type, bound };
}

/** Selects the rows of a span. */
export function timeFilter(model: Model, { start, end }: Span): Sql | undefined {
  const time = timeColumnOf(model);
  const { schedule } = model.definition;
  // The column may be too coarse to tell a part of an interval from the rest.
  const last = schedule.allowsPartials && end < FOREVER ? ceil(end, schedule) : end;
  return time && sql`${time.column} >= ${time.bound(start)} AND ${time.column} < ${time.bound(last)}`;
}

/** Why a column cannot route rows to intervals, and the remedy. */
export function timeColumnFault(
  kind: TimeRangeKind,
  grid: Grid,
  columns: readonly Column[],
): [message: string, hint: string] | undefined {
  const { unit, zone } = grid;
  const { timeColumn: name, timeFormat: format } = kind;
  const type = columns.find((column) => column.name === name)?.type;
  if (type === undefined)
    return [
      `the query has no column ${name}, the time_column`,
      `Its columns are ${columns.map((column) => column.name).join(', ')}.`,
    ];
  if (!isTemporal(type) && !isText(type) && !isInteger(type)) {
    return [`the time column ${name} is of type ${type}`, 'Cast it to date, timestamp or timestamptz.'];
  }
  const resolution = isTemporal(type) ? (type === 'date' ? DAY : 1) : formatResolution(format);
  if (resolution === undefined) {
    return [
      `values in the format '${format}' do not sort in time order`,
      'Use %Y, %m, %d, %H, %M and %S in that order, or cast the column to date.',
    ];
  }
  if (isInteger(type) && !/^\d+$/.test(formatTime(0, format))) {
    return [
      `the time column ${name} is an integer, but its format is '${format}'`,
      `Write time_column (${name}, '%Y%m%d').`,
    ];
  }
  if (resolution > UNIT_LENGTH[unit]) {
    return [
      `the time column ${name} (${type}) is too coarse for intervals of one ${unit.replace('_', ' ')}`,
      'Use a timestamp column, or a longer interval_unit.',
    ];
  }
  if (splitsLocalDays(grid) && !isInstant(type)) {
    return [
      `the time column ${name} (${type}) holds local times of ${zone}, which are ambiguous when the clocks go back`,
      'Use a timestamptz column, or intervals of a day or longer, or remove time_zone.',
    ];
  }
  return undefined;
}
