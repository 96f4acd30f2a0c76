import { required } from '../errors.ts';
import type { Check } from '../model/check.ts';
import type { Model } from '../model/model.ts';
import { identifier, join, literal, sql, type Sql } from '../sql/text.ts';
import { fileLetters, rangeOf, resolveLetters } from '../state/dead-letters.ts';
import type { Span } from '../time/span.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { plural } from '../words.ts';
import { evaluatorOf } from './evaluators/index.ts';
import { hasFailed, type CheckResult } from './result.ts';
import { runChecks, type CheckRequest } from './run-checks.ts';
import { intervalsOf, type CheckScope } from './scope.ts';

export interface SieveRequest extends CheckRequest {
  readonly jobId: string;
  /** Its relation owns the dead letters, whichever table the scope names. */
  readonly owner: Model;
}

export interface Sieved {
  readonly results: readonly CheckResult[];
  /** How many rows were taken out. */
  readonly moved: number;
}

/** Without `error_if`. A few bad rows are no sign of a broken source, however small the batch, unless they are all. */
const DEFAULT_LIMIT = { percent: 10, freeRows: 10 };

export function exceedsDefaultLimit(bad: number, total: number): boolean {
  return bad > 0 && (bad === total || (bad > DEFAULT_LIMIT.freeRows && bad * 100 > total * DEFAULT_LIMIT.percent));
}

/**
 * Moves the scope's bad rows to the dead letters, where they take the place of those of the same span. Without a span,
 * of all. If a result has failed, the caller must roll back.
 */
export async function sieveRows(tx: Transaction, request: SieveRequest): Promise<Sieved> {
  const { jobId, owner, scope, span } = request;
  await tx.run(resolveLetters(jobId, owner, span));
  const verdicts = await runChecks(tx, { ...request, isSieving: true });
  const results = verdicts.map(({ result }) => result);
  const caught = verdicts.filter(({ result }) => result.status === 'quarantined');
  if (caught.length === 0 || results.some(hasFailed)) return { results, moved: 0 };

  const checks = caught.map(({ check }) => check);
  const [counts] = await tx.run(
    sql`WITH ${takeOut(checks, scope, span)}, filed AS (${fileLetters(jobId, owner, sql`taken`)})
        SELECT count(*), count(*) FILTER (WHERE has_default_limit) FROM taken`,
  );
  const [moved = 0, limited = 0] = counts?.rows[0]?.map(Number) ?? [];
  const total = caught[0]?.total ?? 0;
  if (!exceedsDefaultLimit(limited, total)) return { results, moved };

  const excess = `; ${limited.toLocaleString('en-US')} of ${plural(total, 'row')} are too many to quarantine, unless error_if allows it`;
  return {
    moved,
    results: verdicts.map(({ check, result }) =>
      checks.includes(check) && !check.errorIf
        ? { ...result, status: 'failed', outcome: result.outcome + excess }
        : result,
    ),
  };
}

/** Defines `taken`, which deletes each bad row once, with all of its reasons and its own interval. */
function takeOut(checks: readonly Check[], scope: CheckScope, span: Span | undefined): Sql {
  const found = checks.map(({ test, label, errorIf }) => {
    const culprits = required(evaluatorOf(test).culprits?.(test, scope), `culprits of ${label}`);
    return sql`SELECT *, ${literal(label)}, ${errorIf ? sql`FALSE` : sql`TRUE`} FROM (${culprits}) AS culprits`;
  });
  const intervals = intervalsOf(scope);
  const alias = identifier(scope.alias);
  const interval = intervals
    ? sql`(CAST(ARRAY[${join(intervals.spans.map(rangeOf))}] AS tstzrange[]))[${intervals.position}]`
    : sql`CAST(${rangeOf(span)} AS tstzrange)`;
  return sql`tidemark_bad (tidemark_place, tidemark_reasons, tidemark_is_limited) AS (
      SELECT place, array_agg(DISTINCT reason), bool_or(is_limited)
      FROM (${found.reduce((all, part) => sql`${all} UNION ALL ${part}`)}) AS found (place, reason, is_limited) GROUP BY place
    ), taken (payload, reasons, span, has_default_limit) AS (
      DELETE FROM ${scope.table} AS ${alias} USING tidemark_bad WHERE ${alias}.ctid = tidemark_place
      RETURNING to_json(${alias}.*), tidemark_reasons, ${interval}, tidemark_is_limited
    )`;
}
