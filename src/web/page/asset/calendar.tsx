import { useMemo, useRef, useState } from 'preact/hooks';
import type { Asset, IntervalState } from '../../../index.ts';
import { describeSpan } from '../../../time/instant.ts';
import type { Span } from '../../../time/span.ts';
import { advance, ceil, DAY, floor, UNIT_LENGTH, type Grid } from '../../../time/unit.ts';
import { toWall } from '../../../time/zone.ts';
import { spanOf, wallTime } from '../format.ts';
import { Icon, lookOf } from '../parts/marks.tsx';
import { moveFocus } from '../parts/roving.ts';
import { useSize } from '../parts/size.ts';
import { extentOf, hull, STATES } from './interval-bar.tsx';

interface CalendarProps {
  readonly asset: Asset;
  readonly grid: Grid;
  readonly selection?: Span;
  readonly onSelect: (span: Span) => void;
}

const MONTH_WIDTH = 226;

function cut({ start, end }: Span, grid: Grid): Span[] {
  const pieces: Span[] = [];
  for (let time = start; time < end; time = advance(time, grid, 1))
    pieces.push({ start: time, end: advance(time, grid, 1) });
  return pieces;
}

const overlaps = (a: Span, b: Span) => a.start < b.end && b.start < a.end;

/** Months of days, each in the worst state of its intervals. A day of shorter intervals opens when it is chosen. */
export function Calendar({ asset, grid, selection, onSelect }: CalendarProps) {
  const { ref, width } = useSize();
  const [paged, setPaged] = useState<{ end: number; selected?: number }>();
  const anchor = useRef<Span>();
  const runs = useMemo(() => asset.intervals.map((run) => ({ ...run, ...spanOf(run) })), [asset.intervals]);
  const extent = extentOf(asset);
  const [days, months] = [
    { ...grid, unit: 'day' },
    { ...grid, unit: 'month' },
  ] as const;

  const size = Math.max(1, Math.floor(width / MONTH_WIDTH));
  const [first, last] = [floor(extent.start, months), ceil(extent.end, months)];
  const [pagedTo, isPagedLast] = [paged?.end ?? last, paged?.selected === selection?.start];
  const isInSight = !selection || overlaps(selection, { start: advance(pagedTo, months, -size), end: pagedTo });
  const wanted = isInSight || isPagedLast ? pagedTo : ceil(selection.end, months);
  const end = Math.min(last, Math.max(wanted, advance(first, months, size)));
  const page = { start: Math.max(first, advance(end, months, -size)), end };
  const turn = (by: number) => setPaged({ end: advance(end, months, by), selected: selection?.start });

  const cellsOf = (whole: Span, unit: Grid, label: (span: Span) => string, stop: number) => {
    const near = runs.filter((run) => overlaps(run, whole));
    return cut(whole, unit).map((span) => {
      const state = STATES.findLast((one) => near.some((run) => run.state === one && overlaps(run, span)));
      if (!state)
        return (
          <span key={span.start} class="idle">
            {label(span)}
          </span>
        );
      const choose = ({ shiftKey }: MouseEvent) => {
        const own = { start: floor(span.start, grid), end: ceil(span.end, grid) };
        if (!shiftKey || !selection) anchor.current = own;
        setPaged({ end });
        onSelect(hull(anchor.current ?? selection ?? own, own));
      };
      return (
        <Cell
          key={span.start}
          state={state}
          title={describeSpan(span, grid.zone)}
          isStop={span.start <= stop && stop < span.end}
          isChosen={selection !== undefined && overlaps(selection, span)}
          onClick={choose}
        >
          {label(span)}
        </Cell>
      );
    });
  };

  const day = selection && { start: floor(selection.start, days), end: advance(selection.start, days, 1) };
  const isDayOpen = day && UNIT_LENGTH[grid.unit] < DAY && selection.end <= day.end;
  const wall = (time: number) => new Date(toWall(time, grid.zone));
  const stop =
    selection && overlaps(selection, page)
      ? Math.max(selection.start, page.start, extent.start)
      : Math.min(extent.end, page.end) - 1;
  return (
    <>
      <div class="calendar">
        <button class="bare" aria-label="Earlier months" disabled={page.start <= first} onClick={() => turn(-size)}>
          ‹
        </button>
        <div ref={ref} class="months" role="group" aria-label="Days" onKeyDown={(event) => moveFocus(event, 7)}>
          {cut(page, months).map((month) => (
            <div key={month.start} class="month">
              <h3>{wall(month.start).toLocaleString('en-US', { month: 'long', year: 'numeric', timeZone: 'UTC' })}</h3>
              {['M', 'T', 'W', 'T', 'F', 'S', 'S'].map((letter, i) => (
                <small key={i} aria-hidden="true">
                  {letter}
                </small>
              ))}
              {Array.from({ length: (wall(month.start).getUTCDay() + 6) % 7 }, () => (
                <i />
              ))}
              {cellsOf(month, days, ({ start }) => String(wall(start).getUTCDate()), stop)}
            </div>
          ))}
        </div>
        <button class="bare" aria-label="Later months" disabled={end >= last} onClick={() => turn(size)}>
          ›
        </button>
      </div>
      {isDayOpen && (
        <div
          class="hours"
          role="group"
          aria-label={`Intervals of ${wallTime(day.start, grid.zone)}`}
          onKeyDown={(event) => moveFocus(event, 12)}
        >
          {cellsOf(
            day,
            grid,
            ({ start }) => wall(start).toISOString().slice(11, 16),
            Math.max(selection.start, extent.start),
          )}
        </div>
      )}
    </>
  );
}

interface CellProps {
  readonly state: IntervalState;
  readonly title: string;
  readonly isStop: boolean;
  readonly isChosen: boolean;
  readonly onClick: (event: MouseEvent) => void;
  readonly children: string;
}

function Cell({ state, title, isStop, isChosen, onClick, children }: CellProps) {
  const { tone, icon } = lookOf(state);
  const label = `${title}: ${state}`;
  return (
    <button
      class={`cell ${tone}`}
      title={label}
      aria-label={label}
      aria-pressed={isChosen}
      tabIndex={isStop ? 0 : -1}
      onClick={onClick}
    >
      {children}
      {state !== 'done' && <Icon name={icon} />}
    </button>
  );
}
