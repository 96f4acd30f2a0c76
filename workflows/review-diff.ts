import { ActivityCancellationType, CancellationScope, isCancellation, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { DiffSummary } from '../src/diff/summary.ts';
import { markdownCode } from '../src/words.ts';
import { LONG_RUNNING } from './activities.ts';

const { tidemarkReviewDiff } = proxyActivities<Activities>({
  ...LONG_RUNNING,
  // A decision does not wait for the SQL to stop.
  cancellationType: ActivityCancellationType.TRY_CANCEL,
  summary: 'Compare the data with the target',
});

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
    scope
      .run(() => tidemarkReviewDiff(this.planId))
      .then(
        (summary) => this.show(asMarkdown(summary)),
        (error: unknown) => {
          if (isCancellation(error)) this.details = '';
          else this.show('**Data diff**: it failed. `tidemark table_diff` tells why.');
        },
      );
    try {
      return await wait;
    } finally {
      scope.cancel();
    }
  }

  private show(details: string): void {
    this.details = details;
    this.onChange();
  }
}
