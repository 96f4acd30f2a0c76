import { useState } from 'preact/hooks';
import {
  describeEstimate,
  describeExtent,
  describeIntervals,
  describeTarget,
  describeTotals,
} from '../../../cli/plan-words.ts';
import type { JobStatus, ModelProgress, Plan } from '../../../index.ts';
import { listSome } from '../../../words.ts';
import { useTitle } from '../address.ts';
import { count, took } from '../format.ts';
import { Card, Facts, Progress, TemporalLink, Time } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Fault, Loaded, Message, Note } from '../parts/states.tsx';
import { Table } from '../parts/table.tsx';
import { useRead } from '../server.ts';
import { Cautions, Changes, Impact } from './changes.tsx';
import { Decision, JobControls, PhaseBadge } from './controls.tsx';
import { DataDiff } from './data-diff.tsx';
import { Failures, JobChecks } from './job-checks.tsx';

/** A plan to review, or a run. */
export function JobView({ id }: { id: string }) {
  useTitle(id);
  const [isOver, setOver] = useState(false);
  const progress = useRead('progress', { id }, isOver ? undefined : 1000);
  if (progress.data?.finishedAt && !isOver) setOver(true);
  return (
    <div class="page">
      <Loaded reading={progress}>{(status) => <Job status={status} />}</Loaded>
    </div>
  );
}

function Job({ status }: { status: JobStatus }) {
  const { id, phase, createdAt, finishedAt, decidedBy } = status;
  const isOpen = finishedAt === null;
  const isWorking = isOpen && phase !== 'awaiting_approval';
  const stored = useRead('job', { id });
  const trouble = useRead('notice', isOpen ? { id } : null, 8000);
  const notice = status.notice ?? trouble.data?.notice;
  const plan = stored.data?.plan;
  return (
    <>
      <header class="heading">
        <div class="row">
          <h1>{status.type === 'run' ? `Run of ${status.environment}` : `Plan for ${status.environment}`}</h1>
          <span role="status">
            <PhaseBadge job={status} />
          </span>
          <span class="push">
            <TemporalLink url={stored.data?.url ?? null} label="Workflow in Temporal" />
          </span>
          <JobControls job={status} />
        </div>
        {plan && (
          <p>
            {describeTarget(plan) !== plan.environment && `For ${describeTarget(plan)}. `}
            {isOpen && describeTotals(plan)}
          </p>
        )}
        <Facts
          facts={{
            Id: <code>{id}</code>,
            'Asked by': status.requestedBy,
            Started: <Time iso={createdAt} />,
            Took: finishedAt && took(createdAt, finishedAt),
            [phase === 'rejected' ? 'Rejected by' : 'Approved by']: decidedBy,
            Comment: status.comment,
          }}
        />
      </header>
      {notice && (
        <Note tone="warn">
          <Message text={notice} />
        </Note>
      )}
      {status.models.every(({ failure }) => !failure) && <Fault error={status.error ?? undefined} />}
      {isOpen && phase !== 'promoting' && <Decision job={status} />}
      <Failures status={status} />
      {plan && <Cautions plan={plan} />}
      {status.differences.map(({ model, intervals, timeZone, refills }) => (
        <Note key={model} tone="warn">
          The new <strong>{model}</strong> is not what its kept readers were computed from
          {intervals.length > 0 && ` in ${describeIntervals(intervals, timeZone)}`}.
          {refills.length > 0 && ` A promotion to prod computes that part of ${listSome(refills)} again.`}
        </Note>
      ))}
      {isWorking && <Work status={status} plan={plan} />}
      <Loaded reading={stored}>
        {({ graph }) =>
          plan && (
            <>
              {graph && <Impact plan={plan} graph={graph} />}
              {plan.changes.length > 0 && <Changes changes={plan.changes} />}
            </>
          )
        }
      </Loaded>
      <DataDiff status={status} />
      {!isWorking && <Work status={status} plan={plan} />}
      <JobChecks status={status} />
    </>
  );
}

const URGENCY: readonly ModelProgress['state'][] = ['failed', 'building', 'waiting', 'skipped', 'done'];

function Work({ status: { models, finishedAt, succeeded }, plan }: { status: JobStatus; plan?: Plan | null }) {
  const backfills = new Map(plan?.backfills.map((backfill) => [backfill.retiredAs ?? backfill.model, backfill]));
  const begun = new Set(models.map(({ model }) => model));
  // What is filled on promotion has no step before that.
  const later = [...backfills]
    .filter(([model]) => !begun.has(model) && !succeeded)
    .map(([model, { intervalCount }]) => ({
      model,
      total: intervalCount,
      done: 0,
      rows: 0,
      state: finishedAt ? ('skipped' as const) : ('waiting' as const),
    }));
  const rows = [...models, ...later].sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  const done = rows.filter(({ state }) => state === 'done').length;
  return (
    <Card title="Progress" aside={rows.length > 0 && `${count(done)} of ${count(rows.length)} done`}>
      {rows.length === 0 ? (
        <p class="muted">Nothing {finishedAt ? 'had' : 'has'} to be computed.</p>
      ) : (
        <Table
          columns={['Model', 'State', 'Intervals', '#Rows', 'Planned']}
          rows={rows}
          size={25}
          keyOf={({ model }) => model}
          cells={(step) => {
            const backfill = backfills.get(step.model);
            return [
              step.model,
              <Badge state={step.state} />,
              <Progress done={step.state === 'done' ? step.total : step.done} total={step.total} />,
              count(step.rows),
              backfill && (
                <span class="muted" title={describeEstimate(backfill)}>
                  {describeExtent(backfill)}
                </span>
              ),
            ];
          }}
        />
      )}
    </Card>
  );
}
