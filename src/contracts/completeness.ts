import type { Sla } from '../model/contract.ts';
import type { Model } from '../model/model.ts';
import { join, sql, verbatim } from '../sql/text.ts';
import { lastTick } from '../time/cron.ts';
import { describeSpan } from '../time/instant.ts';
import { dueEnd } from '../time/schedule.ts';
import { DAWN, intersect, merge, subtract, type Span } from '../time/span.ts';
import { advance, countIntervals, eachInterval, wholeIntervals } from '../time/unit.ts';
import { physical } from '../warehouse/relations.ts';
import { timeColumnOf } from '../warehouse/time-column.ts';
import { listSome, plural } from '../words.ts';
import { computed, type Finding, type Look } from './look.ts';

/** One index lookup for each interval. */
async function emptyIntervals({ tx }: Look, table: Model, spans: readonly Span[]): Promise<Span[]> {
  const time = timeColumnOf(table);
  const each = eachInterval(spans, table.definition.schedule);
  if (!time || each.length === 0) return [];
  const bounds = (side: keyof Span) =>
    sql`CAST(ARRAY[${join(each.map((span) => time.bound(span[side])))}] AS ${verbatim(time.type)}[])`;
  const [found] = await tx.run(
    sql`SELECT nth FROM unnest(${bounds('start')}, ${bounds('end')}) WITH ORDINALITY AS wanted (low, high, nth)
        WHERE (SELECT min(served.${time.column}) FROM ${physical(table.version.relation)} AS served
               WHERE served.${time.column} >= wanted.low AND served.${time.column} < wanted.high) IS NULL`,
  );
  return (found?.rows ?? []).flatMap(([nth]) => each[Number(nth) - 1] ?? []);
}

export async function judgeCompleteness(
  look: Look,
  model: Model,
  { percent, window }: NonNullable<Sla['completeness']>,
): Promise<Finding> {
  const { graph, now } = look;
  const { schedule } = model.definition;
  const eras = graph.eras(model).map(({ table, ...era }) => {
    const done = merge(computed(look, table).filter(({ isPartial }) => !isPartial));
    return { table, done: intersect(done, [era]) };
  });
  // The run of the latest tick may still be at work. Lateness is for freshness to judge.
  const overdue = dueEnd(schedule, lastTick(schedule, now) - 1);
  const end = Math.min(
    dueEnd(schedule, now, true),
    Math.max(overdue, ...eras.map(({ done }) => done.at(-1)?.end ?? DAWN)),
  );
  const start = Math.max(model.version.start, Math.min(end - window.millis, advance(end, schedule, -1)));
  const wanted = wholeIntervals([{ start, end }], schedule);

  let lacking = wanted;
  for (const { table, done } of eras) {
    const spans = intersect(done, wanted);
    lacking = subtract(lacking, subtract(spans, merge(await emptyIntervals(look, table, spans))));
  }
  const total = countIntervals(wanted, schedule);
  const filled = total - countIntervals(lacking, schedule);
  const actual = total === 0 ? 100 : (100 * filled) / total;
  // Rounded down, so that nothing less shows as 100.
  const shown = Math.floor(actual * 1000) / 1000;
  const gaps = listSome(lacking.map((span) => describeSpan(span, schedule.zone)));
  return {
    measure: 'percent of intervals filled',
    span: wanted[0],
    expected: String(percent),
    actual: String(shown),
    variance: String(Number((shown - percent).toFixed(6))),
    outcome: `${filled} of ${plural(total, 'interval')} are filled, and the minimum is ${percent}%${gaps && `; lacking ${gaps}`}`,
    isBreach: actual < percent,
  };
}
