import { fail } from '../errors.ts';
import type { Definition } from '../model/definition.ts';
import { parseStatement } from '../sql/parse.ts';
import { render, type Bindings, type Hole } from '../sql/template.ts';
import { literal, sql, type Sql } from '../sql/text.ts';
import { inclusiveEndDates } from '../sql/time-bounds.ts';
import { placeOfIndex } from '../sql/tokens.ts';
import { toIso } from '../time/instant.ts';
import { DAY } from '../time/unit.ts';
import type { Transaction } from './transaction.ts';

const markerDate = (position: number) => toIso(Date.UTC(1401, 0, 1) + position * DAY).slice(0, 10);

/**
 * `ts BETWEEN @start_ds AND @end_ds` drops all of the last day but midnight when `ts` is a timestamp. Only PostgreSQL
 * knows the type of `ts`, so each such bound becomes an untyped date, and the server says what it made of it.
 */
export async function refuseMidnightBounds(
  tx: Transaction,
  { query }: Definition,
  bindings: Bindings,
  freshName: () => Sql,
): Promise<void> {
  if (!query?.holes.some((hole) => hole.type === 'time' && /^end_(ds|date)$/.test(hole.macro))) return;
  const bounds = inclusiveEndDates(query, parseStatement(query));
  if (bounds.length === 0) return;

  let { text } = query;
  bounds.forEach(({ start, end }, position) => {
    const [before, after] = withoutCast(text.slice(0, start), text.slice(end));
    text = before + literal(markerDate(position)).padEnd(end - start) + after;
  });
  const marked = new Set<Hole>(bounds);
  const probe = render({ ...query, text, holes: query.holes.filter((hole) => !marked.has(hole)) }, bindings);
  const view = freshName();
  const results = await tx.run(
    { sql: sql`CREATE VIEW ${view} AS SELECT FROM (${probe}) AS probe`, origin: query },
    sql`SELECT pg_get_viewdef(${literal(view)}::regclass)`,
  );
  const compiled = results[1]?.rows[0]?.[0] ?? '';
  const faulty = bounds.find((_, position) => new RegExp(`'${markerDate(position)}[^']*'::timestamp`).test(compiled));
  if (faulty) {
    const message = `@${faulty.macro} is compared with a timestamp, which would drop all of the last day but midnight`;
    fail(placeOfIndex(query, faulty.start), message, 'Use BETWEEN @start_dt AND @end_dt.');
  }
}

/** Blanks out a cast around a bound, which would hide the type that it is compared with. Nothing else moves. */
function withoutCast(before: string, after: string): [string, string] {
  const blank = (cast: string) => cast.replace(/./g, ' ');
  const [opening, closing] = [/\bcast\s*\(\s*$/i, /^\s*as\s+(date|timestamp(tz)?)\s*\)/i];
  if (closing.test(after) && opening.test(before))
    return [before.replace(opening, blank), after.replace(closing, blank)];
  return [
    before.replace(/\bdate\s*$/i, blank),
    after.replace(/^\s*::\s*(date|timestamp(tz)?)\b(?!\s*(\(|with))/i, blank),
  ];
}
