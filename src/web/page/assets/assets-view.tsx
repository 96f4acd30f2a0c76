import { useMemo } from 'preact/hooks';
import type { AssetSummary, Health } from '../../../index.ts';
import { plural } from '../../../words.ts';
import { setParams, useParams, useSite, useTitle } from '../address.ts';
import { count, kindWords, shortKind, through } from '../format.ts';
import { Graph } from '../graph/graph.tsx';
import { lineageOf } from '../graph/layout.ts';
import { AssetLink } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Empty, Fault, Loaded } from '../parts/states.tsx';
import { Table } from '../parts/table.tsx';
import { useRead } from '../server.ts';
import { AssetPanel } from './asset-panel.tsx';
import { GroupFilter, Search } from './filters.tsx';
import { columnId, traceOf } from './trace.ts';

const HEALTHS: readonly Health[] = ['fresh', 'gaps', 'stale', 'failing', 'building'];

/** Anything else is looked for in the names. */
const SELECTOR = /[*+:&|^()]/;

export function AssetsView() {
  const { env } = useSite();
  useTitle(`Assets of ${env}`);
  return <Loaded reading={useRead('assets', { env }, 4000)}>{(assets) => <Assets assets={assets} />}</Loaded>;
}

function Assets({ assets }: { assets: readonly AssetSummary[] }) {
  const { env } = useSite();
  const { q = '', health, group, focus, asset, column, view } = useParams();
  const search = q.trim();
  const isSelector = SELECTOR.test(search);
  const selection = useRead('assets', isSelector ? { env, select: search } : null);
  const lineage = useRead('lineage', asset && column ? { env, name: columnId(asset, column) } : null);

  const found = useMemo(() => {
    const near = focus === undefined ? undefined : lineageOf(assets, focus);
    const selected = selection.data && new Set(selection.data.map(({ name }) => name));
    const matches = (name: string) =>
      isSelector ? selected?.has(name) !== false : name.toLowerCase().includes(search.toLowerCase());
    return assets.filter(
      (one) => matches(one.name) && near?.has(one.name) !== false && (!group || one.group === group),
    );
  }, [assets, search, selection.data, focus, group]);
  const shown = useMemo(() => found.filter((one) => !health || one.health === health), [found, health]);
  const nodes = useMemo(
    () => shown.map((one) => ({ ...one, state: one.health ?? ('source' as const), note: noteOf(one) })),
    [shown],
  );
  const trace = useMemo(() => lineage.data && traceOf(lineage.data), [lineage.data]);

  return (
    <div class="workspace">
      <div class="toolbar">
        <h1 class="unseen">Assets of {env}</h1>
        <Search text={q} />
        <div class="row" role="group" aria-label="Filter by health">
          {HEALTHS.map((state) => (
            <button
              key={state}
              class="chip"
              aria-pressed={health === state}
              onClick={() => setParams({ health: health === state ? undefined : state })}
            >
              <Badge state={state} /> {count(found.filter((one) => one.health === state).length)}
            </button>
          ))}
        </div>
        <GroupFilter assets={assets} chosen={group} />
        {focus && (
          <button aria-pressed onClick={() => setParams({ focus: undefined }, { replace: false })}>
            Lineage of {focus} ×
          </button>
        )}
        <span class="muted push" role="status">
          {shown.length < assets.length && `${count(shown.length)} of `}
          {plural(assets.length, 'asset')}
        </span>
        <div class="segments" role="group" aria-label="Show as">
          <button aria-pressed={view !== 'list'} onClick={() => setParams({ view: undefined })}>
            Graph
          </button>
          <button aria-pressed={view === 'list'} onClick={() => setParams({ view: 'list' })}>
            List
          </button>
        </div>
      </div>
      <Fault error={selection.error ?? lineage.error} />
      <div class="split">
        {shown.length === 0 ? (
          <Empty title="No asset matches">
            Search by a part of a name, or by a selector such as <code>+shop.orders</code> or <code>tag:finance</code>.
          </Empty>
        ) : view === 'list' ? (
          <AssetList assets={shown} />
        ) : (
          <Graph
            nodes={nodes}
            selected={asset}
            spotlight={trace?.spotlight}
            onSelect={(name) => setParams({ asset: name, column: undefined })}
          />
        )}
        {asset && view !== 'list' && <AssetPanel key={asset} name={asset} column={column} trace={trace} />}
      </div>
    </div>
  );
}

function backlogOf({ counts }: AssetSummary): string[] {
  return (['failed', 'stale', 'missing'] as const).flatMap((state) =>
    counts?.[state] ? `${count(counts[state])} ${state}` : [],
  );
}

function noteOf(asset: AssetSummary): string {
  return asset.kind === 'SOURCE' ? '' : (backlogOf(asset)[0] ?? shortKind(asset.kind));
}

function AssetList({ assets }: { assets: readonly AssetSummary[] }) {
  const urgency = ({ health }: AssetSummary) => (health ? HEALTHS.indexOf(health) : -1);
  const rows = useMemo(
    () => assets.toSorted((a, b) => urgency(b) - urgency(a) || (a.name < b.name ? -1 : 1)),
    [assets],
  );
  return (
    <div class="page">
      <div class="card">
        <Table
          columns={['Asset', 'Health', 'Kind', 'To do', 'Done through (UTC)', 'Group', 'Owner', 'Tags']}
          rows={rows}
          size={100}
          keyOf={({ name }) => name}
          cells={(one) => [
            <AssetLink name={one.name} />,
            <Badge state={one.health ?? 'source'} />,
            kindWords(one.kind),
            backlogOf(one).join(', '),
            one.doneUntil && through(one.doneUntil),
            one.group,
            one.owner,
            one.tags.join(', '),
          ]}
        />
      </div>
    </div>
  );
}
