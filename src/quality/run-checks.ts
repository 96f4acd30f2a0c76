import { TidemarkError } from '../errors.ts';
import type { Check } from '../model/check.ts';
import { sql } from '../sql/text.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { plural } from '../words.ts';
import { countFindings, findings, isScanTest, originOf, screen, sharedScan, type CheckScope } from './check-sql.ts';

export interface CheckFailure {
  readonly model: string;
  readonly audit: string;
  readonly blocking: boolean;
  /** In words and without any of the data: "3 rows fail". */
  readonly outcome: string;
  /** A few of the offending rows, as text. */
  readonly sample?: { readonly columns: readonly string[]; readonly rows: readonly (readonly (string | null)[])[] };
}

function describeFailure({ model, audit, outcome }: CheckFailure): string {
  return `audit ${audit} of ${model}: ${outcome}`;
}

/** A blocking check failed, so the batch rolls back. */
export class ChecksFailed extends TidemarkError {
  override name = 'ChecksFailed';

  constructor(readonly failures: readonly CheckFailure[]) {
    super(
      failures
        .filter(({ blocking }) => blocking)
        .map(describeFailure)
        .join('; '),
    );
  }
}

const SAMPLE_ROWS = 5;
const SAMPLE_CHARACTERS = 200;

/** Runs a model's checks in one round trip, its row checks in one scan, and gives those that fail. */
export async function runChecks(
  tx: Transaction,
  model: string,
  checks: readonly Check[],
  scope: CheckScope,
): Promise<CheckFailure[]> {
  const scanned = checks.filter(({ test }) => isScanTest(test));
  const queried = checks.filter(({ test }) => !isScanTest(test));
  const tests = scanned.map(({ test }) => test).filter(isScanTest);
  const results = await tx.run(
    ...scanned.slice(0, 1).map((check) => ({ sql: sharedScan(tests, scope), origin: originOf(check) })),
    ...queried.map((check) => ({
      sql: screen(check.test, scope),
      origin: originOf(check),
    })),
  );
  const counts = results.flatMap(({ rows }) => rows[0] ?? []).map(Number);

  const failures: CheckFailure[] = [];
  for (const [i, { label: audit, blocking, test }] of [...scanned, ...queried].entries()) {
    const count = counts[i] ?? 0;
    if (test.type === 'count') {
      if (count <= test.mustExceed) failures.push({ model, audit, blocking, outcome: `found ${plural(count, 'row')}` });
    } else if (count > 0) {
      const [found, keys] = await tx.run(
        sql`SELECT * FROM (${findings(test, scope)}) AS found LIMIT ${SAMPLE_ROWS}`,
        ...(test.type === 'unique' ? [countFindings(test, scope)] : []),
      );
      const rows = found?.rows.map((row) =>
        row.map(
          (value) =>
            value &&
            Array.from(value.slice(0, 2 * SAMPLE_CHARACTERS))
              .slice(0, SAMPLE_CHARACTERS)
              .join(''),
        ),
      );
      const outcome = keys
        ? plural(Number(keys.rows[0]?.[0]), 'key repeats', 'keys repeat')
        : plural(count, 'row fails', 'rows fail');
      failures.push({
        model,
        audit,
        blocking,
        outcome,
        sample: { columns: found?.fields.map(({ name }) => name) ?? [], rows: rows ?? [] },
      });
    }
  }
  return failures;
}
