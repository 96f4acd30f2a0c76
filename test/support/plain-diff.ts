import fc from 'fast-check';

/** Rows of (k1 int, k2 text, a int, b text), with few values, so that keys repeat and NULLs meet. */
const row = fc.tuple(
  fc.constantFrom(null, -1, 0, 1, 2, 3),
  fc.constantFrom(null, 'a', 'A', 'a '),
  fc.constantFrom(null, 1, -1),
  fc.constantFrom(null, '', 'null', 'é', 'e'),
);
const withUniqueKeys = fc.uniqueArray(
  row.filter(([k1, k2]) => k1 !== null && k2 !== null),
  { selector: ([k1, k2]) => `${k1}/${k2}`, maxLength: 10 },
);

/** The two tables, and how many of the columns make the grain. */
export const randomTables = fc.tuple(
  fc.oneof(
    fc.tuple(withUniqueKeys, withUniqueKeys),
    fc
      .tuple(fc.array(row), fc.array(row), fc.array(row))
      .map(([shared, source, target]) => [shared.concat(source), target.concat(shared)]),
  ),
  fc.integer({ min: 0, max: 2 }),
);

export function refill(table, rows) {
  const values = rows.map((values) => `(${values.map((value) => (value === null ? 'NULL' : `'${value}'`))})`);
  return `DELETE FROM ${table}${rows.length > 0 ? `; INSERT INTO ${table} VALUES ${values}` : ''}`;
}

/** The counts that table_diff must give, worked out the plain way. */
export function plainDiff(source, target, keyCount) {
  const keyOf = (values) => JSON.stringify(values.slice(0, keyCount || undefined));
  const counts = { matching: 0, different: 0, onlyInSource: 0, onlyInTarget: 0, duplicateKeys: 0 };
  for (const key of new Set([...source, ...target].map(keyOf))) {
    const [ours, theirs] = [source, target].map((rows) =>
      rows.filter((values) => keyOf(values) === key).map((values) => JSON.stringify(values)),
    );
    if (keyCount > 0 && (ours.length > 1 || theirs.length > 1)) counts.duplicateKeys++;
    const left = ours.filter((values) => !theirs.includes(values) || !theirs.splice(theirs.indexOf(values), 1));
    const paired = Math.min(left.length, theirs.length);
    counts.matching += ours.length - left.length;
    counts.different += paired;
    counts.onlyInSource += left.length - paired;
    counts.onlyInTarget += theirs.length - paired;
  }
  return { source: source.length, target: target.length, ...counts };
}
