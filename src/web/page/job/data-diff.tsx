import { useState } from 'preact/hooks';
import { linesOf, sectionsOf } from '../../../cli/diff-sections.ts';
import { summarise } from '../../../diff/summary.ts';
import type { JobStatus, RowCounts, TableDiff } from '../../../index.ts';
import { count } from '../format.ts';
import { Card } from '../parts/layout.tsx';
import { Badge, fillOf, lookOf, Swatch } from '../parts/marks.tsx';
import { Loaded } from '../parts/states.tsx';
import { Table, usePaged } from '../parts/table.tsx';
import { useRead } from '../server.ts';

/** A plan keeps the counts of its diff. Sample rows can be read for as long as it waits. */
export function DataDiff({ status: { id, diff, phase, environment } }: { status: JobStatus }) {
  const isWaiting = phase === 'awaiting_approval';
  const { shown, more } = usePaged(diff?.diffs.toSorted((a, b) => Number(a.equal) - Number(b.equal)) ?? [], 10);
  if (!diff)
    return isWaiting ? (
      <Card title="Data diff">
        <p class="muted" role="status">
          Comparing its data with {environment}…
        </p>
      </Card>
    ) : null;
  return (
    <Card title="Data diff" aside={`The source is ${environment}, and the target this plan`}>
      <p>{summarise(diff).headline}</p>
      {shown.length > 0 && (
        <div>
          {shown.map((one) => (
            <ModelDiff key={one.model} stored={one} planId={isWaiting ? id : undefined} />
          ))}
          {more}
        </div>
      )}
    </Card>
  );
}

function ModelDiff({ stored, planId }: { stored: TableDiff; planId?: string }) {
  const [isSampled, setSampled] = useState(false);
  const { model, equal, rows } = stored;
  const sampled = useRead('samples', isSampled && planId ? { id: planId, name: model } : null);
  return (
    <div class="entry">
      <div class="row">
        <strong>{model}</strong>
        <Badge state={equal ? 'equal' : 'differs'} />
        {planId && !equal && rows && (
          <button class="push" aria-pressed={isSampled} onClick={() => setSampled(!isSampled)}>
            Sample rows
          </button>
        )}
      </div>
      {rows && !equal && <Shares rows={rows} />}
      <p class="muted">
        {linesOf(stored)
          .slice(0, rows && !equal ? -1 : undefined)
          .join(' ')}
      </p>
      <Sections diff={stored} />
      {isSampled && planId && (
        <Loaded reading={sampled}>
          {({ diffs }) => diffs.map((live, i) => <Sections key={i} diff={live} isSample />)}
        </Loaded>
      )}
    </div>
  );
}

function Sections({ diff, isSample = false }: { diff: TableDiff; isSample?: boolean }) {
  const sections = sectionsOf(diff).filter(({ title }) => title.startsWith('Sample') === isSample);
  return (
    <>
      {sections.map(({ title, columns, rows }) => (
        <div key={title} class="finding">
          <h3>{title}</h3>
          <Table
            isData
            columns={columns}
            rows={rows}
            size={10}
            cells={(row) => row.map((cell) => (typeof cell === 'string' ? cell : <mark>{cell.marked}</mark>))}
          />
        </div>
      ))}
    </>
  );
}

const PARTS = [
  ['matching', 'equal', 'matching'],
  ['different', 'differs', 'different'],
  ['onlyInSource', 'removed', 'only in the source'],
  ['onlyInTarget', 'rebuilt', 'only in the target'],
] as const;

function Shares({ rows }: { rows: RowCounts }) {
  const parts = PARTS.filter(([key]) => rows[key] > 0);
  return (
    <div class="finding">
      <div class="shares" aria-hidden="true">
        {parts.map(([key, state]) => (
          <svg key={key} style={{ flexGrow: rows[key] }}>
            <rect width="100%" height="100%" fill={fillOf(lookOf(state).tone)} />
          </svg>
        ))}
      </div>
      <ul class="legend">
        {parts.map(([key, state, words]) => (
          <li key={key}>
            <Swatch state={state} /> <b>{count(rows[key])}</b> {words}
          </li>
        ))}
        {rows.duplicateKeys > 0 && (
          <li>
            <b>{count(rows.duplicateKeys)}</b> duplicate keys
          </li>
        )}
      </ul>
    </div>
  );
}
