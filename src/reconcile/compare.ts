import { required } from '../errors.ts';
import type { Hashed } from '../foreign/checksum.ts';
import { isFloat, type Row } from '../foreign/dialect.ts';
import { SAMPLE_SCALE, type Measure, type Reconciliation } from '../model/reconciliation.ts';
import type { Measurement } from '../quality/evaluators/evaluator.ts';
import { join, sql, type Sql } from '../sql/text.ts';
import { describeSpan } from '../time/instant.ts';
import type { Span } from '../time/span.ts';
import { varianceOf } from './decimal.ts';
import { both, selectionOf, type Both, type Pair, type Selection } from './pair.ts';
import type { Side } from './side.ts';

/** A measure's name, without the share that it was taken of. */
export const unsampled = (measure: string) => measure.replace(/ of [\d.]+%$/, '');

type Cell = string | null | undefined;

/** By position. An interval without rows has no entry. Only these rows of totals leave the side's database. */
async function readTotals(side: Side, { rows, position }: Selection, totals: readonly Sql[]) {
  const found = await side.reader.rows(
    sql`SELECT ${position ?? 1}, count(*), ${join(totals)} ${rows}${position ? sql` GROUP BY 1` : sql``}`,
  );
  return new Map<number, Row>(found.flatMap(([at, count, ...cells]) => (count === '0' ? [] : [[Number(at), cells]])));
}

export const textsOf = ({ reader }: Side, values: readonly Hashed[]) =>
  values.map(({ as, ...value }) => reader.dialect.canonical(value, as));

export const isNumeric = ({ family, as = family }: Hashed) => as === 'number' || isFloat(as);

/** The total of no numbers is 0. Other values stay out of the outcome, since a `max` is some row's data. */
export function judge(
  { label: measure, tolerance }: Measure,
  isNumber: boolean,
  [actual = null, expected = null]: readonly Cell[],
  other = 'the source has',
): Measurement {
  if (!isNumber) {
    const isBreach = actual !== expected;
    return { measure, expected, actual, variance: null, isBreach, outcome: `${measure} ${verdictOn(isBreach)}` };
  }
  const totals = { expected: expected ?? '0', actual: actual ?? '0' };
  const found = varianceOf(totals.expected, totals.actual, tolerance);
  return { measure, ...totals, ...found, outcome: `${measure} is ${totals.actual}, and ${other} ${totals.expected}` };
}

const verdictOn = (isBreach: boolean) => `${isBreach ? 'differs from' : 'agrees with'} the source's`;

function placed(measurements: readonly Measurement[], span: Span | undefined, { clock }: Side): Measurement[] {
  const where = span ? `in ${describeSpan(span, clock.zone)}, ` : '';
  return measurements.map((found) => ({ ...found, span, outcome: where + found.outcome }));
}

async function checksumsOf(pair: Pair) {
  const { checksum, key, sample } = pair.test;
  if (checksum.length === 0) return undefined;
  const values = await pair.values(checksum);
  const keys = sample && key.length > 0 ? await pair.values(key) : values;
  return (which: 0 | 1) => {
    const hash = pair.hash(which, values[which]);
    const taken = sample ? sql`CASE WHEN ${pair.isSampled(which, keys, sample)} THEN ${hash} END` : hash;
    // A sum, since under XOR a doubled row would vanish.
    return sql`coalesce(sum(${taken}), 0)`;
  };
}

/** Beside a checksum, measures in full cost no other scan. So a sample thins them only where there is none. */
async function measuredRows(pair: Pair, intervals: readonly Span[] | undefined): Promise<Both<Selection>> {
  const { checksum, key, sample } = pair.test;
  const selections = await pair.select(intervals);
  if (!sample || checksum.length > 0) return selections;
  const keys = await pair.values(key);
  return both((which) => {
    const { rows, position } = selections[which];
    return { rows: sql`${rows} AND ${pair.isSampled(which, keys, sample)}`, position };
  });
}

/** Holds each measure against the source's, in one scan of each side. Without intervals, of the whole. */
export async function compareWithSource(pair: Pair, intervals: readonly Span[] | undefined): Promise<Measurement[]> {
  const { test, sides } = pair;
  const [selections, measures, checksum] = [
    await measuredRows(pair, intervals),
    await pair.measures(),
    await checksumsOf(pair),
  ];
  const totals = await pair.each((side, which) =>
    readTotals(side, selections[which], [...textsOf(side, measures[which]), ...(checksum ? [checksum(which)] : [])]),
  );
  const share = test.sample ? ` of ${(test.sample * 100) / SAMPLE_SCALE}%` : '';
  const checksumName = `checksum${share}`;
  const named = test.measures.map((measure) => (checksum ? measure : { ...measure, label: measure.label + share }));

  return (intervals ?? [undefined]).flatMap((span, i) => {
    const [ours, theirs] = totals.map((side) => side.get(i + 1));
    const found = named.map((measure, cell) =>
      judge(measure, isNumeric(required(measures[0][cell], 'measure')), [ours?.[cell], theirs?.[cell]]),
    );
    // As in a ledger that sums to 0, the totals may not show that every row is gone.
    if (!test.isSummary && !ours !== !theirs && found.every(({ variance }) => variance === '0')) {
      const outcome = ours ? 'there are rows, and the source has none' : 'there are no rows, and the source has some';
      const [actual, expected] = [ours ? '1' : '0', theirs ? '1' : '0'];
      found.push({ measure: 'has rows', expected, actual, variance: ours ? '1' : '-1', outcome, isBreach: true });
    }
    if (checksum) {
      const [actual, expected] = [ours?.at(-1) ?? '0', theirs?.at(-1) ?? '0'];
      const isBreach = actual !== expected;
      const outcome = `the ${checksumName} ${verdictOn(isBreach)}`;
      found.push({ measure: checksumName, expected, actual, variance: isBreach ? null : '0', outcome, isBreach });
    }
    return placed(found, span, sides[0]);
  });
}

export async function compareBalance(
  test: Reconciliation,
  side: Side,
  intervals: readonly Span[] | undefined,
): Promise<Measurement[]> {
  const { balance } = test;
  if (!balance) return [];
  const sums = textsOf(side, await side.totals([balance.actual, balance.expected]));
  const totals = await readTotals(side, await selectionOf(side, test, 0, intervals), sums);
  return (intervals ?? [undefined]).flatMap((span, i) =>
    placed([judge(balance, true, totals.get(i + 1) ?? [], 'its other side is')], span, side),
  );
}
