import { Link } from 'wouter-preact';
import type { Asset } from '../../../index.ts';
import { to } from '../address.ts';
import { sentence, wallTime } from '../format.ts';
import { Code } from '../parts/code.tsx';
import { AssetLink, Card, Facts, JobLink } from '../parts/layout.tsx';
import { Table, usePaged } from '../parts/table.tsx';

export function Columns({ asset: { name, columns } }: { asset: Asset }) {
  return (
    <Card title="Columns" aside="Choose one to see its lineage">
      <Table
        columns={['Name', 'Type', 'Description']}
        rows={columns}
        cells={(column) => [
          <Link class="id" href={to('/assets', { focus: name, asset: name, column: column.name })}>
            {column.name}
          </Link>,
          <span class="muted">{column.type}</span>,
          column.description,
        ]}
      />
    </Card>
  );
}

export function Contract({ asset: { name, definition, contract } }: { asset: Asset }) {
  const { grains = contract?.grains ?? [], audits = [] } = definition ?? {};
  return (
    <Card title="Contract and audits" aside={definition && <Link href={to('/quality', { feed: name })}>Results</Link>}>
      <Facts
        facts={{
          Schema: contract?.isEnforced ? 'Enforced' : 'Not enforced',
          Grain: grains.map((grain) => grain.join(', ')).join('; ') || 'Not declared',
          Freshness: contract?.freshness,
          Completeness: contract?.completeness,
        }}
      />
      {contract && contract.columns.length > 0 && (
        <Table
          columns={['Column', 'NULL', 'Unit', 'Allowed values']}
          rows={contract.columns}
          cells={(column) => [
            <code>{column.name}</code>,
            column.isRequired ? 'Never' : 'Allowed',
            column.unit,
            column.allowedValues?.join(', '),
          ]}
        />
      )}
      {audits.length === 0 ? (
        definition && <p class="muted">It has no audits.</p>
      ) : (
        <Table
          columns={['Audit', 'On failure']}
          rows={audits}
          cells={({ audit, source, onFailure }) => [
            <code>
              {audit}
              {source && ` on ${source}`}
            </code>,
            sentence(onFailure),
          ]}
        />
      )}
    </Card>
  );
}

export function Eras({ asset: { eras, kind, definition: current }, zone }: { asset: Asset; zone: string }) {
  const isRouted = kind === 'INCREMENTAL_BY_TIME_RANGE';
  const { shown, more } = usePaged(eras.map((era, i) => ({ ...era, number: i + 1 })).reverse(), 5);
  const time = (iso: string) => wallTime(Date.parse(iso), zone);
  return (
    <Card
      title={isRouted ? 'Eras' : 'Versions'}
      aside={isRouted ? 'Each serves its time with its own logic' : `When each was deployed, in ${zone}`}
    >
      <div>
        {shown.map(({ number, from, to: until, planId, table, definition }) => (
          <details key={number} class="entry">
            <summary>
              <strong>
                {isRouted ? 'Era' : 'Version'} {number}
              </strong>
              <span>{until ? `${time(from)} until ${time(until)}` : `From ${time(from)} on`}</span>
            </summary>
            <Facts
              facts={{
                'Deployed by': planId && <JobLink id={planId} />,
                Table: table ? <code>{table}</code> : 'No longer served',
              }}
            />
            {definition && <Code text={definition} isSql={!current?.isCode} />}
          </details>
        ))}
        {more}
      </div>
    </Card>
  );
}

export function Neighbours({ asset: { parents, children } }: { asset: Asset }) {
  return (
    <Card title="Lineage">
      <Facts facts={{ Reads: <Names names={parents} />, 'Read by': <Names names={children} /> }} />
    </Card>
  );
}

function Names({ names }: { names: readonly string[] }) {
  const { shown, more } = usePaged(names, 10);
  return (
    <div class="names">
      {names.length === 0 && <span class="muted">Nothing</span>}
      {shown.map((name) => (
        <AssetLink key={name} name={name} />
      ))}
      {more}
    </div>
  );
}
