import { useLayoutEffect, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { QualityBoard } from '../../../index.ts';
import { here, setParams, useParams } from '../address.ts';
import { Card } from '../parts/layout.tsx';
import { Badge, Icon, lookOf } from '../parts/marks.tsx';
import { moveFocus } from '../parts/roving.ts';
import { usePaged } from '../parts/table.tsx';

const STATUSES = ['passed', 'mended', 'quarantined', 'warned', 'failed'] as const;

const monthOf = (day: string) => new Date(day).toLocaleString('en-US', { month: 'short', timeZone: 'UTC' });

export function Matrix({ board: { days, feeds } }: { board: QualityBoard }) {
  const params = useParams();
  const { shown, more } = usePaged(feeds, 20);
  const chosen = {
    row: shown.findIndex(({ name }) => name === params.cell),
    column: days.findIndex(({ day }) => day === params.day),
  };
  const scroller = useRef<HTMLDivElement>(null);
  // Where the days do not fit, the latest matter most.
  useLayoutEffect(() => scroller.current?.scrollTo(scroller.current.scrollWidth, 0), []);
  const stop = chosen.row >= 0 && chosen.column >= 0 ? chosen : { row: 0, column: days.length - 1 };
  return (
    <Card
      title="Feeds by day"
      aside={STATUSES.map((status) => (
        <Badge key={status} state={status} />
      ))}
    >
      <div class="scroll" ref={scroller}>
        <table
          class="matrix"
          style={{ minWidth: 210 + days.length * 20 }}
          onKeyDown={(event) => moveFocus(event, days.length)}
        >
          <thead>
            <tr>
              <th scope="col">Feed</th>
              {days.map(({ day }, i) => (
                <th key={day} scope="col" aria-label={day}>
                  <small>{(i === 0 || day.endsWith('-01')) && monthOf(day)}</small>
                  {Number(day.slice(8))}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ name, statuses }, row) => (
              <tr key={name}>
                <th scope="row" title={name}>
                  <Link href={here({ feed: name, cell: undefined, day: undefined })}>{name}</Link>
                </th>
                {days.map(({ day }, column) => {
                  const status = statuses[column];
                  const look = status && lookOf(status);
                  const label = `${name}, ${day}: ${look?.label.toLowerCase() ?? 'not checked'}`;
                  return (
                    <td key={day}>
                      <button
                        class={`cell ${look?.tone ?? 'plain'}`}
                        title={label}
                        aria-label={label}
                        aria-pressed={row === chosen.row && column === chosen.column}
                        tabIndex={row === stop.row && column === stop.column ? 0 : -1}
                        onClick={() => setParams({ cell: name, day }, { replace: false })}
                      >
                        {look && <Icon name={look.icon} />}
                      </button>
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </Card>
  );
}
