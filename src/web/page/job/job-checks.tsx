import type { JobStatus } from '../../../index.ts';
import { count } from '../format.ts';
import { Card } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Loaded } from '../parts/states.tsx';
import { Table, usePaged } from '../parts/table.tsx';
import { useRead } from '../server.ts';
import { Failure, Finding } from './checks.tsx';

const WORST_FIRST = ['failed', 'warned', 'quarantined', 'passed'] as const;

export function Failures({ status: { models } }: { status: JobStatus }) {
  const { shown, more } = usePaged(
    models.flatMap(({ model, failure }) => (failure ? { model, failure } : [])),
    5,
  );
  return (
    <>
      {shown.map(({ model, failure }) => (
        <Card key={model} title={`${model} failed`}>
          <Failure failure={failure} />
        </Card>
      ))}
      {more}
    </>
  );
}

export function JobChecks({ status: { id, models, finishedAt } }: { status: JobStatus }) {
  const reading = useRead('checks', { id }, finishedAt ? undefined : 3000);
  const { shown, more } = usePaged(
    models.flatMap(({ warnings }) => warnings),
    3,
  );
  return (
    <Card title="Checks">
      <Loaded reading={reading} isQuiet>
        {(tallies) =>
          tallies.length === 0 ? (
            <p class="muted">No check {finishedAt ? 'ran' : 'has run'}.</p>
          ) : (
            <Table
              columns={['Model', 'Check', 'Results']}
              rows={tallies}
              size={10}
              cells={({ model, source, audit, counts }) => [
                model,
                <code>
                  {audit}
                  {source && ` on ${source}`}
                </code>,
                <div class="row">
                  {WORST_FIRST.map(
                    (state) =>
                      counts[state] && <Badge key={state} state={state} label={`${count(counts[state])} ${state}`} />,
                  )}
                </div>,
              ]}
            />
          )
        }
      </Loaded>
      {shown.map((result, i) => (
        <Finding key={i} result={result} />
      ))}
      {more}
    </Card>
  );
}
