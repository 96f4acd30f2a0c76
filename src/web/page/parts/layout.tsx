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
