import { useMemo } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { QualityBoard, QualityDay } from '../../../index.ts';
import { here, setParams, useParams, useSite, useTitle } from '../address.ts';
import { compact, count, duration, percent, wallTime } from '../format.ts';
import { Chart, type Point } from '../parts/chart.tsx';
import { Card } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { useRead } from '../server.ts';
import { DayPanel } from './day-panel.tsx';
import { Matrix } from './matrix.tsx';

const WINDOWS = [14, 30, 90];

export function QualityView() {
  const { env } = useSite();
  const { days = '30', end, feed, cell, day } = useParams();
  useTitle(`Quality of ${feed ?? env}`);
  const reading = useRead('quality', { env, feed, end, days: Number(days) }, 15_000);
  return (
    <div class="page">
      <header class="heading row">
        <h1>Quality of {feed ?? env}</h1>
        {feed && <Link href={here({ feed: undefined })}>All feeds</Link>}
        <label class="row push muted">
          Until
          <input
            type="date"
            value={end ?? wallTime(Date.now()).slice(0, 10)}
            onChange={({ currentTarget }) => setParams({ end: currentTarget.value })}
          />
        </label>
        <div class="segments" role="group" aria-label="Days">
          {WINDOWS.map((length) => (
            <button
              key={length}
              aria-pressed={length === Number(days)}
              onClick={() => setParams({ days: String(length) })}
            >
              {length} days
            </button>
          ))}
        </div>
      </header>
      <Loaded reading={reading}>
        {(board) =>
          board.feeds.length === 0 ? (
            <Card title="Feeds by day">
              <Empty title="Nothing was checked for these days">
                Give a model <code>audits</code>, or look at earlier days.
              </Empty>
            </Card>
          ) : (
            <>
              <Totals board={board} />
              <Matrix board={board} />
              {day && <DayPanel key={`${cell ?? ''} ${day}`} board={board} feed={cell ?? feed} day={day} />}
              <Trends days={board.days} />
            </>
          )
        }
      </Loaded>
    </div>
  );
}

function Totals({ board: { days, feeds } }: { board: QualityBoard }) {
  const sum = (key: 'checks' | 'breaks' | 'quarantined') => days.reduce((total, day) => total + day[key], 0);
  const broken = feeds.filter(({ statuses }) =>
    statuses.some((status) => status && status !== 'passed' && status !== 'mended'),
  );
  const behind = days.findLast(({ secondsBehind }) => secondsBehind !== null)?.secondsBehind ?? null;
  const totals = {
    'Feeds with open breaks': `${count(broken.length)} of ${count(feeds.length)}`,
    'Break rate': percent(sum('breaks') / sum('checks')),
    'Rows in quarantine': count(sum('quarantined')),
    'Behind schedule': behind === null ? '–' : behind === 0 ? 'On time' : duration(behind * 1000),
  };
  return (
    <dl class="totals">
      {Object.entries(totals).map(([term, value]) => (
        <div key={term} class="card">
          <dt class="muted">{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Trends({ days }: { days: readonly QualityDay[] }) {
  const points = useMemo(() => {
    const of = (value: (day: QualityDay) => number | null) =>
      days.map((day): Point => [Date.parse(day.day), value(day)]);
    return {
      breaks: of(({ breaks, checks }) => (checks > 0 ? breaks / checks : null)),
      variance: of(({ variance }) => variance),
      quarantined: of(({ quarantined }) => quarantined),
      behind: of(({ secondsBehind }) => secondsBehind && secondsBehind / 3600),
    };
  }, [days]);
  const onPick = (time: number) => setParams({ day: wallTime(time), cell: undefined }, { replace: false });
  return (
    <div class="pair">
      <Chart
        title="Break rate"
        hint="The share of checks that did not pass"
        points={points.breaks}
        format={percent}
        shape="bars"
        tone="bad"
        onPick={onPick}
      />
      <Chart
        title="Variance"
        hint="The largest, as a share of what was expected"
        points={points.variance}
        format={percent}
        shape="bars"
        tone="warn"
        onPick={onPick}
      />
      <Chart
        title="Quarantine"
        hint="Rows of each day that are held back"
        points={points.quarantined}
        format={compact}
        shape="bars"
        tone="gap"
        isWhole
        onPick={onPick}
      />
      <Chart
        title="Freshness"
        hint="The most that any table was behind its schedule"
        points={points.behind}
        format={(hours) => `${compact(hours)} h`}
        shape="line"
        onPick={onPick}
      />
    </div>
  );
}
