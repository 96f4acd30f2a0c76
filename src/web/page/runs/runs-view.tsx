import { useState } from 'preact/hooks';
import type { Activity, JobTotals, ScheduleSummary } from '../../../index.ts';
import { useSite, useTitle } from '../address.ts';
import { count, took } from '../format.ts';
import { JobControls, PhaseBadge } from '../job/controls.tsx';
import { Card, JobLink, Progress, TemporalLink, Time } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Empty, Fault, Loaded, Message, Note } from '../parts/states.tsx';
import { Table } from '../parts/table.tsx';
import { useAction, useRead } from '../server.ts';

const [PAGE, MOST] = [50, 3200];

export function RunsView({ onlyPlans }: { onlyPlans: boolean }) {
  const title = onlyPlans ? 'Plans' : 'Runs and schedules';
  useTitle(title);
  const [limit, setLimit] = useState(PAGE);
  const type = onlyPlans ? 'plan' : 'run';
  const reading = useRead('activity', { limit, type }, 2000);
  return (
    <div class="page">
      <header class="heading">
        <h1>{title}</h1>
        <p class="muted">Of every environment.</p>
      </header>
      <Loaded reading={reading}>
        {({ jobs, schedules }) => {
          const [open, ended] = [jobs.filter((job) => !job.finishedAt), jobs.filter((job) => job.finishedAt)];
          return (
            <>
              {open.length > 0 && (
                <Card title={onlyPlans ? 'Open' : 'Running'}>
                  <Jobs jobs={open} />
                </Card>
              )}
              {!onlyPlans && <Schedules schedules={schedules} />}
              <Card title={`Past ${type}s`}>
                {ended.length > 0 ? (
                  <Jobs jobs={ended} />
                ) : (
                  <Empty title={`No ${type} has ended yet`}>
                    <code>tidemark {type}</code> starts one.
                  </Empty>
                )}
                {jobs.length >= limit && limit < MOST && (
                  <button class="more" onClick={() => setLimit(limit * 4)}>
                    Show older ones
                  </button>
                )}
              </Card>
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

function subjectOf({ firstModel, changes }: JobTotals): string | null {
  if (firstModel === null) return null;
  if (changes === 0) return `Restates ${firstModel}`;
  return `Changes ${firstModel}${changes > 1 ? ` and ${count(changes - 1)} more` : ''}`;
}

function Jobs({ jobs }: { jobs: Activity['jobs'] }) {
  return (
    <Table
      columns={['Id', 'Environment', 'State', 'Intervals', '#Rows', 'Started', '#Took', 'By', '']}
      rows={jobs}
      size={MOST}
      keyOf={({ id }) => id}
      cells={(job) => [
        <>
          <JobLink id={job.id} />
          <div class="muted">{subjectOf(job)}</div>
        </>,
        job.environment,
        <PhaseBadge job={job} />,
        job.total > 0 ? (
          <Progress done={Math.min(job.done, job.total)} total={job.total} />
        ) : (
          <span class="muted">None</span>
        ),
        count(job.rows),
        <Time iso={job.createdAt} />,
        job.finishedAt && took(job.createdAt, job.finishedAt),
        job.requestedBy,
        <div class="row end">
          <JobControls job={job} />
          <TemporalLink url={job.url} />
        </div>,
      ]}
    />
  );
}

/** The warehouse knows what they are. Only Temporal knows how they stand. */
function Schedules({ schedules }: { schedules: Activity['schedules'] }) {
  const live = useRead('schedules', schedules.length > 0 ? {} : null, 5000);
  const { act, isBusy, error } = useAction('schedule');
  const { readOnly } = useSite();
  const toggle = ({ environment: env, purpose, state }: ScheduleSummary) =>
    !readOnly &&
    state !== 'missing' && (
      <button
        disabled={isBusy}
        onClick={() => void act({ env, sla: purpose === 'sla', action: state === 'paused' ? 'resume' : 'pause' })}
      >
        {state === 'paused' ? 'Resume' : 'Pause'}
      </button>
    );
  return (
    <Card title="Schedules">
      {live.error && (
        <Note tone="warn">
          <Message text={live.error} /> This is what the warehouse knows.
        </Note>
      )}
      <Fault error={error} />
      {schedules.length === 0 ? (
        <Empty title="Nothing is scheduled">
          <code>tidemark schedule sync</code> runs the models by their crons.
        </Empty>
      ) : (
        <Table
          columns={['For', 'State', 'Crons', 'Time zone', 'Last tick', 'Next tick', '']}
          rows={schedules}
          keyOf={({ id }) => id}
          cells={({ id, environment, purpose, crons, timeZone, url }) => {
            const known = live.error ? undefined : live.data?.find((one) => one.id === id);
            return [
              environment === null ? 'The janitor' : purpose === 'sla' ? `The SLAs of ${environment}` : environment,
              <Badge state={known?.state ?? 'unknown'} />,
              <div class="row">
                {crons.map((cron) => (
                  <code key={cron} class="tag">
                    {cron}
                  </code>
                ))}
              </div>,
              timeZone,
              known?.lastTickAt ? <Time iso={known.lastTickAt} /> : '–',
              known?.nextTickAt ? <Time iso={known.nextTickAt} /> : '–',
              <div class="row end">
                {known && toggle(known)}
                <TemporalLink url={url} />
              </div>,
            ];
          }}
        />
      )}
    </Card>
  );
}
