import type { Cells } from './fixtures.ts';

/** One of the two is absent for a row that is missing or unexpected. */
export interface RowDifference {
  readonly expected?: Cells;
  readonly actual?: Cells;
  /** With both, the columns in which they differ. */
  readonly changed?: readonly string[];
}

/** A row as it is shown, and a key for each cell that is the same for equal values. */
export interface KeyedRow {
  readonly cells: Cells;
  readonly keys: Cells;
}

/** Looking for each row's nearest partner takes quadratic time. */
const MAX_PAIRINGS = 250_000;

/** The rows of `rows` that `others` lacks, counting repeats. */
function without(rows: readonly KeyedRow[], others: readonly KeyedRow[]): KeyedRow[] {
  const counts = new Map<string, number>();
  const add = ({ keys }: KeyedRow, step: number) => {
    const key = JSON.stringify(keys);
    const count = (counts.get(key) ?? 0) + step;
    counts.set(key, count);
    return count;
  };
  for (const row of others) add(row, 1);
  return rows.filter((row) => add(row, -1) < 0);
}

export function findDifferences(
  columns: readonly string[],
  expected: readonly KeyedRow[],
  actual: readonly KeyedRow[],
  isOrdered: boolean,
): { readonly rows: RowDifference[]; readonly isOnlyOrder: boolean } {
  const changed = (a: KeyedRow, b: KeyedRow) => columns.filter((_, i) => a.keys[i] !== b.keys[i]);
  const pair = (a: KeyedRow, b: KeyedRow) => ({ expected: a.cells, actual: b.cells, changed: changed(a, b) });
  const [missing, extra] = [without(expected, actual), new Set(without(actual, expected))];
  if (missing.length + extra.size === 0) {
    const pairs = isOrdered ? expected.map((row, i) => pair(row, actual[i] ?? row)) : [];
    const rows = pairs.filter((both) => both.changed.length > 0);
    return { rows, isOnlyOrder: rows.length > 0 };
  }

  const mayPair = missing.length * extra.size <= MAX_PAIRINGS;
  const rows = missing.map((row): RowDifference => {
    let [nearest, distance]: [KeyedRow | undefined, number] = [undefined, Math.floor(columns.length / 2) + 1];
    for (const other of mayPair ? extra : []) {
      const { length } = changed(row, other);
      if (length < distance) [nearest, distance] = [other, length];
    }
    if (!nearest) return { expected: row.cells };
    extra.delete(nearest);
    return pair(row, nearest);
  });
  return { rows: [...rows, ...Array.from(extra, ({ cells }) => ({ actual: cells }))], isOnlyOrder: false };
}
