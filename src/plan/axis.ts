// How the spans of one table line up with those of a reader in another time zone.
import { carriesState, isPartitioned, replayOf, type Model, type Replay } from '../model/model.ts';
import { DAWN, FOREVER, intersect, merge, type Span } from '../time/span.ts';
import type { Grid } from '../time/unit.ts';
import { boundaryWall, fromWall } from '../time/zone.ts';

/** How a table's rows are laid out in time. */
export interface Axis extends Grid {
  /** Its time column holds dates or clock times, rather than instants. */
  readonly isLocal: boolean;
  readonly replay?: Replay;
  readonly carriesState?: boolean;
}

/** Null for a table that is replaced whole. */
export function axisOf(model: Model): Axis | null {
  if (!isPartitioned(model)) return null;
  const { kind, schedule } = model.definition;
  const column = model.version.columns.find(({ name }) => 'timeColumn' in kind && name === kind.timeColumn);
  const isLocal = column !== undefined && !column.type.endsWith(' with time zone');
  return {
    unit: schedule.unit,
    zone: schedule.zone,
    isLocal,
    replay: replayOf(model),
    carriesState: carriesState(model),
  };
}

/**
 * A reader in another zone may match local values by the instants that they stand for, or as they are written, as
 * `day BETWEEN @start_date AND @end_date` does. Nothing says which, so the functions below allow for both.
 */
function isReadTwoWays(feeder: Axis | null, zone: string): feeder is Axis {
  return feeder !== null && feeder.isLocal && feeder.zone !== zone;
}

function sameWall(time: number, from: string, to: string): number {
  return time <= DAWN || time >= FOREVER ? time : fromWall(boundaryWall(time, from), to);
}

function asWritten(spans: readonly Span[], from: string, to: string): Span[] {
  return merge(spans.map(({ start, end }) => ({ start: sameWall(start, from, to), end: sameWall(end, from, to) })));
}

/** The time in which a reader in `zone` may read some of these spans of its feeder. */
export function touchedBy(spans: readonly Span[], feeder: Axis | null, zone: string): readonly Span[] {
  return isReadTwoWays(feeder, zone) ? merge([...spans, ...asWritten(spans, feeder.zone, zone)]) : spans;
}

/** The time in which a reader in `zone` reads nothing but these spans of its feeder. */
export function servedBy(spans: readonly Span[], feeder: Axis | null, zone: string): readonly Span[] {
  return isReadTwoWays(feeder, zone) ? intersect(spans, asWritten(spans, feeder.zone, zone)) : spans;
}

/** The earliest time of its feeder that a reader in `zone` reads for an interval that begins at `start`. */
export function firstRead(start: number, feeder: Axis | null, zone: string): number {
  return isReadTwoWays(feeder, zone) ? Math.min(start, sameWall(start, zone, feeder.zone)) : start;
}
