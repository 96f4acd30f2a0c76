// Whether a batch is worth several connections, and the ledger's note that such a load is under way.
import { randomUUID } from 'node:crypto';
import { isTimeRange, replayOf, type Model } from '../model/model.ts';
import { record, type Ledger } from '../plan/ledger.ts';
import { sql } from '../sql/text.ts';
import { isInAnyEnvironment } from '../state/environments.ts';
import type { Span } from '../time/span.ts';
import { cheapPieces } from '../warehouse/batch-size.ts';
import { physical } from '../warehouse/relations.ts';
import { timeFilter } from '../warehouse/time-column.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { batchOf, type Bench } from './pieces.ts';

/** One batch, whose rows are written piece by piece. */
export interface Load {
  readonly token: string;
  readonly span: Span;
  readonly pieces: readonly Span[];
}

/** They look at the model's own rows only, so it does not matter that they run on a later snapshot than the query. */
const SELF_CONTAINED: readonly string[] = ['rows', 'unique', 'statistic', 'row_count', 'recency', 'anomaly'];

function isPlain(model: Model): boolean {
  const { query, preStatements, postStatements, checks } = model.definition;
  return (
    isTimeRange(model) &&
    replayOf(model) === 'alone' &&
    model.version.role === undefined &&
    query !== undefined &&
    preStatements.length + postStatements.length === 0 &&
    checks.every(({ test, source, sieve }) => SELF_CONTAINED.includes(test.type) && !source && !sieve)
  );
}

/** Its rows commit before its checks, so only a table that nobody reads yet may be loaded this way. */
export async function planLoad(
  { tx, job }: Bench,
  model: Model,
  span: Span,
  ledger: Ledger,
): Promise<Load | undefined> {
  if (ledger.wasServed || !isPlain(model)) return undefined;
  const pieces = await cheapPieces(tx, batchOf(model, span, job));
  if (!pieces || (await isInAnyEnvironment(tx, model.version.relation))) return undefined;
  return { token: randomUUID(), span, pieces };
}

export async function clearSpan(tx: Transaction, model: Model, span: Span): Promise<void> {
  await tx.run(sql`DELETE FROM ${physical(model.version.relation)} WHERE ${timeFilter(model, span) ?? sql`FALSE`}`);
}

/** From this commit on the span is a gap that may hold rows, whatever becomes of the load. */
export async function announceLoad(
  tx: Transaction,
  model: Model,
  ledger: Ledger,
  { token, span }: Load,
): Promise<Ledger> {
  await clearSpan(tx, model, span);
  const entries = record(ledger.entries, [{ ...span, checks: [], isStale: true, loading: token }]);
  return { ...ledger, entries, revision: ledger.revision + 1 };
}

export function hasOpenLoad({ entries }: Ledger): boolean {
  return entries.some(({ loading }) => loading !== undefined);
}

/** A load whose owner has lost the ledger's lock may still have a piece to commit. The next snapshot will see it. */
export async function outlastLoad(tx: Transaction, model: Model, ledger: Ledger): Promise<Ledger> {
  await tx.run(sql`SET LOCAL lock_timeout = '3s'`, sql`LOCK TABLE ${physical(model.version.relation)} IN SHARE MODE`);
  return {
    ...ledger,
    entries: record(
      [],
      ledger.entries.map((entry) => ({ ...entry, loading: undefined })),
    ),
  };
}
