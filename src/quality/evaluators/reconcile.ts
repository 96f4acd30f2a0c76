import { required } from '../../errors.ts';
import type { Reconciliation } from '../../model/reconciliation.ts';
import { findKeysIfPossible } from '../../reconcile/keys.ts';
import { measureSubject, subjectOf, withPair, type Subject } from '../../reconcile/subject.ts';
import type { Template } from '../../sql/template.ts';
import { identifier, join, literal, sql, type Sql } from '../../sql/text.ts';
import { toIso } from '../../time/instant.ts';
import type { Span } from '../../time/span.ts';
import { boundaryWall } from '../../time/zone.ts';
import { NotYet } from '../../warehouse/errors.ts';
import { REWRITTEN_SINCE_SNAPSHOT } from '../../warehouse/snapshots.ts';
import { timeColumnOf } from '../../warehouse/time-column.ts';
import type { Transaction } from '../../warehouse/transaction.ts';
import type { Sample } from '../result.ts';
import { fromTable, renderIn, type CheckScope } from '../scope.ts';
import type { Evaluator, Measurement } from './evaluator.ts';

/** The totals of each side that is in the warehouse. Compiling it finds what either lacks. */
function findings(test: Reconciliation, scope: CheckScope): Sql {
  const { source, measures, balance, checksum, sample, key } = test;
  const [span] = scope.spans ?? [];
  const own = scope.model && timeColumnOf(scope.model);
  const wall = (at: number) => literal(toIso(boundaryWall(at, scope.bindings.times.zone)).slice(0, 19));
  const totals = (side: string, from: Sql, values: readonly Template[], time: Template | undefined) => {
    const cells = values.map((value) => renderIn(value, scope));
    const counted = scope.model ? [] : [...checksum, ...(sample ? key : []), ...(time ? [time] : [])];
    const named = counted.map((value) => sql`count(${renderIn(value, scope)})`);
    const [column, bound] = [time && renderIn(time, scope), own && !/^(date|time)/.test(own.type) ? own.bound : wall];
    const within = column && span && sql` AND ${column} >= ${bound(span.start)} AND ${column} < ${bound(span.end)}`;
    const all = join([sql`count(*)`, ...cells, ...named]);
    return sql`SELECT ${literal(side)} AS side, CAST(ROW(${all}) AS text) AS rows_and_totals ${from} WHERE ${renderIn(test.where, scope)}${within ?? sql``}`;
  };
  const actual = [...measures.map((measure) => measure.actual), ...(balance ? [balance.actual, balance.expected] : [])];
  const ours = totals(
    'model',
    fromTable(scope),
    actual.map(({ value }) => value),
    test.time,
  );
  if (!source || source.connection !== undefined) return ours;
  const from = sql`FROM (${renderIn(source.rows, scope)}\n) AS ${identifier(scope.alias)}`;
  return sql`${ours} UNION ALL ${totals(
    'source',
    from,
    measures.map(({ expected }) => expected.value),
    test.sourceTime,
  )}`;
}

/** Now or never, since the batch's rows may be about to be rolled back. */
async function sampleKeys(tx: Transaction, subject: Subject, span: Span | undefined): Promise<Sample | undefined> {
  const keys = await withPair(tx, subject, (pair) => findKeysIfPossible(pair, span));
  if (!keys?.examples.length) return undefined;
  return { columns: [...keys.columns, 'fault'], rows: keys.examples.map(({ key: cells, fault }) => [...cells, fault]) };
}

export const reconcile: Evaluator<Reconciliation> = {
  findings,
  probe: () => ({}),
  async measure(test, { tx }, scope): Promise<Measurement[]> {
    const { bindings, connections } = scope;
    const subject = subjectOf({ test, model: required(scope.model, 'model'), bindings, connections }, scope.spans);
    if (!subject) return [];
    const measurements = await measureSubject(tx, subject);
    if (!test.source || test.source.connection !== undefined) return measurements;
    if ((await tx.rows(REWRITTEN_SINCE_SNAPSHOT)).length > 0)
      throw new NotYet('A source was reloaded while it was reconciled, so that starts again.');
    const first = measurements.find(({ isBreach }) => isBreach);
    const sample = first && (await sampleKeys(tx, subject, first.span));
    return measurements.map((found) => (found === first ? { ...found, sample } : found));
  },
};
