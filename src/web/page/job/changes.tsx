import { useMemo, useState } from 'preact/hooks';
import { CHANGE_TITLES, describeCategory, describeSchemaChange } from '../../../cli/plan-words.ts';
import type { AssetNode, Change, Plan } from '../../../index.ts';
import { count, sentence, shortKind } from '../format.ts';
import { Graph, type GraphNode } from '../graph/graph.tsx';
import { Diff } from '../parts/code.tsx';
import { Card } from '../parts/layout.tsx';
import { Badge, lookOf, type State } from '../parts/marks.tsx';
import { Message, Note } from '../parts/states.tsx';
import { usePaged } from '../parts/table.tsx';

const STATES = {
  added: 'added',
  removed: 'removed',
  direct: 'edited',
  metadata: 'edited',
  indirect: 'rebuilt',
} as const;

const ORDER: readonly Change['change'][] = ['direct', 'removed', 'added', 'indirect', 'metadata'];

export function Changes({ changes }: { changes: readonly Change[] }) {
  const { shown, more } = usePaged(
    changes.toSorted((a, b) => ORDER.indexOf(a.change) - ORDER.indexOf(b.change)),
    20,
  );
  return (
    <Card title="Changes" aside={count(changes.length)}>
      <div>
        {shown.map((change) => (
          <OneChange key={change.model} change={change} />
        ))}
        {more}
      </div>
    </Card>
  );
}

function OneChange({ change }: { change: Change }) {
  const schema = change.columns.flatMap(describeSchemaChange).join('\n');
  return (
    <div class="entry">
      <div class="row">
        <strong>{change.model}</strong>
        <Badge state={STATES[change.change]} label={CHANGE_TITLES[change.change]} />
        {change.category && change.category !== 'metadata' && <span class="tag">{describeCategory(change)}</span>}
        <span class="muted">{change.reasons.join('; ')}</span>
      </div>
      {schema && <Diff text={`@@ Columns @@\n${schema}`} />}
      {change.diff && <Diff text={change.diff} />}
    </div>
  );
}

export function Cautions({ plan: { hazards, lint, warnings } }: { plan: Plan }) {
  const cautions = [
    ...hazards.map(({ name, message }) => [sentence(name.replaceAll('-', ' ')), message] as const),
    ...lint.map(({ file, line, message, remedy }) => [`${file}:${line}`, `${message} ${remedy}`] as const),
    ...warnings.map((warning) => ['Note', warning] as const),
  ];
  const { shown, more } = usePaged(cautions, 5);
  if (cautions.length === 0) return null;
  return (
    <Note tone="warn">
      <ul>
        {shown.map(([title, text], i) => (
          <li key={i}>
            <strong>{title}:</strong> <Message text={text} />
          </li>
        ))}
      </ul>
      {more}
    </Note>
  );
}

/** The models that a plan touches or spares, with what they read. */
function impactOf({ changes, backfills, spared }: Plan, graph: readonly AssetNode[]): GraphNode[] {
  const states = new Map<string, State>([
    ...backfills.map(({ model }) => [model, 'rebuilt'] as const),
    ...changes.map(({ model, change }) => [model, STATES[change]] as const),
  ]);
  const filled = new Set(backfills.map(({ model }) => model));
  for (const name of spared) states.set(name, 'spared');
  const read = new Set(graph.filter(({ name }) => states.has(name)).flatMap(({ parents }) => parents));
  const nodes = graph
    .filter(({ name }) => states.has(name) || read.has(name))
    .map(({ name, kind, parents }): GraphNode => {
      const state = states.get(name) ?? (kind === 'SOURCE' ? 'source' : 'unchanged');
      const note = kind === 'SOURCE' ? '' : state === 'edited' && filled.has(name) ? 'Rebuilt' : shortKind(kind);
      return { name, parents, state, note };
    });
  const removed = changes.filter(({ change }) => change === 'removed');
  return [
    ...nodes,
    ...removed.map(({ model }): GraphNode => ({ name: model, parents: [], state: 'removed', note: '' })),
  ];
}

export function Impact({ plan, graph }: { plan: Plan; graph: readonly AssetNode[] }) {
  const nodes = useMemo(() => impactOf(plan, graph), [plan, graph]);
  const [selected, setSelected] = useState<string>();
  if (nodes.length === 0) return null;
  const totals = (['added', 'edited', 'rebuilt', 'spared', 'removed'] as const).flatMap((state) => {
    const total = nodes.filter((node) => node.state === state).length;
    return total > 0 ? (
      <Badge key={state} state={state} label={`${count(total)} ${lookOf(state).label.toLowerCase()}`} />
    ) : (
      []
    );
  });
  const change = plan.changes.find(({ model }) => model === selected);
  return (
    <Card title="What is rebuilt, and what is spared" aside={totals}>
      <Graph isInline nodes={nodes} selected={selected} onSelect={setSelected} />
      {change && <OneChange change={change} />}
    </Card>
  );
}
