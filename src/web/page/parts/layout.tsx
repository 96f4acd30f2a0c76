import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { DAY, MINUTE } from '../../../time/zone.ts';
import { toAsset, toJob } from '../address.ts';
import { count, duration } from '../format.ts';
import { Icon } from './marks.tsx';

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside && <div class="row muted">{props.aside}</div>}
      </header>
      {props.children}
    </section>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Shows a long list a page at a time. */
export function usePaged<Item>(items: readonly Item[], size = 50) {
  const [pages, setPages] = useState(1);
  const left = items.length - pages * size;
  return {
    shown: items.slice(0, pages * size),
    more: left > 0 && (
      <button class="more" onClick={() => setPages(pages * 2)}>
        Show more ({count(left)} left)
      </button>
    ),
  };
}

interface TableProps<Row> {
  /** A title that begins with # is that of a column of numbers. */
  readonly columns: readonly string[];
  readonly rows: readonly Row[];
  readonly cells: (row: Row) => readonly ComponentChildren[];
  readonly keyOf?: (row: Row) => string;
  readonly size?: number;
  /** The titles are users' text, and the cells their data. */
  readonly isData?: boolean;
}

export function Table<Row>({ columns, rows, cells, keyOf, size, isData }: TableProps<Row>) {
  const { shown, more } = usePaged(rows, size);
  const classOf = (i: number) => (!isData && columns[i]?.startsWith('#') ? 'number' : undefined);
  return (
    <div class="scroll">
      <table class={isData ? 'data' : undefined}>
        <thead>
          <tr>
            {columns.map((title, i) => (
              <th key={i} scope="col" class={classOf(i)}>
                {classOf(i) ? title.slice(1) : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, position) => (
            <tr key={keyOf?.(row) ?? position}>
              {cells(row).map((cell, i) => (
                <td key={i} class={classOf(i)}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

/** Rows of the warehouse, as PostgreSQL printed them. */
export function Rows({ columns, rows }: { columns: readonly string[]; rows: readonly (readonly (string | null)[])[] }) {
  const cells = (row: (typeof rows)[number]) => row.map((value) => value ?? <i class="muted">NULL</i>);
  return <Table isData columns={columns} rows={rows} cells={cells} size={20} />;
}

export function Progress({ done, total }: { done: number; total: number }) {
  return (
    <span class="row nowrap">
      <progress value={done} max={total} aria-label="Intervals done" />
      <span class="muted">
        {count(done)} / {count(total)}
      </span>
    </span>
  );
}

export function Time({ iso }: { iso: string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    setNow(Date.now());
    const timer = setInterval(() => setNow(Date.now()), MINUTE / 2);
    return () => clearInterval(timer);
  }, [iso]);
  const age = now - Date.parse(iso);
  const exact = `${iso.slice(0, 16).replace('T', ' ')} UTC`;
  const rough = duration(Math.abs(age)).replace(/\.\d/, '');
  const near = age < -1000 ? `in ${rough}` : age < 2 * MINUTE ? 'just now' : `${rough} ago`;
  return (
    <time dateTime={iso} title={exact}>
      {Math.abs(age) < DAY ? near : exact}
    </time>
  );
}

export const AssetLink = ({ name }: { name: string }) => <Link href={toAsset(name)}>{name}</Link>;

/** `tidemark audit` has an id and no page. */
export const JobLink = ({ id }: { id: string }) =>
  /^(plan|run)/.test(id) ? (
    <Link class="id" href={toJob(id)}>
      {id}
    </Link>
  ) : (
    <span class="id">{id}</span>
  );

export function TemporalLink({ url, label = 'Temporal' }: { url: string | null; label?: string }) {
  return url === null ? null : (
    <a class="out" href={url} target="_blank" rel="noreferrer">
      {label} <Icon name="out" />
    </a>
  );
}
