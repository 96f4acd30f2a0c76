import { useMemo } from 'preact/hooks';
import type { Asset, AssetBatch } from '../../../index.ts';
import { describeSpan } from '../../../time/instant.ts';
import { merge, subtract, type Span } from '../../../time/span.ts';
import { toWall } from '../../../time/zone.ts';
import { compact, count, duration, spanOf } from '../format.ts';
import { Chart, type Point } from '../parts/chart.tsx';
import { Card, JobLink, Time } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';

type Measure = (batch: AssetBatch) => number;

/** Along the data's own time, from the batch that wrote each interval last. */
function byInterval(batches: readonly AssetBatch[], zone: string, measure: Measure): Point[] {
  let covered: Span[] = [];
  const pieces = batches.flatMap((batch) => {
    const own = subtract([{ ...spanOf(batch), value: measure(batch) / Math.max(1, batch.intervals) }], covered);
    covered = merge([...covered, ...own]);
    return own;
  });
  return pieces
    .sort((a, b) => a.start - b.start)
    .flatMap(({ start, end, value }, i): Point[] => {
      const first: Point = [toWall(start, zone), value];
      return pieces[i + 1]?.start === end ? [first] : [first, [toWall(end, zone), null]];
    });
}

export function Charts({ asset: { batches, counts }, zone }: { asset: Asset; zone: string }) {
  const [rows, seconds] = useMemo(() => {
    const pointsOf = (measure: Measure) =>
      counts
        ? byInterval(batches, zone, measure)
        : batches.toReversed().map((batch): Point => [Date.parse(batch.finishedAt), measure(batch)]);
    return [pointsOf((batch) => batch.rows), pointsOf((batch) => batch.seconds * 1000)];
  }, [batches]);
  const shared = {
    shape: counts ? 'steps' : 'line',
    hint: counts ? 'Per interval, averaged over its batch' : 'Of each refresh',
  } as const;
  return (
    <div class="pair">
      <Chart title="Rows" points={rows} format={compact} isWhole {...shared} />
      <Chart title="Duration" points={seconds} format={duration} tone="gap" {...shared} />
    </div>
  );
}

export function Batches({ asset: { batches, counts }, zone }: { asset: Asset; zone: string }) {
  return (
    <Card title="Latest batches">
      <Table
        columns={['Finished', 'Covers', '#Rows', '#Duration', 'By']}
        rows={batches}
        size={8}
        cells={(batch) => [
          <Time iso={batch.finishedAt} />,
          counts ? describeSpan(spanOf(batch), zone) : 'The whole table',
          count(batch.rows),
          duration(batch.seconds * 1000),
          <JobLink id={batch.jobId} />,
        ]}
      />
    </Card>
  );
}
