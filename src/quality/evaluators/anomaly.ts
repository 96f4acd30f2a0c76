import { required } from '../../errors.ts';
import type { AnomalyTest, Measure } from '../../model/anomaly.ts';
import { fragmentDigest } from '../../model/fingerprint.ts';
import { hashOf } from '../../model/hash.ts';
import { identifier, sql } from '../../sql/text.ts';
import { readMemos, saveMemo } from '../../state/memos.ts';
import { describeSpan } from '../../time/instant.ts';
import { advance, floor, UNIT_LENGTH } from '../../time/unit.ts';
import type { Transaction } from '../../warehouse/transaction.ts';
import { timelineOf, type Timeline } from '../anomalies/by-interval.ts';
import { judgeAll } from '../anomalies/judge.ts';
import type { Point, Profile } from '../anomalies/measures.ts';
import { measuresOf, readProfiles, statistics } from '../anomalies/profile.ts';
import { clockOf, seasonOf, windowOf } from '../anomalies/window.ts';
import type { CheckScope } from '../scope.ts';
import type { Evaluator, Measurement } from './evaluator.ts';

interface Inquiry {
  readonly tx: Transaction;
  readonly test: AnomalyTest;
  readonly measures: readonly Measure[];
  readonly scope: CheckScope;
}

const INTERVALS_AT_ONCE = 200;
const NO_ROWS: Profile = { rows: 0 };
const wholeOf = ({ table }: CheckScope) => ({ table, filter: sql`TRUE`, position: sql`1` });

export const anomaly: Evaluator<AnomalyTest> = {
  findings(test, scope) {
    const slice = timelineOf(test, scope)?.slices.at(-1);
    // Before there is a timeline, a plan must find that the named column is a time.
    const named = test.timeColumn && sql`${identifier(test.timeColumn)} + interval '0'`;
    const time = slice?.column ?? named;
    const first = time ? [sql`min(${time}) AS earliest`] : [];
    return sql`${statistics(test, test.measures ?? [], scope, slice ?? wholeOf(scope), first)} ORDER BY 1`;
  },
  probe: () => ({}),
  async measure(test, { tx }, scope) {
    const inquiry = { tx, test, scope, measures: await measuresOf(tx, test, scope) };
    const timeline = timelineOf(test, scope);
    return timeline ? byInterval(inquiry, timeline) : byRefresh(inquiry);
  },
};

async function byInterval({ tx, test, measures, scope }: Inquiry, timeline: Timeline): Promise<Measurement[]> {
  const { grid, targets, starts, slices } = timeline;
  const profiles = await readProfiles(tx, test, measures, scope, slices);
  const points = new Map<number, Point>(
    starts.map((start, i) => [
      start,
      { profile: profiles.get(i + 1) ?? NO_ROWS, season: seasonOf(start, grid), asOf: advance(start, grid, 1) },
    ]),
  );
  const pointAt = (start: number) => required(points.get(start), 'profile');
  const settings = { ...test, length: UNIT_LENGTH[grid.unit], isRefresh: false };
  const measurements: Measurement[] = [];
  for (const [i, { start, history }] of targets.entries()) {
    // A long backfill must starve neither the worker's heartbeat nor the transaction's idle timeout.
    if ((i + 1) % INTERVALS_AT_ONCE === 0) await tx.run(sql`SELECT`);
    const [now, past] = [pointAt(start), history.map(pointAt)];
    const span = { start, end: now.asOf };
    // What lies before the first rows was never filled.
    const since = past.slice(0, past.findLastIndex(({ profile }) => profile.rows > 0) + 1);
    for (const found of judgeAll(measures, now, since, settings))
      measurements.push({ ...found, span, outcome: `in ${describeSpan(span, grid.zone)}, ${found.outcome}` });
  }
  return measurements;
}

/** A refresh replaces the rows before it, so their profile is kept: the last of each interval. */
async function byRefresh({ tx, test, measures, scope }: Inquiry): Promise<Measurement[]> {
  const { model, isBatch } = scope.reader ?? scope;
  if (!model) return [];
  const grid = model.definition.schedule;
  const asOf = scope.bindings.times.execution;
  const at = floor(asOf, grid);
  const profile = (await readProfiles(tx, test, measures, scope, [wholeOf(scope)])).get(1) ?? NO_ROWS;
  const now: Point = { profile, season: seasonOf(at, grid), asOf };

  const subject = [scope.reader && scope.table, test.column && fragmentDigest(test.column), fragmentDigest(test.where)];
  const series = { model, key: hashOf(subject, measures, clockOf(at, grid)), length: windowOf(test, grid) };
  const history = await readMemos<Point>(tx, series, at);
  if (isBatch) await saveMemo(tx, series, at, now);
  const settings = { ...test, length: UNIT_LENGTH[grid.unit], isRefresh: true };
  const past = history.map(({ body }) => body);
  return judgeAll(measures, now, past, settings);
}
