import { ApplicationFailure, Context } from '@temporalio/activity';
import { expireDeliveries, readNext, recordAttempt } from '../src/notify/outbox.ts';
import { post } from '../src/notify/webhook.ts';
import type { Webhook } from '../src/project/notify-config.ts';
import type { Database } from '../src/warehouse/database.ts';

const SLICE_MILLIS = 5000;

interface Post {
  readonly database: Database;
  /** From this worker's own config, since a URL is a secret. */
  readonly webhooks: () => readonly Webhook[];
  readonly urlOfJob: (jobId: string) => string | undefined;
}

export function deliveryActivities({ database, webhooks, urlOfJob }: Post) {
  return {
    /** Sends a webhook's notifications in order, and says whether more may be left. */
    async tidemarkDeliver(name: string): Promise<boolean> {
      const { cancellationSignal, log } = Context.current();
      await database.transaction((tx) => expireDeliveries(tx, name));
      for (const deadline = Date.now() + SLICE_MILLIS; Date.now() < deadline;) {
        const next = await database.read((tx) => readNext(tx, name));
        if (!next) return false;
        const webhook = webhooks().find((candidate) => candidate.name === name);
        if (!webhook) throw ApplicationFailure.retryable(`This worker's config has no webhook ${name}.`);
        const answer = await post(webhook, { ...next, url: next.jobId && urlOfJob(next.jobId) }, cancellationSignal);
        await database.transaction((tx) => recordAttempt(tx, next.id, name, answer));
        const message = `Webhook ${name} did not take notification ${next.id}: ${answer.error ?? ''}.`;
        if (answer.state === 'refused') log.error(message);
        const nextRetryDelay = answer.retryAfterSeconds && answer.retryAfterSeconds * 1000;
        if (answer.state === 'pending') throw ApplicationFailure.create({ message, nextRetryDelay });
      }
      return true;
    },
  };
}

export type DeliveryActivities = ReturnType<typeof deliveryActivities>;
