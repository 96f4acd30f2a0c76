import type { Column } from '../model/definition.ts';
import { keysOf } from '../model/kind.ts';
import type { Model } from '../model/model.ts';
import type { Comparison } from '../plan/reuse.ts';
import { identifier, join, sql, verbatim, type Sql } from '../sql/text.ts';
import { SAMPLE_TIMES } from '../sql/time-macros.ts';
import { merge, type Span } from '../time/span.ts';
import { advance, countIntervals } from '../time/unit.ts';
import { physical } from './relations.ts';
import { timeColumnOf, timeFilter } from './time-column.ts';
import type { Transaction } from './transaction.ts';
import { rendered } from './writers/staged.ts';

/** Past this many intervals, neighbours share a checksum. */
const MAX_BUCKETS = 10_000;

/** Types that hash quickly as they are. The rest go by their text, which every type has. */
const HASHED_DIRECTLY = /^(smallint|integer|boolean|date|uuid|timestamp(\(\d\))? with(out)? time zone)$/;

function checksumOf(columns: readonly Column[]): Sql {
  const values = columns.flatMap(({ name, type }) => {
    const column = identifier(name);
    // PostgreSQL's hash of a numeric leaves out the sign, and that of a bigint folds its halves together.
    if (/^numeric\(\d+,\d+\)$/.test(type)) return [column, sql`${column} < 0`];
    if (type === 'bigint') return [column, sql`${column} >> 32`];
    return HASHED_DIRECTLY.test(type) ? column : sql`${column}::text COLLATE "C"`;
  });
  // A record's hash is linear in its fields, so without the outer hash two rows could swap a value unseen.
  return values.length === 0 ? sql`0` : sql`sum(hashint8extended(hash_record_extended(ROW(${join(values)}), 0), 0))`;
}

function bucketsOf(model: Model, span: Span): Span[] {
  if (!timeColumnOf(model)) return [span];
  const { schedule } = model.definition;
  const intervals = countIntervals([span], schedule);
  const size = Math.ceil(intervals / MAX_BUCKETS);
  return Array.from({ length: Math.ceil(intervals / size) }, (_, i) => ({
    start: advance(span.start, schedule, i * size),
    end: Math.min(span.end, advance(span.start, schedule, (i + 1) * size)),
  }));
}

/**
 * Compares a model's table with an earlier one, by interval: a count, and a checksum for each set of columns. Each
 * table is scanned once, and gives one result for each set.
 */
export async function compareTables(
  tx: Transaction,
  model: Model,
  oldRelation: string,
  span: Span,
  columnSets: readonly (readonly string[])[],
): Promise<Comparison[]> {
  const buckets = bucketsOf(model, span);
  const time = timeColumnOf(model);
  const sums = columnSets.map(
    (names, i) => sql`${checksumOf(model.version.columns.filter(({ name }) => names.includes(name)))} AS sum${i}`,
  );
  const moment = time?.type.startsWith('timestamp')
    ? sql`date_bin('5 minutes', ${time.column}, '2000-01-01')`
    : (time?.column ?? sql`0 + 0`);
  const bucket = time
    ? sql`width_bucket(moment, ARRAY[${join(buckets.map(({ start }) => time.bound(start)))}]::${verbatim(time.type)}[])`
    : sql`1 + 0`;
  const summary = (relation: string) =>
    sql`SELECT ${bucket}, sum(n), ${join(columnSets.map((_, i) => sql`sum(sum${i})`))}
        FROM (SELECT ${moment} AS moment, count(*) AS n, ${join(sums)} FROM ${physical(relation)} WHERE ${timeFilter(model, span) ?? sql`TRUE`} GROUP BY 1) AS moments
        GROUP BY 1`;

  const results = await tx.run(summary(oldRelation), summary(model.version.relation));
  const [before, after] = results.map(
    ({ rows }) => new Map(rows.map(([position, ...totals]) => [Number(position) - 1, totals])),
  );
  const where = (holds: (old: unknown[] | undefined, next: unknown[] | undefined) => boolean) =>
    merge(buckets.filter((_, i) => holds(before?.get(i), after?.get(i))));
  const lostKeys = columnSets.some((set) => set.length === 0) && (await lacksKeys(tx, model, oldRelation));
  return columnSets.map((_, set) => ({
    compared: [span],
    differing: where((old, next) => old?.[0] !== next?.[0] || old?.[set + 1] !== next?.[set + 1]),
    emptied: where((old, next) => lostKeys || (old !== undefined && next === undefined)),
  }));
}

/** A table that is merged by key has no intervals to come out empty, but may have kept keys that its source has lost. */
async function lacksKeys(tx: Transaction, model: Model, oldRelation: string): Promise<boolean> {
  const keys = join(rendered(keysOf(model.definition.kind), { bindings: { times: SAMPLE_TIMES } }));
  if (keys === '') return false;
  const [lost] = await tx.run(
    sql`SELECT ${keys} FROM ${physical(oldRelation)} EXCEPT SELECT ${keys} FROM ${physical(model.version.relation)} LIMIT 1`,
  );
  return lost?.rowCount === 1;
}
