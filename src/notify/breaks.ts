import { isoText } from '../state/evidence.ts';
import type { Transaction } from '../warehouse/transaction.ts';
import { plural } from '../words.ts';
import { notify } from './outbox.ts';

const BREAKS_NAMED = 10;

interface Broken {
  readonly audit: string;
  readonly start: string | null;
  readonly end: string | null;
  readonly measures: string[];
  readonly isRolledBack: boolean;
}

export interface Finder {
  readonly run: string;
  readonly environment: string;
  readonly jobId?: string;
}

/**
 * One message for each model in which a job or a command left breaks. It has no totals, as that of one row is the
 * row's value. The same breaks are not sent again at the next run.
 */
export async function notifyBreaks(tx: Transaction, finder: Finder, models: Iterable<string>): Promise<void> {
  const { run, environment, jobId } = finder;
  for (const model of new Set(models)) {
    const breaks = await tx.rows<Broken>(
      `SELECT audit, ${isoText('interval_start')} AS start, ${isoText('interval_end')} AS end,
              array_agg(measure ORDER BY id) AS measures, bool_or(rolled_back) AS "isRolledBack"
       FROM (SELECT DISTINCT ON (audit, interval_start, measure) * FROM tidemark.check_results
             WHERE model = $1 AND run = $2 AND audit LIKE 'reconcile(%' ORDER BY audit, interval_start, measure, id DESC) AS latest
       WHERE status <> 'passed' GROUP BY audit, interval_start, interval_end ORDER BY interval_start, audit`,
      [model, run],
    );
    if (breaks.length === 0) continue;
    const named = breaks.slice(0, BREAKS_NAMED);
    await notify(tx, {
      event: 'break',
      environment,
      model,
      jobId,
      title: `${model} in ${environment} does not reconcile: ${plural(breaks.length, 'break')}`,
      lines: [
        `To investigate: tidemark reconcile ${model} --env ${environment} --explain`,
        ...named.map(({ audit, start, end, measures, isRolledBack }) => {
          const when = start ? `${start} to ${end ?? ''}` : 'the whole table';
          return `${audit}, ${when}: ${measures.join(', ')}${isRolledBack ? ' (not published)' : ''}`;
        }),
      ],
      data: { run, count: breaks.length, breaks: named },
      key: JSON.stringify([
        'break',
        environment,
        model,
        breaks.map(({ audit, start, measures }) => [audit, start, measures]),
      ]),
    });
  }
}
