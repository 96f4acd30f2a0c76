import { ApplicationFailure, Context } from '@temporalio/activity';
import { notifyChoreFailure, type Chore } from '../src/notify/chores.ts';
import type { Database } from '../src/warehouse/database.ts';

/** Notifies of a failure that Temporal will not retry. If the warehouse refuses that too, the first error stands. */
export function announcingFailure<T>(database: Database, chore: Chore, work: Promise<T>): Promise<T> {
  return work.catch(async (error: unknown) => {
    if (error instanceof ApplicationFailure && error.nonRetryable) {
      const details = `workflow ${Context.current().info.workflowExecution?.workflowId ?? ''} in Temporal`;
      await database.brief.transaction((tx) => notifyChoreFailure(tx, chore, details)).catch(() => undefined);
    }
    throw error;
  });
}
