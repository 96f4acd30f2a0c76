import { ApplicationFailure } from '@temporalio/activity';
import { diffForReview } from '../src/diff/review.ts';
import { attempt, type Resources } from './attempt.ts';

export function reviewDiffActivities(resources: Resources) {
  let isBusy = false;
  return {
    /** One at a time, so that waiting plans cannot take the slots that an approved one needs. */
    async tidemarkReviewDiff(planId: string) {
      if (isBusy) throw ApplicationFailure.retryable("Waiting for another plan's diff.", 'NotYet');
      isBusy = true;
      try {
        return await attempt(resources, planId, 'review diff', diffForReview);
      } finally {
        isBusy = false;
      }
    },
  };
}
