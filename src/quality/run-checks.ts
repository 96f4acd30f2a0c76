import { reaches, type Check } from '../model/check.ts';
import { join, sql, type Sql } from '../sql/text.ts';
import type { Span } from '../time/span.ts';
import type { Statement, Transaction } from '../warehouse/transaction.ts';
import { findingsOf, originOf } from './check-sql.ts';
import type { Measurement, Reading } from './evaluators/evaluator.ts';
import { evaluatorOf } from './evaluators/index.ts';
import type { CheckResult, CheckStatus, Sample } from './result.ts';
import { fromBatch, scopeFor, type CheckScope } from './scope.ts';

export interface CheckRequest {
  readonly model: string;
  readonly checks: readonly Check[];
  readonly scope: CheckScope;
  /** What results are recorded under, unless they have an interval of their own. */
  readonly span?: Span;
  /** The caller takes the bad rows out. Otherwise a check that quarantines blocks. */
  readonly isSieving?: boolean;
  /** The query to show for a check that did not pass. */
  readonly explain: (check: Check, status: CheckStatus) => string | undefined;
}

export interface Verdict {
  readonly check: Check;
  readonly result: CheckResult;
  /** The rows of the batch. Counted only if a check needs it. */
  readonly total: number;
}

const SAMPLE_ROWS = 5;
const SAMPLE_CHARACTERS = 200;

/** Runs a model's checks in one round trip. Only those that find something take more. */
export async function runChecks(tx: Transaction, request: CheckRequest): Promise<Verdict[]> {
  const { model, scope, isSieving = false, explain } = request;
  const verdicts: Verdict[] = [];
  for (const { check, reading, total } of await probeAll(tx, request)) {
    const { label: audit, source, test } = check;
    let isExplained = false;
    for (const measurement of await evaluatorOf(test).measure(
      test,
      reading,
      scopeFor(check, { ...scope, isSieving }),
    )) {
      const { isBreach, count, ...figures } = measurement;
      const status = statusOf(check, measurement, total, isSieving);
      const span = figures.span ?? (source === undefined ? request.span : undefined);
      let result: CheckResult = { model, audit, source, status, ...figures, span };
      // One query finds what is wrong in all of a check's intervals.
      if (status !== 'passed' && !isExplained) {
        const sample = figures.sample ?? (count ? await sampleOf(tx, findingsOf(check, scope)) : undefined);
        result = {
          ...result,
          sample,
          query: figures.query ?? (test.type === 'code' ? undefined : explain(check, status)),
        };
        isExplained = true;
      }
      verdicts.push({ check, result, total });
    }
  }
  return verdicts;
}

export function statusOf(
  { blocking, sieve, warnIf, errorIf }: Pick<Check, 'blocking' | 'sieve' | 'warnIf' | 'errorIf'>,
  { isBreach, count = 1 }: Pick<Measurement, 'isBreach' | 'count'>,
  total: number,
  isSieving: boolean,
): CheckStatus {
  if (!isBreach) return 'passed';
  if (sieve) return isSieving && !(errorIf && reaches(errorIf, count, total)) ? 'quarantined' : 'failed';
  if (blocking && (!errorIf || reaches(errorIf, count, total))) return 'failed';
  return !warnIf || reaches(warnIf, count, total) ? 'warned' : 'passed';
}

/** The model is scanned once for all aggregates, and so is each source. */
async function probeAll(tx: Transaction, { checks, scope, isSieving }: CheckRequest) {
  const scans = new Map<string | undefined, { first: Check; aggregates: Sql[] }>();
  const statements: Statement[] = [];
  const probes = checks.map((check) => {
    const { test, source, warnIf, errorIf } = check;
    const { aggregates = [], statements: own = [] } = evaluatorOf(test).probe(test, scopeFor(check, scope));
    const scan = scans.get(source) ?? { first: check, aggregates: [] };
    const needsTotal = isSieving === true || (warnIf?.per ?? errorIf?.per) !== undefined;
    const asked = needsTotal ? [...aggregates, sql`count(*)`] : aggregates;
    if (asked.length > 0) scans.set(source, scan);
    const [cell, statement] = [scan.aggregates.length, statements.length];
    scan.aggregates.push(...asked);
    statements.push(...own.map((text) => ({ sql: text, origin: originOf(check) })));
    return { check, needsTotal, cell, cells: aggregates.length, statement, statements: own.length };
  });

  const results = await tx.run(
    ...statements,
    ...Array.from(scans.values(), ({ first, aggregates }) => ({
      sql: sql`SELECT ${join(aggregates)} ${fromBatch(scopeFor(first, scope))}`,
      origin: originOf(first),
    })),
  );
  const scanned = new Map(Array.from(scans.keys(), (source, i) => [source, results[statements.length + i]?.rows[0]]));
  return probes.map(({ check, needsTotal, cell, cells, statement, statements: count }) => {
    const row = scanned.get(check.source) ?? [];
    const aggregates = row.slice(cell, cell + cells);
    const reading: Reading = { tx, aggregates, results: results.slice(statement, statement + count) };
    return { check, reading, total: needsTotal ? Number(row[cell + cells]) : 0 };
  });
}

export async function sampleOf(tx: Transaction, query: Sql): Promise<Sample> {
  const [found] = await tx.run(sql`SELECT * FROM (${query}) AS found LIMIT ${SAMPLE_ROWS}`);
  const shorten = (value: string | null) =>
    value &&
    Array.from(value.slice(0, 2 * SAMPLE_CHARACTERS))
      .slice(0, SAMPLE_CHARACTERS)
      .join('');
  return {
    columns: found?.fields.map(({ name }) => name) ?? [],
    rows: found?.rows.map((row) => row.map(shorten)) ?? [],
  };
}
