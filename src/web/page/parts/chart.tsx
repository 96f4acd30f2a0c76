import { useEffect, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { DAY } from '../../../time/zone.ts';
import { wallTime } from '../format.ts';
import type { Tone } from './marks.tsx';
import { useSize } from './size.ts';

/** The time is in milliseconds, as the clocks of the data's zone show it. */
export type Point = readonly [time: number, value: number | null];

interface ChartProps {
  readonly title: string;
  readonly hint: string;
  /** In order of time. */
  readonly points: readonly Point[];
  readonly format: (value: number) => string;
  readonly shape: 'bars' | 'steps' | 'line';
  readonly tone?: Tone;
  /** The values are counts, so the axis has no fractions. */
  readonly isWhole?: boolean;
  readonly onPick?: (time: number) => void;
}

const HEIGHT = 150;
const dark = matchMedia('(prefers-color-scheme: dark)');

export function Chart({ title, hint, points, format, shape, tone = 'busy', isWhole, onPick }: ChartProps) {
  const { ref, width } = useSize();
  const [index, setIndex] = useState<number | null>(null);
  const values = points.flatMap(([, value]) => value ?? []);
  const highest = Math.max(...values);

  useEffect(() => {
    const element = ref.current;
    if (!element || width === 0 || values.length === 0) return;
    let plot: uPlot | undefined;
    const draw = () => {
      plot?.destroy();
      const colour = (name: string) => getComputedStyle(element).getPropertyValue(`--${name}`);
      const axis = { stroke: colour('muted'), font: '11px Inter, sans-serif', ticks: { show: false } };
      const paths = {
        bars: uPlot.paths.bars?.({ size: [0.7, 28], radius: 0.15 }),
        steps: uPlot.paths.stepped?.({ align: 1, alignGaps: 1, extend: true }),
        line: undefined,
      }[shape];
      const margin = shape === 'bars' ? DAY / 2 : points.length === 1 ? DAY : 0;
      const options: uPlot.Options = {
        width,
        height: HEIGHT,
        ms: 1,
        padding: [8, 26, 0, 0],
        tzDate: (time) => uPlot.tzDate(new Date(time), 'Etc/UTC'),
        legend: { show: false },
        cursor: { y: false, drag: { x: false }, points: { show: shape === 'line' } },
        scales: {
          x: { range: (_, first, last) => [(points[0]?.[0] ?? first) - margin, (points.at(-1)?.[0] ?? last) + margin] },
          y: { range: [0, highest > 0 ? highest * 1.1 : 1] },
        },
        axes: [
          { ...axis, grid: { show: false }, size: 26, space: 80, values: (_, ticks) => timeLabels(ticks) },
          {
            ...axis,
            grid: { stroke: colour('line'), width: 1 },
            size: 56,
            values: (_, ticks) =>
              ticks.map((tick) => ((isWhole && tick % 1 !== 0) || (highest === 0 && tick > 0) ? '' : format(tick))),
          },
        ],
        series: [
          {},
          {
            stroke: colour('ink'),
            fill: shape === 'bars' ? colour('solid') : `${colour('solid')}30`,
            width: shape === 'bars' ? 0 : 1.5,
            points: { show: shape === 'line' && values.length < 60, size: 5, fill: colour('ink') },
            ...(paths && { paths }),
          },
        ],
        hooks: { setCursor: [({ cursor }) => setIndex(cursor.idx ?? null)] },
      };
      plot = new uPlot(options, [points.map(([time]) => time), points.map(([, value]) => value)], element);
    };
    draw();
    dark.addEventListener('change', draw);
    return () => {
      dark.removeEventListener('change', draw);
      plot?.destroy();
    };
  }, [points, width]);

  const latest = points.findLastIndex(([, value]) => value !== null);
  const [time, value] = points[index ?? latest] ?? [];
  const pick = () => time !== undefined && onPick?.(time);
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const step = key === 'ArrowLeft' ? -1 : key === 'ArrowRight' ? 1 : 0;
    if (step !== 0) setIndex(Math.max(0, Math.min(points.length - 1, (index ?? latest) + step)));
    if (key === 'Enter') pick();
  };
  return (
    <figure class="card chart">
      <figcaption>
        <div>
          <h2>{title}</h2>
          <p class="muted">{hint}</p>
        </div>
        {time !== undefined && (
          <output>
            <strong>{typeof value === 'number' ? format(value) : '–'}</strong>
            <span class="muted">{wallTime(time)}</span>
          </output>
        )}
      </figcaption>
      <div
        ref={ref}
        class={`plot ${tone} ${onPick ? 'picks' : ''}`}
        hidden={values.length === 0}
        tabIndex={0}
        role="img"
        aria-label={`${title}, at most ${format(highest)}. The arrow keys read each value.`}
        onKeyDown={onKeyDown}
        onClick={pick}
      />
      {values.length === 0 && <div class="empty plot">Nothing measured in this time</div>}
    </figure>
  );
}

function timeLabels(ticks: readonly number[]): string[] {
  const step = (ticks[1] ?? 0) - (ticks[0] ?? -DAY);
  const date: Intl.DateTimeFormatOptions = { month: 'short', [step < 28 * DAY ? 'day' : 'year']: 'numeric' };
  const clock: Intl.DateTimeFormatOptions = { timeStyle: step < 60_000 ? 'medium' : 'short', hourCycle: 'h23' };
  return ticks.map((tick) =>
    new Date(tick).toLocaleString('en-US', { ...(tick % DAY === 0 ? date : clock), timeZone: 'UTC' }),
  );
}
