import { isScd, keysOf } from '../model/kind.ts';
import { isTimeRange, type Model } from '../model/model.ts';
import { render, type Bindings } from '../sql/template.ts';
import { identifier, join, literal, sql, type Sql } from '../sql/text.ts';
import { rangeOf } from '../state/dead-letters.ts';
import { toIso } from '../time/instant.ts';
import type { Span } from '../time/span.ts';
import { bindingsOf, physical } from '../warehouse/relations.ts';
import { batchQuery } from '../warehouse/writers/query.ts';

/** What the model's query gives for a span now. */
export function computedRows(model: Model, span: Span, execution: number): Sql {
  return sql`(${batchQuery({ model, span, bindings: bindingsOf(model, { ...span, execution }) })})`;
}

/** A model's published rows with those in quarantine, which are accounted for. Of a dimension, the current ones. */
export function accountedRows(model: Model, bindings: Bindings, span: Span | undefined): Sql {
  const { kind, checks } = model.definition;
  const table = physical(model.version.relation);
  const hasLetters = model.version.eras !== undefined || checks.some(({ sieve }) => sieve);
  const rows = !hasLetters
    ? table
    : keysOf(kind).length > 0
      ? withLatestLetters(model, bindings)
      : sql`(SELECT * FROM ${table} UNION ALL SELECT held.* FROM ${lettersOf(model, span)}, json_populate_record(CAST(NULL AS ${table}), tidemark_payload) AS held)`;
  return current(model, rows);
}

/** What the model passes on to its readers. */
export function publishedRows(model: Model): Sql {
  return current(model, physical(model.version.relation));
}

function current({ definition: { kind } }: Model, rows: Sql): Sql {
  return isScd(kind) ? sql`(SELECT * FROM ${rows} AS versions WHERE ${identifier(kind.validTo)} IS NULL)` : rows;
}

function lettersOf(model: Model, span?: Span): Sql {
  const { relation, eras = [{ relation, from: 0 }] } = model.version;
  // A closed era's table may hold more time than it serves.
  const served = eras.map((era, i) => {
    const [next, bound] = [eras[i + 1], (time: number) => literal(toIso(time))];
    const since = i > 0 ? [sql`lower(span) >= ${bound(era.from)}`] : [];
    const until = next ? [sql`lower(span) < ${bound(next.from)}`] : [];
    return join([sql`relation = ${literal(era.relation)}`, ...since, ...until], ' AND ');
  });
  return sql`(SELECT id AS tidemark_id, payload AS tidemark_payload, lower(span) AS tidemark_start, age(xmin) AS tidemark_age
    FROM tidemark.dead_letters
    WHERE resolved_at IS NULL AND span && ${rangeOf(isTimeRange(model) ? span : undefined)} AND (${join(served, ' OR ')})) AS letters`;
}

/**
 * In a table that merges, a held update stands for the row that it would have replaced, until a later good one
 * comes. Only the transactions that wrote the two tell which is later.
 */
function withLatestLetters(model: Model, bindings: Bindings): Sql {
  const { kind, table: name } = model.definition;
  const [table, alias] = [physical(model.version.relation), identifier(name)];
  const row = sql`ROW(${join(keysOf(kind).map((key) => render(key, bindings)))})`;
  const key = sql`CAST(${row} AS text)`;
  const isReplaced =
    kind.name === 'INCREMENTAL_BY_PARTITION'
      ? sql`FALSE`
      : sql`EXISTS (SELECT FROM held WHERE tidemark_key = ${key} AND tidemark_age <= age(${alias}.xmin))`;
  return sql`(WITH keyed AS (
      SELECT letters.*, CASE WHEN ${row} IS NOT NULL THEN ${key} ELSE CAST(tidemark_id AS text) END AS tidemark_key
      FROM ${lettersOf(model)}, json_populate_record(CAST(NULL AS ${table}), tidemark_payload) AS ${alias}
    ), held AS (
      SELECT * FROM (SELECT *, rank() OVER (PARTITION BY tidemark_key ORDER BY tidemark_start DESC) AS tidemark_rank FROM keyed) AS ranked
      WHERE tidemark_rank = 1
    )
    SELECT * FROM ${table} AS ${alias} WHERE NOT ${isReplaced}
    UNION ALL
    SELECT tidemark_row.* FROM (
      SELECT * FROM held WHERE NOT EXISTS (SELECT FROM ${table} AS ${alias} WHERE ${key} = tidemark_key AND age(${alias}.xmin) < tidemark_age)
    ) AS latest, json_populate_record(CAST(NULL AS ${table}), tidemark_payload) AS tidemark_row)`;
}
