// Every state has a shape and a word as well as a colour.
import { sentence } from '../format.ts';

export type Tone = 'good' | 'gap' | 'warn' | 'bad' | 'busy' | 'plain';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5';

const ICONS = {
  check: `${RING}M5.4 8.2l1.8 1.8l3.4-3.7`,
  cross: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4',
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  dashed: RING,
  spinner: 'M8 1.75a6.25 6.25 0 1 0 6.25 6.25',
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
  box: 'M1.75 2.75h12.5v3H1.75zM3 5.75v7.5h10v-7.5M6.5 8.5h3',
  pause: `${RING}M6.5 5.8v4.4M9.5 5.8v4.4`,
  barred: `${RING}M3.7 3.7l8.6 8.6`,
  eye: 'M1.25 8S3.75 3.25 8 3.25S14.75 8 14.75 8S12.25 12.75 8 12.75S1.25 8 1.25 8M8 6a2 2 0 1 0 0 4a2 2 0 1 0 0-4',
  store: 'M2.75 4c0-3 10.5-3 10.5 0s-10.5 3-10.5 0v8c0 3 10.5 3 10.5 0V4M2.75 8c0 3 10.5 3 10.5 0',
  plus: `${RING}M8 5.3v5.4M5.3 8h5.4`,
  minus: `${RING}M5.3 8h5.4`,
  equal: `${RING}M5.5 6.6h5M5.5 9.4h5`,
  pencil: 'M2.5 13.5l.7-3.2L11 2.5L13.5 5l-7.8 7.8zM9.5 4L12 6.5',
  redo: 'M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2.3v3.2h-3.2',
  out: 'M6.5 3.25H3.25v9.5h9.5V9.5M9.5 2.5h4v4M13.5 2.5L7.5 8.5',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
};

export type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

type Look = readonly [tone: Tone, icon: IconName, label?: string];

const GOOD: Look = ['good', 'check'];
const BAD: Look = ['bad', 'cross'];
const BUSY: Look = ['busy', 'spinner'];
const GAP: Look = ['gap', 'dashed'];
const ENDED: Look = ['plain', 'barred'];

const LOOKS = {
  ...{ fresh: GOOD, done: GOOD, promoted: GOOD, completed: GOOD, passed: GOOD, active: GOOD },
  ...{ failing: BAD, failed: BAD },
  ...{ building: BUSY, running: BUSY, promoting: BUSY },
  ...{ gaps: GAP, missing: GAP },
  ...{ rejected: ENDED, superseded: ENDED, expired: ENDED, cancelled: ENDED, skipped: ENDED },
  stale: ['warn', 'clock'],
  warned: ['warn', 'warning'],
  quarantined: ['gap', 'box'],
  mended: ['good', 'redo', 'Passed after a break'],
  paused: ['warn', 'pause'],
  waiting: ['plain', 'clock'],
  unknown: ['plain', 'dashed'],
  awaiting_approval: ['warn', 'eye'],
  readOnly: ['plain', 'eye', 'Read-only'],
  source: ['plain', 'store'],
  added: ['good', 'plus'],
  removed: ['bad', 'minus'],
  edited: ['warn', 'pencil'],
  rebuilt: ['busy', 'redo'],
  spared: ['good', 'equal'],
  equal: ['good', 'equal'],
  differs: ['warn', 'warning'],
  unchanged: ['plain', 'equal'],
} satisfies Record<string, Look>;

export type State = keyof typeof LOOKS;

export function lookOf(state: State) {
  const [tone, icon, label = sentence(state)]: Look = LOOKS[state];
  return { tone, icon, label };
}

export function Badge({ state, label }: { state: State; label?: string }) {
  const look = lookOf(state);
  return (
    <span class={`badge ${look.tone}`}>
      <Icon name={look.icon} />
      {label ?? look.label}
    </span>
  );
}

/** For areas too small for an icon. Good is solid. */
const HATCHES: Record<Tone, string> = {
  good: '',
  plain: '',
  gap: 'M3 2.4v1.2',
  warn: 'M-1 1l2-2M0 6l6-6M5 7l2-2',
  bad: 'M0 0l6 6M0 6l6-6',
  busy: 'M3 0v6',
};

export const fillOf = (tone: Tone) => `url(#hatch-${tone})`;

export function Patterns() {
  return (
    <svg class="patterns" aria-hidden="true">
      {Object.entries(HATCHES).map(([tone, lines]) => (
        <pattern key={tone} id={`hatch-${tone}`} class={tone} width="6" height="6" patternUnits="userSpaceOnUse">
          <rect width="6" height="6" />
          <path d={lines} />
        </pattern>
      ))}
    </svg>
  );
}

export function Swatch({ state }: { state: State }) {
  return (
    <svg class="swatch" aria-hidden="true">
      <rect width="100%" height="100%" fill={fillOf(lookOf(state).tone)} />
    </svg>
  );
}
