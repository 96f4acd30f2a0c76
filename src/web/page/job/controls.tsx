import { useState } from 'preact/hooks';
import type { JobRecord } from '../../../index.ts';
import { useSite } from '../address.ts';
import { Badge } from '../parts/marks.tsx';
import { Fault, Note } from '../parts/states.tsx';
import { useAction } from '../server.ts';

export function PhaseBadge({ job: { paused, phase, error } }: { job: JobRecord }) {
  if (phase === 'promoted' && error) return <Badge state="warned" label="Promoted, with failures" />;
  return <Badge state={paused ? 'paused' : phase} />;
}

/** Cancelling cannot be undone, so it asks twice. */
export function JobControls({ job: { id, paused, finishedAt } }: { job: JobRecord }) {
  const { act, isBusy, error } = useAction('control');
  const [isAsking, setAsking] = useState(false);
  if (useSite().readOnly || finishedAt !== null) return null;
  const cancel = () => {
    setAsking(!isAsking);
    if (isAsking) void act({ id, action: 'cancel' });
  };
  return (
    <div class="row controls">
      <button disabled={isBusy} onClick={() => void act({ id, action: paused ? 'resume' : 'pause' })}>
        {paused ? 'Resume' : 'Pause'}
      </button>
      <button
        class={isAsking ? 'danger' : undefined}
        disabled={isBusy}
        onClick={cancel}
        onBlur={() => setAsking(false)}
      >
        {isAsking ? 'Yes, cancel it' : 'Cancel'}
      </button>
      <Fault error={error} />
    </div>
  );
}

export function Decision({ job: { id, environment, phase } }: { job: JobRecord }) {
  const { readOnly, user } = useSite();
  const { act, isBusy, error } = useAction('decide');
  const [comment, setComment] = useState('');
  const [sent, setSent] = useState<'approve' | 'reject'>();
  if (sent)
    return (
      <Note tone="good">
        Your {sent === 'approve' ? 'approval' : 'rejection'} is sent. The plan acts on it as soon as a worker takes it
        up.
      </Note>
    );
  if (phase !== 'awaiting_approval') return null;
  const decide = async (verdict: 'approve' | 'reject') => {
    if (await act({ id, verdict, comment })) setSent(verdict);
  };
  return (
    <section class="card decision" aria-label="Decision">
      <div>
        <h2>Built and checked. Promote it to {environment}?</h2>
        <p class="muted">
          {readOnly ? (
            <>
              This page is read-only. To decide, run <code>tidemark approve {id}</code> or{' '}
              <code>tidemark reject {id}</code>.
            </>
          ) : (
            `Readers see nothing of it until it is approved. You decide as ${user}.`
          )}
        </p>
      </div>
      {!readOnly && (
        <div class="row">
          <input
            aria-label="Comment"
            placeholder="Comment, kept in the history"
            maxLength={2000}
            value={comment}
            onInput={({ currentTarget }) => setComment(currentTarget.value)}
          />
          <button disabled={isBusy} onClick={() => void decide('reject')}>
            Reject
          </button>
          <button class="primary" disabled={isBusy} onClick={() => void decide('approve')}>
            Approve
          </button>
        </div>
      )}
      <Fault error={error} />
    </section>
  );
}
