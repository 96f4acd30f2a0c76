import { Link } from 'wouter-preact';
import type { LineageNode } from '../../../index.ts';
import { here, setParams, toAsset, useSite } from '../address.ts';
import { IntervalBar, Legend } from '../asset/interval-bar.tsx';
import { kindWords } from '../format.ts';
import { Badge } from '../parts/marks.tsx';
import { Fault, Loaded } from '../parts/states.tsx';
import { usePaged } from '../parts/table.tsx';
import { useRead } from '../server.ts';
import type { Trace } from './trace.ts';

export function AssetPanel({ name, column, trace }: { name: string; column?: string; trace?: Trace }) {
  const reading = useRead('asset', { env: useSite().env, name, batches: 1 }, 4000);
  return (
    <aside class="panel" aria-label={name}>
      <header>
        <h2>{name}</h2>
        <button class="bare" aria-label="Close" onClick={() => setParams({ asset: undefined, column: undefined })}>
          ×
        </button>
      </header>
      <Loaded reading={reading} isQuiet>
        {(asset) => (
          <>
            <div class="row">
              <Badge state={asset.health ?? 'source'} />
              {asset.definition && <span class="muted">{kindWords(asset.kind)}</span>}
              {asset.group && (
                <Link class="tag" title="Show only this group" href={here({ group: asset.group })}>
                  {asset.group}
                </Link>
              )}
            </div>
            {asset.definition?.description && <p>{asset.definition.description}</p>}
            <Fault error={asset.failure?.message} />
            {asset.definition && asset.counts && asset.intervals.length > 0 && (
              <div>
                <IntervalBar asset={asset} definition={asset.definition} />
                <Legend counts={asset.counts} />
              </div>
            )}
            <div class="row">
              <Link class="button primary" href={toAsset(name)}>
                Open
              </Link>
              <Link class="button" href={here({ focus: name, q: undefined, health: undefined })}>
                Only its lineage
              </Link>
            </div>
            <div>
              <h3>Columns</h3>
              <p class="muted">Choose one to light up its lineage.</p>
            </div>
            <ul class="columns">
              {asset.columns.map((one) => (
                <li key={one.name}>
                  <button
                    aria-pressed={one.name === column}
                    onClick={() => setParams({ column: one.name === column ? undefined : one.name })}
                  >
                    <code>{one.name}</code> <span class="muted">{one.type}</span>
                  </button>
                  {one.name === column && trace && (
                    <div class="trace">
                      <Related title="Computed from" nodes={trace.from} />
                      <Related title="Feeds" nodes={trace.into} />
                    </div>
                  )}
                </li>
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </aside>
  );
}

function Related({ title, nodes }: { title: string; nodes: readonly LineageNode[] }) {
  const { shown, more } = usePaged(nodes, 8);
  return (
    <>
      <span class="muted">{nodes.length > 0 ? title : `${title} no other column`}</span>
      {shown.map(({ id, relation, column }) => (
        <Link key={id} href={here({ asset: relation, column })}>
          {id}
        </Link>
      ))}
      {more}
    </>
  );
}
