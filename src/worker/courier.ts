import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { Runtime, Worker } from '@temporalio/worker';
import { deliveryActivities } from '../../activities/deliver.ts';
import type { tidemarkNotify } from '../../workflows/notify.ts';
import { messageOf } from '../errors.ts';
import { dismiss, readBacklogs, route, trimOutbox } from '../notify/outbox.ts';
import { deliveryQueueOf, workflowIdOf } from '../temporal/names.ts';
import { findServer, workflowUrl } from '../temporal/server.ts';
import { HOUR } from '../time/unit.ts';
import type { Database } from '../warehouse/database.ts';
import type { Host, Temporal } from './host.ts';
import { followWebhooks } from './webhooks.ts';

const POLL_MILLIS = 500;
/** Temporal retries a failing webhook. Starting its workflow again only matters if someone has terminated it. */
const RESTART_MILLIS = 30_000;
const CALL_MILLIS = 5000;

function warn(message: string): void {
  Runtime.instance().logger.warn(message);
}

/** Watches the outbox, and starts a workflow for each webhook that has something to be sent. */
export class Courier {
  private readonly database: Database;
  readonly #webhooks;
  readonly #client: Client;
  readonly #startedAt = new Map<string, number>();
  /** When the config was last seen without any webhook, until the outbox has been told. */
  #quietAt?: number;
  #trimmedAt = Date.now();
  #sender?: { readonly worker: Worker; readonly running: Promise<void> };

  constructor(
    private readonly host: Host,
    private readonly temporal: Temporal,
  ) {
    this.database = host.database;
    this.#webhooks = followWebhooks(host.session.location, host.session.config, warn);
    this.#client = new Client(temporal);
  }

  async run(signal: AbortSignal): Promise<void> {
    for (let trouble: string | undefined; !signal.aborted;) {
      try {
        await this.poll();
        trouble = undefined;
      } catch (error) {
        if (trouble !== messageOf(error)) warn(`Notifications wait: ${(trouble = messageOf(error))}`);
      }
      await sleep(POLL_MILLIS, undefined, { signal }).catch(() => undefined);
    }
    if (this.#sender?.worker.getState() === 'RUNNING') this.#sender.worker.shutdown();
    await Promise.allSettled([this.#sender?.running, this.dismissUnwanted()]);
  }

  private async poll(): Promise<void> {
    const webhooks = this.#webhooks();
    if (Date.now() - this.#trimmedAt > HOUR) {
      this.#trimmedAt = Date.now();
      await this.database.transaction(trimOutbox);
    }
    // Another worker may have webhooks, so the outbox is left alone.
    if (webhooks.length === 0) {
      this.#quietAt = Date.now();
      return;
    }
    await this.dismissUnwanted();
    const backlogs = await this.database.transaction(async (tx) => {
      await route(tx, webhooks);
      return readBacklogs(tx);
    });
    for (const { webhook, isRetrying } of backlogs) {
      this.#sender ??= await this.startSender();
      const isStuck = isRetrying || !webhooks.some(({ name }) => name === webhook);
      if (!isStuck || Date.now() - (this.#startedAt.get(webhook) ?? 0) > RESTART_MILLIS) await this.dispatch(webhook);
    }
  }

  private async dismissUnwanted(): Promise<void> {
    const quietAt = this.#quietAt;
    if (quietAt !== undefined) await this.database.transaction((tx) => dismiss(tx, Date.now() - quietAt));
    this.#quietAt = undefined;
  }

  private async dispatch(webhook: string): Promise<void> {
    const { warehouseId, taskQueue } = this.host;
    await this.#client.withDeadline(Date.now() + CALL_MILLIS, () =>
      this.#client.workflow.start<typeof tidemarkNotify>('tidemarkNotify', {
        workflowId: workflowIdOf(warehouseId, `notify_${webhook}`),
        workflowIdConflictPolicy: 'USE_EXISTING',
        taskQueue,
        args: [{ webhook, taskQueue: deliveryQueueOf(warehouseId) }],
        staticSummary: `Notifications for ${webhook}`,
      }),
    );
    this.#startedAt.set(webhook, Date.now());
  }

  private async startSender() {
    const { session, warehouseId } = this.host;
    const server = await findServer(session.config.env, session.services);
    const worker = await Worker.create({
      ...this.temporal,
      taskQueue: deliveryQueueOf(warehouseId),
      activities: deliveryActivities({
        database: this.database,
        webhooks: this.#webhooks,
        urlOfJob: (jobId) => server && workflowUrl(server, workflowIdOf(warehouseId, jobId)),
      }),
      shutdownGraceTime: '2s',
    });
    const running = worker.run().catch((error: unknown) => {
      warn(`The sender of notifications stopped: ${messageOf(error)}`);
      this.#sender = undefined;
    });
    return { worker, running };
  }
}
