import type { CheckResult, ModelProgress } from '../../../index.ts';
import { Code } from '../parts/code.tsx';
import { Badge } from '../parts/marks.tsx';
import { Fault } from '../parts/states.tsx';
import { Rows } from '../parts/table.tsx';

/** A check that did not pass, with some of the rows that it found. */
export function Finding({ result: { model, source, audit, status, outcome, sample, query } }: { result: CheckResult }) {
  return (
    <div class="finding">
      <div class="row">
        <Badge state={status} />
        <code>{audit}</code>
        <span>
          on {source ?? model}: {outcome}
        </span>
      </div>
      {sample && <Rows {...sample} />}
      {query && (
        <details>
          <summary>The query that finds them</summary>
          <Code text={query} />
        </details>
      )}
    </div>
  );
}

export function Failure({ failure: { message, checks = [] } }: { failure: NonNullable<ModelProgress['failure']> }) {
  return checks.length > 0 ? (
    <>
      {checks.map((result, i) => (
        <Finding key={i} result={result} />
      ))}
    </>
  ) : (
    <Fault error={message} />
  );
}
