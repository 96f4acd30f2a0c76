// What the models must hold, worked out without tidemark.
import { CUSTOMERS, dayIn } from './project.mjs';

const DAY = `${dayIn('day')} AS day`;
const SCD = `id, customer, logic, ${dayIn('updated_at')} AS day, greatest(0, ${dayIn('valid_from')}) AS since, ${dayIn('valid_to')} AS until`;

const range = (length) => Array.from({ length }, (_, index) => index);
const sum = (rows) => rows.reduce((total, { amount }) => total + amount, 0);

/** The source's rows of the first days. Without `fixes`, amounts are NaN, which matches any. */
const eventsOf = (days, fixes) =>
  range(days * CUSTOMERS).map((id) => {
    const day = Math.floor(id / CUSTOMERS);
    return { id, day, customer: id % CUSTOMERS, amount: id * 1000 + (fixes?.[day] ?? NaN) };
  });

const asTheyAre = (events) => events;
const asVersions = (events, days) =>
  events.map((event) => ({ ...event, since: event.day, until: event.day + 1 < days ? event.day + 1 : null }));

/** For each model: what a reader selects, the first column being its key, and the rows that it must get. */
const MODELS = {
  orders: [`id, ${DAY}, customer, amount, version, audited`, asTheyAre],
  listing: [`id, ${DAY}, version, audited`, asTheyAre],
  copies: [`id, ${DAY}, amount, version`, asTheyAre],
  prices: [`id, ${DAY}, amount, logic`, asTheyAre],
  parts: [`id, ${DAY}, logic`, asTheyAre],
  log: [`id, ${DAY}, logic`, asTheyAre],
  by_time: [SCD, asVersions],
  by_column: [SCD, asVersions],
  daily: [
    `${DAY}, orders, amount, version`,
    (events, days) =>
      range(days).map((day) => ({
        day,
        orders: CUSTOMERS,
        amount: sum(events.slice(day * CUSTOMERS, (day + 1) * CUSTOMERS)),
      })),
  ],
  running: [`${DAY}, orders`, (_, days) => range(days).map((day) => ({ day, orders: (day + 1) * CUSTOMERS }))],
  totals: [
    `version, ${DAY}, orders, amount`,
    (events, days) => [{ day: days - 1, orders: events.length, amount: sum(events) }],
  ],
  customers: [
    `customer, ${DAY}, orders, amount`,
    (events, days) =>
      range(CUSTOMERS).map((customer) => ({
        customer,
        day: days - 1,
        orders: days,
        amount: sum(events.filter((event) => event.customer === customer)),
      })),
  ],
  release: ['version', () => [{}]],
};

/** By model, an expression that gives all of its rows. */
export const READS = Object.entries(MODELS).map(
  ([model, [columns]]) =>
    `(SELECT coalesce(json_agg(r), '[]') FROM (SELECT ${columns} FROM shop.${model} ORDER BY 1) AS r) AS ${model}`,
);

export const daysIn = (rows) => rows.reduce((days, { day = 0 }) => Math.max(days, day + 1), 0);

/**
 * What is wrong with one view of all the models. Each may have got to a day of its own, unless `end` says where all
 * must be, with which corrections, version and logic.
 */
export function* faultsIn(seen, end) {
  const versions = new Set(Object.values(seen).flatMap((rows) => rows.flatMap(({ version }) => version ?? [])));
  if (end) versions.add(end.version);
  if (versions.size > 1) yield `a mix of versions: ${[...versions].join(', ')}`;
  for (const [model, rows] of Object.entries(seen)) {
    const days = end?.days ?? daysIn(rows);
    const expected = MODELS[model][1](eventsOf(days, end?.fixes), days);
    const differs = (row, index) =>
      Object.entries(expected[index]).some(
        ([column, value]) => column in row && !Number.isNaN(value) && row[column] !== value,
      );
    const logic = rows.at(-1)?.logic;
    if (rows.some(({ audited }) => audited === null)) yield `an unaudited row in ${model}`;
    else if (rows.length > expected.length) yield `a duplicate in ${model}: ${rows.length} rows for ${days} days`;
    else if (rows.length < expected.length || days === 0)
      yield `a hole in ${model}: ${rows.length} rows for ${days} days`;
    else if (rows.some(differs)) {
      const index = rows.findIndex(differs);
      yield `a wrong row in ${model}: ${JSON.stringify(rows[index])}, not ${JSON.stringify(expected[index])}`;
    } else if (end && logic !== undefined && logic !== end.logic)
      yield `a mix of versions: the last day of ${model} has logic ${logic}, not ${end.logic}`;
  }
}

const logicsOf = (rows) => rows.map(({ logic }) => logic).join();

/** What a reader had seen, and has lost. Only a revert may give the days of an era another logic. */
export function* lossesBetween(before, after, mayHaveReverted) {
  for (const [model, rows] of Object.entries(before)) {
    const [had, has] = [daysIn(rows), daysIn(after[model])];
    if (has < had) yield `a hole in ${model}: it had ${had} days, and has ${has}`;
    else if (model === 'prices' && mayHaveReverted) continue;
    else if (rows.some(({ logic }, index) => logic !== after[model][index]?.logic))
      yield `rewritten history in ${model}: the logic of its rows was ${logicsOf(rows)}, and is ${logicsOf(after[model])}`;
  }
}
