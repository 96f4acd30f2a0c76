import { isScd, type ScdKind } from '../../model/kind.ts';
import { identifier, join, literal, sql, verbatim, type Sql } from '../../sql/text.ts';
import { toIso } from '../../time/instant.ts';
import { advance } from '../../time/unit.ts';
import { columnList } from '../relations.ts';
import { isSameKey, keyColumns, rendered, STAGE, withKeys, type Merge, type Merger } from './staged.ts';

/** PostgreSQL has no equality for these. */
const COMPARED_AS_TEXT = /^(json|xml|point|polygon)(\[\])?$/;

/** Closes the version of each key that has changed, and opens the next. */
export const keepVersions: Merger = {
  needsUniqueKeys: true,
  statements(merge) {
    const { kind } = merge.model.definition;
    if (!isScd(kind)) return [];
    const { table, columns } = merge;
    const [from, to] = [identifier(kind.validFrom), identifier(kind.validTo)];
    const now = sql`CAST(CAST(${literal(toIso(observedAt(merge, kind)))} AS timestamptz) AS ${verbatim(kind.timeType)})`;
    const tracked = trackedValues(merge, kind);
    const watched = tracked.map((value, i) => sql`${value} AS tidemark_tracked_${i}`);

    const batch = withKeys(STAGE, merge, sql`batch`, join([columnList(columns), ...watched]));
    const open = withKeys(
      sql`${table} WHERE ${to} IS NULL`,
      merge,
      sql`open`,
      join([sql`ctid AS tidemark_row`, from, ...watched]),
    );
    const keys = join(keyColumns(merge));
    // By the hash alone, which lets a small batch find its keys through the index.
    const closed = sql`(SELECT ${keys}, max(${to}) AS closed_at FROM ${withKeys(sql`${table} WHERE ${to} IS NOT NULL`, merge, sql`closed`, to)} WHERE tidemark_hash IN (SELECT tidemark_hash FROM ${batch}) GROUP BY ${keys}) AS closed`;
    const hasChanged =
      kind.name === 'SCD_TYPE_2_BY_TIME'
        ? sql`coalesce(batch.tidemark_tracked_0 > open.tidemark_tracked_0, batch.tidemark_tracked_0 IS NOT NULL)`
        : join(
            tracked.map((_, i) => sql`batch.tidemark_tracked_${i} IS DISTINCT FROM open.tidemark_tracked_${i}`),
            ' OR ',
          );

    const changes = sql`SELECT ${join(columns.map(({ name }) => sql`batch.${identifier(name)}`))}, open.tidemark_row, ${startOfVersion(kind, table, now)} AS tidemark_from FROM ${batch} LEFT JOIN ${open} ON ${isSameKey(merge, sql`open`, sql`batch`)} LEFT JOIN ${closed} ON ${isSameKey(merge, sql`closed`, sql`batch`)} WHERE open.tidemark_row IS NULL OR ${hasChanged}`;
    const isGone = sql`NOT EXISTS (SELECT FROM ${batch} WHERE ${isSameKey(merge, sql`open`, sql`batch`)})`;
    return [
      ...(kind.invalidatesHardDeletes
        ? [
            sql`UPDATE ${table} SET ${to} = greatest(${now}, ${from}) WHERE ctid IN (SELECT tidemark_row FROM ${open} WHERE ${isGone})`,
          ]
        : []),
      sql`WITH changes AS (${changes}), closing AS (UPDATE ${table} AS old SET ${to} = tidemark_from FROM changes WHERE old.ctid = tidemark_row) INSERT INTO ${table} (${columnList(columns)}, ${from}) SELECT ${columnList(columns)}, tidemark_from FROM changes`,
    ];
  },
};

/** The batches of a backfill share one execution time, at which all but their last versions would have no length. */
function observedAt({ model, span, bindings }: Merge, { batchSize }: ScdKind): number {
  const { execution } = bindings.times;
  const isEarlier = batchSize !== undefined && advance(span.end, model.definition.schedule, 1) <= execution;
  return isEarlier ? span.end : execution;
}

function trackedValues(merge: Merge, { name, updatedAt = '', tracked }: ScdKind): Sql[] {
  if (name === 'SCD_TYPE_2_BY_TIME') return [identifier(updatedAt)];
  const opaque = merge.columns.filter(({ type }) => COMPARED_AS_TEXT.test(type)).map((column) => column.name);
  if (!tracked)
    return merge.columns.map(
      (column) => sql`${identifier(column.name)}${opaque.includes(column.name) ? sql`::text` : sql``}`,
    );
  return rendered(tracked, merge).map((value, i) =>
    opaque.includes(tracked[i]?.text ?? '') ? sql`${value}::text` : value,
  );
}

/** No version begins before the one that it follows, and a key that returns leaves a gap. */
function startOfVersion(kind: ScdKind, table: Sql, now: Sql): Sql {
  const type = verbatim(kind.timeType);
  const dated =
    kind.updatedAt === undefined ? now : sql`coalesce(CAST(batch.${identifier(kind.updatedAt)} AS ${type}), ${now})`;
  const dawn = sql`CAST('1970-01-01 00:00:00+00' AS ${type})`;
  const isFirstLoad = kind.name === 'SCD_TYPE_2_BY_TIME' ? sql`TRUE` : sql`NOT EXISTS (SELECT FROM ${table})`;
  return verbatim(
    [
      sql`CASE WHEN open.tidemark_row IS NOT NULL THEN greatest(${dated}, open.${identifier(kind.validFrom)})`,
      sql`WHEN ${dated} > closed.closed_at THEN ${dated}`,
      sql`WHEN closed.closed_at IS NOT NULL THEN greatest(${now}, closed.closed_at)`,
      kind.datesFirstVersion ? sql`` : sql`WHEN ${isFirstLoad} THEN ${dawn}`,
      sql`ELSE ${dated} END`,
    ].join(' '),
  );
}
