import type { ComponentChildren } from 'preact';
import { refresh, type Reading } from '../server.ts';
import { Icon } from './marks.tsx';

/** Messages mark commands with backticks. */
export function Message({ text }: { text: string }) {
  return <span class="message">{text.split('`').map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</span>;
}

export function Note({ tone, children }: { tone: 'bad' | 'warn' | 'good'; children: ComponentChildren }) {
  return (
    <div class={`note ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon name={({ bad: 'cross', warn: 'warning', good: 'check' } as const)[tone]} />
      <div>{children}</div>
    </div>
  );
}

export function Fault({ error }: { error?: string }) {
  return error === undefined ? null : (
    <Note tone="bad">
      <Message text={error} />
    </Note>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

interface LoadedProps<Data> {
  readonly reading: Reading<Data>;
  /** Says nothing when reading again fails, since another part of the page will. */
  readonly isQuiet?: boolean;
  readonly children: (data: Data) => ComponentChildren;
}

export function Loaded<Data>({ reading: { data, error }, isQuiet, children }: LoadedProps<Data>) {
  if (data !== undefined)
    return (
      <>
        {error !== undefined && !isQuiet && <Fault error={`What you see may be out of date. ${error}`} />}
        {children(data)}
      </>
    );
  return error === undefined ? (
    <div class="empty loading" role="status">
      <Icon name="spinner" /> Loading…
    </div>
  ) : (
    <div class="empty">
      <Fault error={error} />
      <button onClick={refresh}>Try again</button>
    </div>
  );
}
