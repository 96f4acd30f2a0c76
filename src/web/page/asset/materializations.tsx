import type { Materialization } from '../../../index.ts';
import { describeSpan } from '../../../time/instant.ts';
import { plural } from '../../../words.ts';
import { useSite } from '../address.ts';
import { duration, spanOf } from '../format.ts';
import { Code } from '../parts/code.tsx';
import { Card, Facts, JobLink, Time } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Fault, Loaded } from '../parts/states.tsx';
import { usePaged } from '../parts/table.tsx';
import { useRead } from '../server.ts';

/** The calls of an asset's code, the failed ones too. */
export function Materializations({ name, zone }: { name: string; zone: string }) {
  const reading = useRead('materializations', { env: useSite().env, name }, 4000);
  const { shown, more } = usePaged(reading.data ?? [], 8);
  return (
    <Card title="Latest materialisations" aside="Open one for its metadata and log">
      <Loaded reading={reading} isQuiet>
        {() => (
          <div>
            {shown.length === 0 && <p class="muted">Its code has not been called yet.</p>}
            {shown.map((call) => (
              <Call
                key={[call.job, call.intervalStart, call.finishedAt, call.seconds].join()}
                call={call}
                zone={zone}
              />
            ))}
            {more}
          </div>
        )}
      </Loaded>
    </Card>
  );
}

function Call({ call, zone }: { call: Materialization; zone: string }) {
  const { intervalStart: start, intervalEnd: end, rows, metadata, logs, error } = call;
  const values = Object.entries(metadata).map(
    ([key, value]) => [key, <code>{typeof value === 'string' ? value : JSON.stringify(value)}</code>] as const,
  );
  return (
    <details class="entry">
      <summary>
        <strong>{start && end ? describeSpan(spanOf({ start, end }), zone) : 'The whole table'}</strong>
        {rows === null ? <Badge state="failed" /> : <Badge state="done" label={plural(rows, 'row')} />}
        <span class="muted">
          <Time iso={call.finishedAt} />
        </span>
      </summary>
      <Facts facts={{ By: <JobLink id={call.job} />, In: call.environment, Took: duration(call.seconds * 1000) }} />
      {values.length > 0 && <Facts facts={Object.fromEntries(values)} />}
      <Fault error={error ?? undefined} />
      {logs.length > 0 && (
        <Code isSql={false} text={logs.map(({ level, message }) => `${level}: ${message}`).join('\n')} />
      )}
    </details>
  );
}
