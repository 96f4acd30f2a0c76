import { fail, required } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { isFault } from './faults.ts';
import { readKeys, type Keys } from './known-columns.ts';
import type { Mismatch } from './report.ts';
import type { Subject } from './subject.ts';
import type { TestCase } from './test-case.ts';
import { Trial, type Bench } from './trial.ts';
import { textOf } from './written.ts';

/** Runs one test in a transaction that is rolled back. */
export async function runTest(bench: Bench, test: TestCase, subject: Subject): Promise<Mismatch[]> {
  const declared = new Map<string, Column[]>();
  for (const name of subject.tables.keys()) {
    const columns: Column[] = [];
    for (const [column, { value }] of required(test.inputs.get(name), name).columns)
      columns.push({ name: column, type: await bench.types.spell({ ...value, text: textOf(value, 'a type') }) });
    declared.set(name, columns);
  }
  const run = (isCareful: boolean, keys?: Keys) =>
    bench.database.transaction((tx) => new Trial(bench, tx, test, isCareful).run(subject, declared, keys), {
      isTrial: true,
    });
  try {
    return await run(false);
  } catch (error) {
    if (!isFault(error)) throw error;
    if (error.code === '57014') fail(test, error.reported.message, 'A test may take a minute.');
    // GROUP BY may lean on a source's primary key. No other test needs to fill one in.
    const keys =
      error.code === '42803' ? await bench.database.read((tx) => readKeys(tx, [...declared.keys()])) : undefined;
    // Statements travel together, and the server does not always say which one failed.
    return run(true, keys);
  }
}
