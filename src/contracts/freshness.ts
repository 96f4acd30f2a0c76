import type { Sla } from '../model/contract.ts';
import type { Graph } from '../model/graph.ts';
import { isPartitioned, isRouter, isView, nodeId, type Model } from '../model/model.ts';
import { identifier, literal, sql, type Sql } from '../sql/text.ts';
import { readRefreshTime } from '../state/sla.ts';
import { toIso } from '../time/instant.ts';
import { DAWN } from '../time/span.ts';
import { advance, DAY, HOUR, MINUTE } from '../time/unit.ts';
import { physical, setZone } from '../warehouse/relations.ts';
import { timeColumnOf } from '../warehouse/time-column.ts';
import { plural } from '../words.ts';
import { computed, type Finding, type Look } from './look.ts';

const instant = (time: number) => sql`CAST(${literal(toIso(time))} AS timestamptz)`;

async function readTime({ tx }: Look, zone: string, value: Sql, from: Sql): Promise<number | undefined> {
  const millis = sql`floor(extract(epoch FROM CAST(${value} AS timestamptz)) * 1000)`;
  const [, found] = await tx.run(setZone(zone), sql`SELECT ${millis} ${from}`);
  const time = Number(found?.rows[0]?.[0] ?? NaN);
  return Number.isFinite(time) ? time : undefined;
}

/** A value in the future is passed over, or one bad row would hide every outage until then. */
export function newestValue(look: Look, table: Sql, column: string, zone: string): Promise<number | undefined> {
  const value = identifier(column);
  return readTime(look, zone, sql`max(${value})`, sql`FROM ${table} WHERE ${value} <= ${instant(look.now)}`);
}

/** The time up to which a model has rows. A run that wrote none does not move it. */
export async function filledUntil(look: Look, model: Model): Promise<number | undefined> {
  const { graph, now, tx } = look;
  if (isView(model) && !isRouter(model)) {
    let oldest: number | undefined;
    for (const parent of tablesBehind(graph, model)) {
      const time = await filledUntil(look, parent);
      if (time === undefined) return undefined;
      oldest = Math.min(oldest ?? time, time);
    }
    return oldest;
  }
  for (const { table, ...era } of graph.eras(model).toReversed()) {
    const end = Math.min(computed(look, table).at(-1)?.end ?? DAWN, era.end, now);
    if (end === DAWN) continue;
    const { relation } = table.version;
    if (!isPartitioned(table)) return Math.min(now, Math.max(end, await readRefreshTime(tx, nodeId(table), relation)));
    const time = timeColumnOf(table);
    if (!time) return end;
    const { schedule } = table.definition;
    // Text and integers have their fields in this order.
    const newest = /^(date|time)/.test(time.type)
      ? sql`max(${time.column})`
      : sql`to_timestamp(regexp_replace(CAST(max(${time.column}) AS text), '\\D', '', 'g'), 'YYYYMMDDHH24MISS')`;
    const within = sql`${time.column} >= ${time.bound(era.start)} AND ${time.column} < ${time.bound(advance(end - 1, schedule, 1))}`;
    const last = await readTime(look, schedule.zone, newest, sql`FROM ${physical(relation)} WHERE ${within}`);
    if (last !== undefined) return Math.min(end, advance(last, schedule, 1));
  }
  return undefined;
}

/** Without seeds, which never age. */
function tablesBehind(graph: Graph, view: Model): Model[] {
  const isPlainView = (model: Model) => isView(model) && !isRouter(model);
  const reached = new Set([view]);
  for (const model of reached) if (isPlainView(model)) for (const parent of graph.parents(model)) reached.add(parent);
  return [...reached].filter((model) => !isPlainView(model) && model.definition.kind.name !== 'SEED');
}

function describeAge(millis: number): string {
  if (millis < 2 * HOUR) return plural(Math.ceil(millis / MINUTE), 'minute');
  return millis < 4 * DAY
    ? plural(Math.ceil((millis / HOUR) * 10) / 10, 'hour')
    : plural(Math.floor(millis / DAY), 'day');
}

export function judgeFreshness({ maxAge }: NonNullable<Sla['freshness']>, age: number | undefined): Finding {
  const seconds = (millis: number) => String(Math.ceil(millis / 1000));
  const found = age === undefined ? 'no row has a time' : `the data is ${describeAge(age)} old`;
  return {
    measure: 'age in seconds',
    expected: seconds(maxAge.millis),
    actual: age === undefined ? null : seconds(age),
    variance: age === undefined ? null : seconds(age - maxAge.millis),
    outcome: `${found}, and the limit is ${maxAge.text}`,
    isBreach: (age ?? Infinity) > maxAge.millis,
  };
}
