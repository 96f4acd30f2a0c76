import { fail, required, type Place } from '../errors.ts';
import type { Column } from '../model/definition.ts';
import { sql, verbatim } from '../sql/text.ts';
import type { Database } from '../warehouse/database.ts';
import type { Statement, TextResult, Transaction } from '../warehouse/transaction.ts';
import { listSome, plural } from '../words.ts';
import { compareRows } from './compare.ts';
import { explainFault } from './faults.ts';
import { encodeRows, fixtureOf, nameRows, probesOf, rowsOfResult, type Fixture } from './fixtures.ts';
import type { Keys, KnownTable } from './known-columns.ts';
import type { Mismatch } from './report.ts';
import type { Subject } from './subject.ts';
import type { Dataset, TestCase } from './test-case.ts';
import type { Types } from './types.ts';

export interface Bench {
  readonly database: Database;
  readonly types: Types;
  readonly known: ReadonlyMap<string, KnownTable>;
  readonly maxDifferences: number;
}

const TIME_LIMIT = sql`SET LOCAL statement_timeout = '1min'`;
// A rollback would not undo nextval().
const READ_ONLY = sql`SET LOCAL transaction_read_only = on`;
// A function's body may name a table, and only the locks tell.
const REAL_TABLES_READ = sql`
  SELECT DISTINCT CAST(CAST(relation AS regclass) AS text) FROM pg_lock_status()
  WHERE pid = pg_backend_pid() AND relation >= 16384 AND mode = 'AccessShareLock'
    AND (SELECT relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'f') FROM pg_class WHERE oid = relation)`;

/** One attempt at a test. A careful one sends its statements singly, to tell which of them fails. */
export class Trial {
  constructor(
    private readonly bench: Bench,
    private readonly tx: Transaction,
    private readonly test: TestCase,
    private readonly isCareful: boolean,
  ) {}

  async run(
    { tables, settings, setUp, queries }: Subject,
    declared: ReadonlyMap<string, Column[]>,
    keys?: Keys,
  ): Promise<Mismatch[]> {
    const { test, bench } = this;
    const pending: Statement[] = [{ sql: TIME_LIMIT }, ...settings];
    const fixtures: Fixture[] = [];
    for (const [name, table] of tables) {
      const input = required(test.inputs.get(name), name);
      if (input.query) await this.send(pending.splice(0));
      const { rows, yielded } = await this.rowsOf(input);
      const known = bench.known.get(name);
      fixtures.push(
        fixtureOf({
          ...input,
          name,
          table,
          rows,
          yielded,
          known,
          key: keys?.get(name),
          declared: declared.get(name) ?? [],
        }),
      );
    }
    await this.send(this.isCareful ? pending.splice(0) : []);
    for (const fixture of fixtures) await this.probe(fixture.probes, fixture.origin ?? test);
    const all = [...pending, ...fixtures, ...setUp, { sql: READ_ONLY }, ...queries, { sql: REAL_TABLES_READ }];
    const results = (await this.send(all)).slice(-queries.length - 1);
    const real = results.pop()?.rows.map(([name]) => name ?? '') ?? [];
    if (real.length > 0) {
      const hint = 'No input can stand for a table inside a function. Read the table in the model instead.';
      fail(test, `a function in this test reads the real table ${listSome(real)}`, hint);
    }

    const mismatches: Mismatch[] = [];
    for (const [i, output] of test.outputs.entries())
      mismatches.push(...(await this.check(output, required(results[i], 'result'), queries[i]?.isOrdered ?? false)));
    return mismatches;
  }

  private async check(
    output: TestCase['outputs'][number],
    result: TextResult,
    isOrdered: boolean,
  ): Promise<Mismatch[]> {
    const what = output.cte === undefined ? 'the query' : `CTE ${output.cte}`;
    const described = await this.bench.types.describe(this.tx, result.fields);
    const names = described.map(({ name }) => name);
    const written = nameRows((await this.rowsOf(output)).rows, names, what);
    const isCompared = names.map(
      (name) => !output.isPartial || written.length === 0 || written.some((row) => row.has(name)),
    );
    const columns = described.filter((_, i) => isCompared[i]);
    const actual = result.rows.map((row) => row.filter((_, i) => isCompared[i]));
    const bare = columns.map(({ name, bareType }) => ({ name, type: bareType.replace(/^(bpchar|record)/, 'text') }));
    await this.probe(() => probesOf(written, bare), output);
    const expected = encodeRows(written, bare);
    const { rows, isOnlyOrder } = await compareRows(this.tx, columns, { expected, actual }, isOrdered);
    if (rows.length === 0) return [];

    const message = isOnlyOrder
      ? `${what} has ORDER BY, and gives the expected rows in another order`
      : actual.length === expected.length
        ? `${what} gives other rows than expected`
        : `${what} gives ${plural(actual.length, 'row')}, not ${expected.length}`;
    const shown = rows.slice(0, this.bench.maxDifferences);
    const { file, line, cte = null } = output;
    return [
      {
        file,
        line,
        message,
        cte,
        columns: columns.map(({ name, type }) => ({ name, type })),
        rows: shown,
        rowsLeftOut: rows.length - shown.length,
      },
    ];
  }

  private async rowsOf({ rows, query }: Dataset) {
    if (!query) return { rows, yielded: [] };
    const [result] = await this.send([{ sql: verbatim(query.text), origin: query }]);
    const answer = required(result, 'result');
    return { rows: rowsOfResult(answer, query), yielded: await this.bench.types.describe(this.tx, answer.fields) };
  }

  private async send(statements: readonly Statement[]): Promise<TextResult[]> {
    if (!this.isCareful) return this.tx.run(...statements);
    const results: TextResult[] = [];
    for (const statement of statements)
      results.push(
        ...(await this.tx.run(statement).catch((error: unknown) => explainFault(error, this.test, statement.origin))),
      );
    return results;
  }

  private async probe(probes: () => Statement[], place: Place): Promise<void> {
    if (!this.isCareful) return;
    for (let all = probes(); all.length > 0;)
      await this.tx.run(...all.splice(0, 1000)).catch((error: unknown) => explainFault(error, this.test, place));
  }
}
