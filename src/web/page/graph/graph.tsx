import { useMemo } from 'preact/hooks';
import { fillOf, Icon, lookOf, type State, type Tone } from '../parts/marks.tsx';
import { CARD, layOut, pathOf, type Edge, type Linked, type Point } from './layout.ts';
import { useViewport } from './viewport.ts';

export interface GraphNode extends Linked {
  readonly state: State;
  /** After the state's word. */
  readonly note: string;
}

/** What stands out while the rest is dimmed. */
export interface Spotlight {
  /** By node, what to show in place of its note. */
  readonly nodes: ReadonlyMap<string, string | undefined>;
  readonly hasEdge: (edge: Edge) => boolean;
}

interface GraphProps {
  readonly nodes: readonly GraphNode[];
  readonly selected?: string;
  readonly spotlight?: Spotlight;
  readonly isInline?: boolean;
  readonly onSelect: (name: string | undefined) => void;
}

/** Below this scale, the cards of a dense graph are tiles without text. */
const LEGIBLE = 0.45;
const PAN = 80;

export function Graph({ nodes, selected, spotlight, isInline = false, onSelect }: GraphProps) {
  const shape = useMemo(() => JSON.stringify(nodes.map(({ name, parents }) => [name, parents])), [nodes]);
  const layout = useMemo(() => layOut(nodes), [shape]);
  const byName = useMemo(() => new Map(nodes.map((node) => [node.name, node])), [nodes]);
  const { ref, view, fit, isNear, zoomBy, panBy, centre } = useViewport(layout, isInline);
  const { places, isDense } = layout;

  const edges = useMemo(() => {
    const touches = ({ from, to }: Edge) => from === selected || to === selected;
    const draw = (some: readonly Edge[]) => some.map((edge) => pathOf(edge, places)).join('');
    const lit = layout.edges.filter(spotlight && !isDense ? spotlight.hasEdge : touches);
    return { all: isDense ? '' : draw(layout.edges), lit: draw(lit) };
  }, [layout, selected, spotlight]);

  const isTiled = isDense && (view?.k ?? 0) < LEGIBLE;
  const isDim = (name: string) => spotlight !== undefined && !spotlight.nodes.has(name);
  const tiles = () => {
    const paths = new Map<Tone | 'dim', string>();
    if (!view) return [];
    const [width, height] = [Math.max(1, CARD.width * view.k), Math.max(1, CARD.height * view.k)];
    for (const [name, { x, y }] of places) {
      const tone = isDim(name) ? 'dim' : lookOf(byName.get(name)?.state ?? 'unknown').tone;
      paths.set(tone, `${paths.get(tone) ?? ''}M${view.applyX(x)} ${view.applyY(y)}h${width}v${height}h${-width}z`);
    }
    return Array.from(paths, ([tone, d]) => (
      <path key={tone} d={d} fill={tone === 'dim' ? 'var(--line)' : fillOf(tone)} />
    ));
  };

  const onClick = ({ target, clientX, clientY }: MouseEvent) => {
    if ((target as Element).closest('button') || !view || !ref.current) return;
    const { left, top } = ref.current.getBoundingClientRect();
    const [x, y] = view.invert([clientX - left, clientY - top]);
    const holds = (at: Point) => x >= at.x && x <= at.x + CARD.width && y >= at.y && y <= at.y + CARD.height;
    const [name, place] = [...places].find(([, at]) => holds(at)) ?? [];
    onSelect(name);
    if (place) centre(place, 0.8);
  };
  const keys: Partial<Record<string, () => void>> = {
    ArrowLeft: () => panBy(PAN, 0),
    ArrowRight: () => panBy(-PAN, 0),
    ArrowUp: () => panBy(0, PAN),
    ArrowDown: () => panBy(0, -PAN),
    '+': () => zoomBy(1.5),
    '-': () => zoomBy(1 / 1.5),
    '0': fit,
    Escape: () => onSelect(undefined),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]?.();
  };

  const chosen = places.get(selected ?? '');
  const cards = isTiled ? [] : [...places].filter(([, place]) => view && (!isDense || isNear(place, 300)));
  return (
    <div class="graph">
      <div
        ref={ref}
        class="surface"
        tabIndex={0}
        role="group"
        aria-label="Graph. The arrow keys pan, plus and minus zoom, and 0 shows it all."
        onClick={onClick}
        onKeyDown={onKeyDown}
      >
        <svg aria-hidden="true">
          {isTiled && <g class="tiles">{tiles()}</g>}
          {view && (
            <g transform={view.toString()}>
              <path class={`edges ${spotlight ? 'dim' : ''}`} d={edges.all} />
              <path class="edges lit" d={edges.lit} />
              {isTiled && chosen && <rect class="chosen" {...chosen} {...CARD} />}
            </g>
          )}
        </svg>
        <div class="cards" style={view && { transform: `translate(${view.x}px, ${view.y}px) scale(${view.k})` }}>
          {cards.map(([name, place]) => {
            const { state = 'unknown', note = '' } = byName.get(name) ?? {};
            const { tone, icon, label } = lookOf(state);
            const lit = spotlight?.nodes.get(name);
            return (
              <button
                key={name}
                class={`node ${tone} ${isDim(name) ? 'dim' : ''} ${lit ? 'lit' : ''}`}
                style={{ left: place.x, top: place.y, ...CARD }}
                title={lit ? `${name}: ${lit}` : name}
                aria-pressed={name === selected}
                onClick={() => onSelect(name)}
                onFocus={({ currentTarget }) =>
                  currentTarget.matches(':focus-visible') && !isNear(place, 0) && centre(place)
                }
              >
                <strong>{name}</strong>
                <span>
                  <Icon name={icon} />
                  {lit ? <code>{lit}</code> : <b>{label}</b>}
                  {!lit && <small>{note}</small>}
                </span>
              </button>
            );
          })}
        </div>
      </div>
      <div class="zoom">
        <button aria-label="Zoom in" onClick={keys['+']}>
          +
        </button>
        <button aria-label="Zoom out" onClick={keys['-']}>
          −
        </button>
        <button aria-label="Show it all" onClick={fit}>
          <Icon name="fit" />
        </button>
        {isDense && (
          <span class="muted">Layers run from left to right. Zoom in for names; choose a tile for its edges.</span>
        )}
      </div>
    </div>
  );
}
