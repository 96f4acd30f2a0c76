import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  isCancellation,
  proxyActivities,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { DiffSummary } from '../src/diff/summary.ts';
import { markdownCode } from '../src/words.ts';
import { LONG_RUNNING, tidemarkAskApproval } from './activities.ts';

const { tidemarkReviewDiff } = proxyActivities<Activities>({
  ...LONG_RUNNING,
  // A decision does not wait for the SQL to stop.
  cancellationType: ActivityCancellationType.TRY_CANCEL,
  summary: 'Compare the data with the target',
});

const QUICK = '10s';

function asMarkdown({ headline, models, more }: DiffSummary): string {
  // Where there are no counts, the reason may name a column.
  const lines = models.map(({ model, text, rows }) => `- ${markdownCode(model)}: ${rows ? text : markdownCode(text)}`);
  return [`**Data diff**: ${headline}`, ...lines, ...(more > 0 ? [`- and ${more} more`] : [])].join('\n');
}

/** The diff that a plan carries while it waits. Nothing waits for it, and its failure fails nothing. */
export class ReviewDiff {
  /** For the Temporal UI. */
  details = '';

  constructor(
    private readonly planId: string,
    private readonly onChange: () => void,
  ) {}

  /** Computes it until the wait is over. */
  async during<T>(wait: Promise<T>): Promise<T> {
    const scope = new CancellationScope();
    this.show('**Data diff**: being computed.');
    scope.run(() => this.computeAndAsk()).catch(() => undefined);
    try {
      return await wait;
    } finally {
      scope.cancel();
    }
  }

  /** Reviewers are asked with the diff if it is quick, and otherwise at once and again when it is ready. */
  private async computeAndAsk(): Promise<void> {
    const ask = () => tidemarkAskApproval.executeWithOptions({ summary: 'Ask for approval' }, [this.planId]);
    let isOver = false;
    const computed = tidemarkReviewDiff(this.planId)
      .then(
        (summary) => this.show(asMarkdown(summary)),
        (error: unknown) => {
          if (isCancellation(error)) this.details = '';
          else this.show('**Data diff**: it failed. `tidemark table_diff` tells why.');
        },
      )
      .finally(() => (isOver = true));
    if (!(await condition(() => isOver, QUICK, { summary: 'Give the diff a moment' }))) await ask();
    await computed;
    await ask();
  }

  private show(details: string): void {
    this.details = details;
    this.onChange();
  }
}
