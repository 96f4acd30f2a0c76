import { useEffect, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { FeedDay, QualityBoard } from '../../../index.ts';
import { describeSpan } from '../../../time/instant.ts';
import { plural } from '../../../words.ts';
import { here, setParams, toAsset, useSite } from '../address.ts';
import { spanOf } from '../format.ts';
import { Finding } from '../job/checks.tsx';
import { Card, JobLink, Time } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Rows, Table, usePaged } from '../parts/table.tsx';
import { useRead } from '../server.ts';

/** Without a feed, it lists the day's feeds to choose from. */
export function DayPanel({ board, feed, day }: { board: QualityBoard; feed?: string; day: string }) {
  const { env } = useSite();
  const reading = useRead('evidence', feed ? { env, feed, day } : null);
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    ref.current?.scrollIntoView({ block: 'nearest' });
  }, [reading.data]);
  const column = board.days.findIndex((one) => one.day === day);
  const aside = (
    <>
      {feed && reading.data?.isModel && (
        <Link href={toAsset(feed, { from: day, to: day })}>Open the asset at this day</Link>
      )}
      <button class="bare" aria-label="Close" onClick={() => setParams({ cell: undefined, day: undefined })}>
        ×
      </button>
    </>
  );
  return (
    <div ref={ref}>
      <Card title={`Evidence of ${feed ?? 'every feed'} for ${day}`} aside={aside}>
        {feed ? (
          <Loaded reading={reading}>{(found) => <Evidence found={found} />}</Loaded>
        ) : (
          <Table
            columns={['Feed', 'Status']}
            rows={board.feeds.flatMap(({ name, statuses }) =>
              statuses[column] ? { name, status: statuses[column] } : [],
            )}
            size={10}
            cells={({ name, status }) => [<Link href={here({ cell: name })}>{name}</Link>, <Badge state={status} />]}
          />
        )}
      </Card>
    </div>
  );
}

function Evidence({ found: { evidence, findings, quarantined, timeZone } }: { found: FeedDay }) {
  // The rows that were quarantined are listed in full below.
  const { shown, more } = usePaged(
    findings.filter(({ status }) => status !== 'quarantined'),
    3,
  );
  const columns = [...new Set(quarantined.rows.flatMap(({ payload }) => Object.keys(payload)))];
  if (evidence.length + quarantined.count === 0) return <Empty title="Nothing was checked for this day" />;
  return (
    <>
      <Table
        columns={['Status', 'Check', 'Covers', 'Measure', '#Expected', '#Actual', '#Variance', 'Checked', 'By']}
        rows={evidence}
        size={10}
        cells={({ intervalStart: start, intervalEnd: end, ...one }) => [
          <>
            <Badge state={one.status} />
            {(one.rolledBack || !one.stands) && (
              <small class="muted">
                {' '}
                {one.stands || (one.status === 'passed' && one.rolledBack) ? 'rolled back' : 'superseded'}
              </small>
            )}
          </>,
          <code>
            {one.audit}
            {one.source && ` on ${one.source}`}
          </code>,
          start && end ? describeSpan(spanOf({ start, end }), timeZone) : 'The whole table',
          one.measure,
          one.expected,
          one.actual,
          one.variance,
          <Time iso={one.checkedAt} />,
          <JobLink id={one.run} />,
        ]}
      />
      {shown.map((result, i) => (
        <Finding key={i} result={result} />
      ))}
      {more}
      {quarantined.count > 0 && (
        <>
          <h3>
            {plural(quarantined.count, 'row')} in quarantine
            {quarantined.count > quarantined.rows.length && `, of which the first ${quarantined.rows.length}`}
          </h3>
          <Rows
            columns={['failed', ...columns]}
            rows={quarantined.rows.map(({ reasons, payload }) => [
              reasons.join(', '),
              ...columns.map((name) => payload[name] ?? null),
            ])}
          />
        </>
      )}
    </>
  );
}
