import type { Check } from '../model/check.ts';
import type { Model } from '../model/model.ts';
import { ChecksFailed, runChecks, type CheckFailure } from '../quality/run-checks.ts';
import type { Span } from '../time/span.ts';
import { UTC } from '../time/zone.ts';
import { physical, setZone } from '../warehouse/relations.ts';
import { timeFilter } from '../warehouse/time-column.ts';
import { batchOf, type Bench } from './pieces.ts';

/** Throws if a blocking check fails, and gives the others that do. */
export async function checkSpan(
  { tx, job }: Bench,
  model: Model,
  checks: readonly Check[],
  span: Span,
  isSliver = false,
): Promise<CheckFailure[]> {
  const { definition, version } = model;
  const isZoned = definition.schedule.zone !== UTC && checks.length > 0;
  if (isZoned) await tx.run(setZone(definition.schedule.zone));
  const failures = await runChecks(tx, model.name, checks, {
    table: physical(version.relation),
    alias: definition.table,
    filter: timeFilter(model, span),
    bindings: batchOf(model, span, job).bindings,
    sliverOf: isSliver ? version.columns : undefined,
  });
  if (isZoned) await tx.run(setZone(UTC));
  if (failures.some(({ blocking }) => blocking)) throw new ChecksFailed(failures);
  return failures;
}

/** These views will show the new rows the moment they commit. */
export async function checkGates(bench: Bench, gates: readonly Model[], span: Span): Promise<void> {
  for (const view of gates)
    await checkSpan(
      bench,
      view,
      view.definition.checks.filter(({ blocking }) => blocking),
      span,
    );
}
