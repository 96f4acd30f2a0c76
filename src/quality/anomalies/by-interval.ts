// History is read from the rows themselves, so it follows restatements and does not depend on how they were batched.
import type { AnomalyTest } from '../../model/anomaly.ts';
import { isRouter, type Model } from '../../model/model.ts';
import { commonType } from '../../plan/common-type.ts';
import { foldIdentifier } from '../../sql/names.ts';
import { identifier, join, literal, sql, verbatim, type Sql } from '../../sql/text.ts';
import { tokenize } from '../../sql/tokens.ts';
import { toIso } from '../../time/instant.ts';
import { DAWN, FOREVER, intersect, merge, type Span } from '../../time/span.ts';
import { advance, eachInterval, floor, wholeIntervals, type Grid } from '../../time/unit.ts';
import { physical } from '../../warehouse/relations.ts';
import { timeColumnOf, type TimeColumn } from '../../warehouse/time-column.ts';
import type { CheckScope } from '../scope.ts';
import type { Slice } from './profile.ts';
import { forerunnersOn, windowOf } from './window.ts';

/** A table, for the time that it serves. */
interface Piece extends Span {
  readonly table: Sql;
  readonly time: TimeColumn;
}

export interface Timeline {
  readonly grid: Grid;
  /** The intervals to judge, each with the starts of those that it is compared with. */
  readonly targets: readonly { readonly start: number; readonly history: readonly number[] }[];
  /** Of all of those, in order. A slice's positions count them from 1. */
  readonly starts: readonly number[];
  readonly slices: readonly (Slice & { readonly column: Sql })[];
}

/** Nothing if the rows have no time column. */
export function timelineOf(test: AnomalyTest, scope: CheckScope): Timeline | undefined {
  const { model, spans } = scope.reader ?? scope;
  const pieces = piecesOf(test, scope);
  if (!model || !pieces) return undefined;
  const grid = model.definition.schedule;
  const latest = floor(scope.bindings.times.execution, grid);
  const served = merge(pieces);
  const isServed = (start: number) => served.some((span) => span.start <= start && start < span.end);

  // An interval that has not ended is judged once it has.
  const judged = wholeIntervals(spans ?? [{ start: advance(latest, grid, -1), end: latest }], grid);
  const forerunners = forerunnersOn(grid, windowOf(test, grid));
  const targets = eachInterval(intersect(judged, served), grid).map(({ start }) => ({
    start,
    history: forerunners(start).filter(isServed),
  }));

  const wanted = new Set<number>();
  for (const { start, history } of targets) for (const time of [start, ...history]) wanted.add(time);
  const starts = [...wanted].sort((a, b) => a - b);
  const read = merge(starts.map((start) => ({ start, end: advance(start, grid, 1) })));
  const slices = pieces.flatMap(({ table, time: { column, type, bound }, ...piece }) => {
    const parts = intersect(read, [piece]);
    const ranges = parts.map(({ start, end }) => sql`${column} >= ${bound(start)} AND ${column} < ${bound(end)}`);
    const bounds = sql`CAST(ARRAY[${join(starts.map(bound))}] AS ${verbatim(type)}[])`;
    const position = sql`width_bucket(CAST(${column} AS ${verbatim(type)}), ${bounds})`;
    return parts.length > 0 ? [{ table, column, position, filter: join(ranges, ' OR ') }] : [];
  });
  return { grid, targets, starts, slices };
}

function piecesOf(test: AnomalyTest, { model, graph, table }: CheckScope): Piece[] | undefined {
  const time = model && timeColumnOf(model);
  if (!time) {
    if (test.timeColumn === undefined) return undefined;
    const bound = (instant: number) => sql`CAST(${literal(toIso(instant))} AS timestamptz)`;
    const named = { column: identifier(test.timeColumn), type: 'timestamptz', bound };
    return [{ table, time: named, start: DAWN, end: FOREVER }];
  }
  const router = isRouter(model) ? model : (graph?.children(model).find(isRouter) ?? model);
  const eras = graph?.eras(router) ?? [{ table: model, start: model.version.start, end: FOREVER }];
  const own = eras.findIndex((era) => era.table === model);
  return eras.flatMap(({ table: era, start, end }, i) => {
    if (i === own) return [{ table, time, start, end: FOREVER }];
    const theirs = timeColumnOf(era);
    const isUsable = (own < 0 || i < own) && hasColumnsOf(test, era, model);
    return theirs && isUsable ? [{ table: physical(era.version.relation), time: theirs, start, end }] : [];
  });
}

/** An era from before a column was added, or given another sort of type, is no history of it. */
function hasColumnsOf({ column, where }: AnomalyTest, era: Model, { version }: Model): boolean {
  const words = [column ?? [], where].flat().flatMap(tokenize);
  const mentioned = new Set(words.map(({ text }) => foldIdentifier(text)));
  return version.columns
    .filter(({ name }) => mentioned.has(name))
    .every(({ name, type }) => {
      const was = era.version.columns.find((other) => other.name === name)?.type;
      return was === type || (was !== undefined && type !== 'text' && commonType(was, type) === type);
    });
}
