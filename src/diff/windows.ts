// A join of two large tables spills both to disk. Where they lie in the order of an integer key, each stretch of the
// source's pages has its partners in one stretch of the target's, and those two join in memory.
import type { Reader, Row } from '../foreign/dialect.ts';
import { join, literal, sql, type Sql } from '../sql/text.ts';
import { columnAt, countKeys, selectSide, type Comparison } from './pairing.ts';
import { awaitSides, bothSides, SIDES, type SideName, type Sides } from './result.ts';

interface Pages {
  readonly first: number;
  /** The one after the last. */
  readonly next: number;
}

interface Stretch extends Pages {
  readonly rows: number;
  readonly isUnique: boolean;
  readonly low: bigint;
  readonly high: bigint;
}

export interface Windows {
  /** Every row of the source is in one of them, with any partner that it has. */
  readonly parts: readonly Comparison[];
  /** Only if the stretches prove that no key repeats or is NULL. */
  readonly rows?: Sides<number>;
}

const LEAST_PAGES = 1000;
const PAGES_PER_STRETCH = 256;
const MOST_STRETCHES = 4000;
const STRETCHES_PER_WINDOW = 2;
/** Beyond this, the target is read too many times over. */
const MOST_OVERLAP = 3;
/** PostgreSQL shares a UNION ALL's branches between processes, and frees their memory only at its end. */
const BRANCHES = 24;

export async function readBranches(reader: Reader, queries: readonly Sql[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (let i = 0; i < queries.length; i += BRANCHES) {
    const branches = queries.slice(i, i + BRANCHES).map((query) => sql`(${query})`);
    rows.push(...(await reader.rows(join(branches, ' UNION ALL '))));
  }
  return rows;
}

/** Undefined where they would not pay. */
export async function findWindows(reader: Reader, comparison: Comparison): Promise<Windows | undefined> {
  const { tables, columns, keyCount } = comparison;
  if (!tables) return undefined;
  const layouts = await awaitSides((side) => readLayout(reader, tables[side], selectSide(comparison, side)));
  const key = columns
    .slice(0, keyCount)
    .findIndex(({ name }) => SIDES.every((side) => layouts[side].ordered.includes(name)));
  if (key < 0) return undefined;

  const stretches = await awaitSides((side) => readStretches(reader, comparison, side, key, layouts[side].pages));
  const windows: Sides<Pages>[] = [];
  for (let i = 0; i < stretches.source.length; i += STRETCHES_PER_WINDOW) {
    const own = stretches.source.slice(i, i + STRETCHES_PER_WINDOW);
    const partners = stretches.target.filter((other) => own.some((s) => s.low <= other.high && other.low <= s.high));
    windows.push({ source: spanning(own), target: spanning(partners) });
  }
  const read = windows.reduce((sum, { target }) => sum + target.next - target.first, 0);
  const areUnique = SIDES.every((side) => stretches[side].every(({ isUnique }) => isUnique));
  if (!areUnique || read > layouts.target.pages * MOST_OVERLAP) return undefined;
  const rows = bothSides((side) => stretches[side].reduce((sum, stretch) => sum + stretch.rows, 0));
  return {
    parts: windows.map((window) => within(comparison, window)),
    rows: SIDES.every((side) => areDisjoint(stretches[side])) ? rows : undefined,
  };
}

function spanning(stretches: readonly Pages[]): Pages {
  return { first: stretches[0]?.first ?? 0, next: stretches.at(-1)?.next ?? 0 };
}

function areDisjoint(stretches: readonly Stretch[]): boolean {
  const sorted = stretches.toSorted((a, b) => Number(a.low - b.low));
  return sorted.slice(1).every(({ low }, i) => (sorted[i]?.high ?? low) < low);
}

function within(comparison: Comparison, pages: Sides<Pages>): Comparison {
  const startOf = (page: number) => literal(`(${page},0)`);
  const from = bothSides((side) => {
    const { first, next } = pages[side];
    return sql`${comparison.from[side]} AND ctid >= ${startOf(first)} AND ctid < ${startOf(next)}`;
  });
  return { ...comparison, from };
}

/** In the order of their pages, leaving out those without rows. */
async function readStretches(reader: Reader, comparison: Comparison, side: SideName, key: number, pages: number) {
  const size = Math.max(PAGES_PER_STRETCH, Math.ceil(pages / MOST_STRETCHES));
  const queries = Array.from({ length: Math.ceil(pages / size) }, (_, i) => {
    const stretch = { first: i * size, next: (i + 1) * size };
    const part = within(comparison, { source: stretch, target: stretch });
    return countKeys(part, side, sql`${stretch.first}, min(${columnAt(key)}), max(${columnAt(key)})`);
  });
  return (await readBranches(reader, queries))
    .filter(([rows]) => rows !== '0')
    .map(([rows, keys, first, low, high]): Stretch => {
      const own = { first: Number(first), next: Number(first) + size };
      return { ...own, rows: Number(rows), isUnique: rows === keys, low: BigInt(low ?? 0), high: BigInt(high ?? 0) };
    })
    .sort((a, b) => a.first - b.first);
}

/** Names the integer columns that the rows follow, if this is a large, plain table and most of its rows take part. */
async function readLayout(reader: Reader, table: Sql, query: Sql): Promise<{ pages: number; ordered: unknown[] }> {
  const found = await reader.rows(sql`
    SELECT pages, reltuples, attname
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
    JOIN pg_stats AS s ON schemaname = nspname AND tablename = relname
    JOIN pg_attribute USING (attname), div(pg_relation_size(c.oid), current_setting('block_size')::int) AS pages
    WHERE c.oid = ${literal(table)}::regclass AND attrelid = c.oid AND relkind IN ('r', 'm') AND NOT relhassubclass
      AND has_table_privilege(c.oid, 'SELECT') AND pages >= ${LEAST_PAGES}
      AND atttypid IN ('int4'::regtype, 'int8'::regtype) AND abs(correlation) > 0.95`);
  const [pages, rows] = (found[0] ?? []).map(Number);
  if (pages === undefined || rows === undefined) return { pages: 0, ordered: [] };
  const [top] = await reader.rows(sql`EXPLAIN ${query}`);
  const isMost = Number(/ rows=(\d+)/.exec(top?.[0] ?? '')?.[1]) * 2 >= rows;
  return { pages, ordered: isMost ? found.map(([, , name]) => name) : [] };
}
