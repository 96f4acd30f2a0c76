// Finds the keys behind a break. Buckets of keys are compared first, so that only those near a difference are read.
import { required } from '../errors.ts';
import type { Row } from '../foreign/dialect.ts';
import type { Template } from '../sql/template.ts';
import { join, sql, type Sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import { ifPossible } from './attempt.ts';
import { isNumeric, judge, textsOf } from './compare.ts';
import { both, type Pair } from './pair.ts';

export const KEY_FAULTS = ['missing', 'duplicated', 'changed', 'extra'] as const;
export type KeyFault = (typeof KEY_FAULTS)[number];

export interface KeyDifferences {
  readonly columns: readonly string[];
  /** How many keys have each fault. `missing` and `extra` are said of the model. */
  readonly counts: Readonly<Record<KeyFault, number>>;
  /** False if so many differ that only a part was looked at, and the counts are lower bounds. */
  readonly isComplete: boolean;
  /** A few of each fault. */
  readonly examples: readonly { readonly fault: KeyFault; readonly key: Row }[];
}

const EXAMPLES = 5;
const ROWS_PER_BUCKET = 16;
const MAX_BUCKETS = 65_521;
const MAX_ROWS_READ = 100_000;
const EXACT = { amount: '0', isPercent: false };

const nameOf = ({ text }: Template) => text.replace(/^\((.*)\)$/s, '$1').replace(/^"(\w+)"$/, '$1');

/** Without a key that both sides have, a row is told by the first column of its checksum. */
export async function findKeysIfPossible(pair: Pair, span: Span | undefined): Promise<KeyDifferences | undefined> {
  for (const key of [pair.test.key, pair.test.checksum.slice(0, 1)]) {
    const found = key.length > 0 && (await ifPossible(pair, () => findKeys(pair, span, key)));
    if (found) return found;
  }
  return undefined;
}

async function findKeys(pair: Pair, span: Span | undefined, key: readonly Template[]): Promise<KeyDifferences> {
  const { test } = pair;
  const [keys, values] = [await pair.values(key), await pair.values(test.checksum)];
  const [selections, measures] = [await pair.select(span && [span]), await pair.measures()];
  const hashes = both((which) => pair.hash(which, keys[which]));
  const read = (columns: (which: 0 | 1) => Sql[], rest: (which: 0 | 1) => Sql) =>
    pair.each(async (side, which) => {
      const checksum = test.isSummary ? sql`0` : sql`sum(${pair.hash(which, [...keys[which], ...values[which]])})`;
      const [group = sql`0`, ...others] = columns(which);
      const cells = [group, sql`count(*)`, checksum, ...textsOf(side, measures[which]), ...others];
      const rows = await side.reader.rows(
        sql`SELECT ${join(cells)} ${selections[which].rows}${rest(which)} GROUP BY 1`,
      );
      return new Map(rows.map((row) => [row[0] ?? '', row]));
    });

  const faultOf = (ours: Row | undefined, theirs: Row | undefined): KeyFault | undefined => {
    if (!ours || !theirs) return ours ? 'extra' : 'missing';
    const surplus = test.isSummary ? 0 : Number(ours[1]) - Number(theirs[1]);
    if (surplus !== 0) return surplus > 0 ? 'duplicated' : 'missing';
    const differs = test.measures.some((measure, i) => {
      const isNumber = isNumeric(required(measures[0][i], 'measure'));
      return judge({ ...measure, tolerance: EXACT }, isNumber, [ours[3 + i], theirs[3 + i]]).isBreach;
    });
    return differs || ours[2] !== theirs[2] ? 'changed' : undefined;
  };
  const differing = ([ours, theirs]: readonly [Map<string, Row>, Map<string, Row>]) =>
    [...new Set([...theirs.keys(), ...ours.keys()])].flatMap((id) => {
      const rows = [ours.get(id), theirs.get(id)] as const;
      const fault = faultOf(...rows);
      const size = Math.max(...rows.map((row) => Number(row?.[1] ?? 0)));
      return fault ? [{ id, fault, size, row: required(rows[0] ?? rows[1], 'row') }] : [];
    });

  const sizes = await pair.each((side, which) => side.reader.rows(sql`SELECT count(*) ${selections[which].rows}`));
  const size = Math.max(...sizes.map((rows) => Number(rows[0]?.[0])));
  const modulus = Math.min(MAX_BUCKETS, Math.ceil(size / ROWS_PER_BUCKET) + 1);
  const bucket = (which: 0 | 1) => sql`${hashes[which]} % ${modulus}`;
  const buckets = differing(
    await read(
      (which) => [bucket(which)],
      () => sql``,
    ),
  );
  let room = MAX_ROWS_READ;
  const opened = buckets.filter((found, i) => (room -= found.size) >= 0 || i === 0);

  const names = (which: 0 | 1) => textsOf(pair.sides[which], keys[which]).map((text) => sql`min(${text})`);
  const list = join(opened.map(({ id }) => sql`${Number(id)}`));
  const found =
    opened.length === 0
      ? []
      : differing(
          await read(
            (which) => [hashes[which], ...names(which)],
            (which) => sql` AND ${bucket(which)} IN (${list})`,
          ),
        );
  const order = new Intl.Collator('en', { numeric: true });
  const withFault = (wanted: KeyFault) => found.filter(({ fault }) => fault === wanted);
  return {
    columns: key.map(nameOf),
    counts: Object.fromEntries(KEY_FAULTS.map((fault) => [fault, withFault(fault).length])) as KeyDifferences['counts'],
    isComplete: opened.length === buckets.length,
    examples: KEY_FAULTS.flatMap((fault) =>
      withFault(fault)
        .map(({ row }) => ({ fault, key: row.slice(-key.length) }))
        .sort((a, b) => order.compare(a.key.join(), b.key.join()))
        .slice(0, EXAMPLES),
    ),
  };
}
