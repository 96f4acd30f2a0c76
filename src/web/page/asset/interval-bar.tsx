import { useMemo, useState } from 'preact/hooks';
import type { Asset, AssetDefinition, IntervalState } from '../../../index.ts';
import { describeSpan } from '../../../time/instant.ts';
import type { Span } from '../../../time/span.ts';
import { advance, floor, type Grid } from '../../../time/unit.ts';
import { count, spanOf, wallTime } from '../format.ts';
import { fillOf, lookOf, Swatch } from '../parts/marks.tsx';
import { useSize } from '../parts/size.ts';

/** From the least pressing to the most. */
export const STATES: readonly IntervalState[] = ['done', 'missing', 'stale', 'failed'];

export const gridOf = ({ unit, timeZone }: AssetDefinition): Grid => ({ unit, zone: timeZone });

export function extentOf({ intervals }: Asset): Span {
  return spanOf({ start: intervals[0]?.start ?? '', end: intervals.at(-1)?.end ?? '' });
}

export const hull = (a: Span, b: Span): Span => ({ start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) });

interface BarProps {
  readonly asset: Asset;
  readonly definition: AssetDefinition;
  readonly selection?: Span;
  readonly onSelect?: (span: Span) => void;
}

/** One bad hour in three years must still be seen. */
const LEAST_PIXELS = 4;

/** All of a model's time. Its cost follows the number of runs of like intervals, not of intervals. */
export function IntervalBar({ asset, definition, selection, onSelect }: BarProps) {
  const { ref, width } = useSize();
  const [anchor, setAnchor] = useState<Span>();
  const [pointed, setPointed] = useState<Span>();
  const [grid, extent] = [gridOf(definition), extentOf(asset)];
  const xOf = (time: number) => ((time - extent.start) / (extent.end - extent.start)) * width;
  const boxOf = ({ start, end }: Span, least = LEAST_PIXELS) => {
    const size = Math.max(least, xOf(end) - xOf(start));
    return { x: Math.min(xOf(start), width - size), width: size };
  };

  const paths = useMemo(
    () =>
      STATES.map((state) => {
        const boxes = asset.intervals
          .filter((run) => run.state === state)
          .map((run) => boxOf(spanOf(run), state === 'done' ? 0 : LEAST_PIXELS));
        const d = boxes.map((box) => `M${box.x} 0h${box.width}v99h${-box.width}z`).join('');
        return <path key={state} d={d} fill={fillOf(lookOf(state).tone)} />;
      }),
    [asset.intervals, width],
  );

  const intervalAt = ({ clientX, currentTarget }: PointerEvent): Span => {
    const share = (clientX - (currentTarget as Element).getBoundingClientRect().left) / width;
    const time = Math.min(extent.end - 1, Math.floor(extent.start + Math.max(0, share) * (extent.end - extent.start)));
    return { start: floor(time, grid), end: advance(time, grid, 1) };
  };
  const dragged = anchor && pointed && hull(anchor, pointed);
  const marked = dragged ?? selection;
  const told = dragged ?? pointed;
  const boundaries =
    asset.kind === 'INCREMENTAL_BY_TIME_RANGE' ? asset.eras.slice(1).map(({ from }) => Date.parse(from)) : [];
  return (
    <div ref={ref} class={`bar ${onSelect ? 'selectable' : ''}`}>
      {onSelect && boundaries.length > 0 && (
        <div class="eras">
          {[extent.start, ...boundaries].map((time, i, all) => (
            <span key={time} style={{ width: Math.max(0, xOf(all[i + 1] ?? extent.end) - xOf(time)) }}>
              Era {i + 1}
            </span>
          ))}
        </div>
      )}
      <svg
        role="img"
        aria-label={`Intervals: ${STATES.map((state) => `${asset.counts?.[state] ?? 0} ${state}`).join(', ')}`}
        onPointerDown={(event) => {
          if (!onSelect || event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setAnchor(intervalAt(event));
        }}
        onPointerMove={(event) => setPointed(intervalAt(event))}
        onPointerLeave={() => setPointed(undefined)}
        onPointerCancel={() => setAnchor(undefined)}
        onPointerUp={(event) => {
          if (anchor) onSelect?.(hull(anchor, intervalAt(event)));
          setAnchor(undefined);
        }}
      >
        {paths}
        {boundaries.map((time) => (
          <path key={time} class="boundary" d={`M${xOf(time)} 0v99`} />
        ))}
        {marked && <rect class="marked" y="0" height="100%" {...boxOf(marked)} />}
      </svg>
      <div class="ends muted">
        <span>{wallTime(extent.start, grid.zone)}</span>
        {onSelect && told && <b>{describeSpan(told, grid.zone)}</b>}
        <span>{wallTime(floor(extent.end - 1, grid), grid.zone)}</span>
      </div>
    </div>
  );
}

export function Legend({ counts }: { counts: NonNullable<Asset['counts']> }) {
  return (
    <ul class="legend">
      {STATES.map((state) => (
        <li key={state}>
          <Swatch state={state} /> <b>{count(counts[state])}</b> {state}
        </li>
      ))}
    </ul>
  );
}
