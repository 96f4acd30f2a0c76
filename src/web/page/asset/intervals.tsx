import { useEffect, useState } from 'preact/hooks';
import { navigate } from 'wouter-preact/use-browser-location';
import { describeEstimate, describeExtent, describeNoChanges } from '../../../cli/plan-words.ts';
import type { Asset, AssetDefinition } from '../../../index.ts';
import { asEnd, describeSpan, parseInstant, toIso } from '../../../time/instant.ts';
import type { Span } from '../../../time/span.ts';
import { DAY, UNIT_LENGTH } from '../../../time/unit.ts';
import { UTC } from '../../../time/zone.ts';
import { setParams, toJob, useParams, useSite } from '../address.ts';
import { sentence, wallTime } from '../format.ts';
import { Cautions } from '../job/changes.tsx';
import { AssetLink, Card } from '../parts/layout.tsx';
import { Empty, Fault, Loaded, Message } from '../parts/states.tsx';
import { Table } from '../parts/table.tsx';
import { useAction, useRead } from '../server.ts';
import { Calendar } from './calendar.tsx';
import { extentOf, gridOf, IntervalBar, Legend } from './interval-bar.tsx';

/** `from` and `to` in the address mean what --start and --end do. */
export function Intervals({ asset, definition }: { asset: Asset; definition: AssetDefinition }) {
  const { from, to } = useParams();
  const grid = gridOf(definition);
  const { zone } = grid;
  if (asset.intervals.length === 0 || !asset.counts)
    return (
      <Card title="Intervals">
        <Empty title="No interval is due yet" />
      </Card>
    );

  const extent = extentOf(asset);
  const [first, last] = [from, to].map((text) => (text ? parseInstant(text, Date.now(), zone) : undefined));
  const span = { start: first?.time ?? extent.start, end: last ? asEnd(last, zone) : extent.end };
  const selection = (first ?? last) && span.start < span.end ? span : undefined;
  const select = ({ start, end }: Span) => {
    const areDates = UNIT_LENGTH[grid.unit] >= DAY || !/:/.test(describeSpan({ start, end }, zone));
    const date = (time: number) => wallTime(time, zone).slice(0, 10);
    setParams(areDates ? { from: date(start), to: date(end - 1) } : { from: toIso(start), to: toIso(end) });
  };
  return (
    <Card title="Intervals" aside={<Legend counts={asset.counts} />}>
      <IntervalBar asset={asset} definition={definition} selection={selection} onSelect={select} />
      <Calendar asset={asset} grid={grid} selection={selection} onSelect={select} />
      <div class="row range">
        <TimeField name="from" value={from} />
        <TimeField name="to" value={to} />
        {(from ?? to) && <button onClick={() => setParams({ from: undefined, to: undefined })}>Clear</button>}
        <span class="muted">
          Drag on the bar, or choose a day and then another with Shift, to preview a restatement. Days are in {zone}.
        </span>
      </div>
      {(from ?? to) && (
        <Restatement
          name={asset.name}
          start={from}
          end={to}
          title={selection ? describeSpan(selection, zone) + (zone === UTC ? '' : ` ${zone}`) : ''}
        />
      )}
    </Card>
  );
}

function TimeField({ name, value = '' }: { name: 'from' | 'to'; value?: string }) {
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <label class="row">
      {sentence(name)}
      <input
        value={typed}
        placeholder="YYYY-MM-DD"
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onChange={({ currentTarget }) => setParams({ [name]: currentTarget.value.trim() })}
      />
    </label>
  );
}

/** Without dates, it restates the whole model. */
export function Restatement({ title, ...range }: { name: string; start?: string; end?: string; title: string }) {
  const { env, readOnly } = useSite();
  const preview = useRead('restatement', { env, ...range });
  const { act, isBusy, error } = useAction('restate');
  const start = async (previewId: string) => {
    const started = await act({ previewId });
    if (started) navigate(toJob(started.result.id));
  };
  return (
    <section class="preview" aria-label="Restatement">
      <h3>Restating {title}</h3>
      <Loaded reading={preview}>
        {({ plan, previewId }) => (
          <>
            {plan.isEmpty ? (
              <p>
                <Message text={describeNoChanges(plan)} />
              </p>
            ) : (
              <Table
                columns={['Computed again', 'Extent', 'Estimate']}
                rows={plan.backfills}
                size={10}
                cells={(one) => [
                  <AssetLink name={one.model} />,
                  describeExtent(one),
                  <span class="muted">{describeEstimate(one)}</span>,
                ]}
              />
            )}
            <Cautions plan={plan} />
            <Fault error={error} />
            {!plan.isEmpty && (
              <div class="row">
                {!readOnly && (
                  <button class="primary" disabled={isBusy} onClick={() => void start(previewId)}>
                    Restate in {env}
                  </button>
                )}
                <span class="muted">Readers keep the old rows until the new ones pass their checks.</span>
              </div>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
