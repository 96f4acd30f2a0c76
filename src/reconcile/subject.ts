import { DataError, required } from '../errors.ts';
import type { OpenConnection } from '../foreign/connect.ts';
import type { Reader } from '../foreign/dialect.ts';
import { postgresReader } from '../foreign/postgres.ts';
import { isPartitioned, type Model } from '../model/model.ts';
import type { Reconciliation } from '../model/reconciliation.ts';
import type { Measurement } from '../quality/evaluators/evaluator.ts';
import { render, type Bindings } from '../sql/template.ts';
import { sql, verbatim, type Sql } from '../sql/text.ts';
import { dueEnd } from '../time/schedule.ts';
import type { Span } from '../time/span.ts';
import { eachInterval, floor } from '../time/unit.ts';
import { setZone } from '../warehouse/relations.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { compareBalance, compareWithSource } from './compare.ts';
import { accountedRows } from './model-rows.ts';
import { Pair } from './pair.ts';
import { Side } from './side.ts';

export interface Subject {
  readonly model: Model;
  readonly test: Reconciliation;
  readonly bindings: Bindings;
  /** In order, and at least one. Without them, the tables are compared whole. */
  readonly intervals?: readonly Span[];
  /** Stands for the model's rows, where those were rolled back. */
  readonly rows?: Sql;
  readonly connections?: OpenConnection;
}

export function hullOf(intervals: readonly Span[] | undefined): Span | undefined {
  const [first, last] = [intervals?.[0], intervals?.at(-1)];
  return first && last && { start: first.start, end: last.end };
}

/** The same subject for fewer intervals. */
export function narrowed(subject: Subject, intervals: readonly Span[] | undefined): Subject {
  const { bindings } = subject;
  return { ...subject, intervals, bindings: { ...bindings, times: { ...bindings.times, ...hullOf(intervals) } } };
}

/** What of a model there is to compare, if anything. `spans` are those that it has, if it is filled by interval. */
export function subjectOf(whole: Omit<Subject, 'intervals'>, spans: readonly Span[] | undefined): Subject | undefined {
  const { model, test, bindings } = whole;
  const { schedule } = model.definition;
  const { start } = model.version;
  if (!test.time) return { ...whole, bindings: { ...bindings, times: { ...bindings.times, start } } };
  const due = isPartitioned(model) ? [] : [{ start, end: dueEnd(schedule, bindings.times.execution) }];
  // An interval that has not ended is left out, as its source is still moving.
  const ended = (spans ?? due).map((span) => ({ start: span.start, end: floor(span.end, schedule) }));
  const intervals = eachInterval(ended, schedule);
  return intervals.length > 0 ? narrowed(whole, intervals) : undefined;
}

export function clockOf({ definition: { kind, schedule } }: Model): Side['clock'] {
  return { zone: schedule.zone, format: 'timeFormat' in kind ? kind.timeFormat : '%Y-%m-%d' };
}

export function sideOf({ model, bindings }: Subject, reader: Reader, rows: Sql, clock = clockOf(model)): Side {
  return new Side(reader, rows, { alias: model.definition.table, bindings }, clock);
}

function modelSide(tx: Transaction, subject: Subject): Side {
  const { model, bindings, intervals, rows = accountedRows(model, bindings, hullOf(intervals)) } = subject;
  return sideOf(subject, postgresReader(tx), rows);
}

/** The transaction must be in the model's time zone. A source in the warehouse is read on its snapshot. */
export async function withPair<T>(tx: Transaction, subject: Subject, work: (pair: Pair) => Promise<T>): Promise<T> {
  const { test, bindings, connections } = subject;
  const source = required(test.source, 'source');
  const ours = modelSide(tx, subject);
  const clock = { ...ours.clock, zone: test.sourceZone ?? ours.clock.zone };
  const against = (reader: Reader, rows: Sql) => work(new Pair(test, [ours, sideOf(subject, reader, rows, clock)]));
  if (source.connection === undefined) return against(ours.reader, sql`(${render(source.rows, bindings)}\n)`);

  if (!connections) throw new DataError(`connection ${source.connection} cannot be opened here`, '');
  // The warehouse is idle for as long as the other database takes.
  const [limit] = await tx.run(
    sql`SHOW idle_in_transaction_session_timeout`,
    sql`SET LOCAL idle_in_transaction_session_timeout = 0`,
  );
  const result = await connections(source.connection, async (reader) => {
    if (reader.dialect.name === 'postgres') await reader.rows(setZone(ours.clock.zone));
    if ('table' in source) return against(reader, reader.dialect.identifier(...source.table));
    const query = verbatim(`${source.query}\n`);
    await reader.verify(query);
    return against(reader, sql`(${query})`);
  });
  await tx.rows(`SELECT set_config('idle_in_transaction_session_timeout', $1, true)`, [limit?.rows[0]?.[0]]);
  return result;
}

/** Every measure of every interval, the oldest interval first. */
export async function measureSubject(tx: Transaction, subject: Subject): Promise<Measurement[]> {
  const { test, intervals } = subject;
  const compared = test.source ? await withPair(tx, subject, (pair) => compareWithSource(pair, intervals)) : [];
  const balanced = await compareBalance(test, modelSide(tx, subject), intervals);
  return [...compared, ...balanced].sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0));
}
