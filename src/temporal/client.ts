import { setMaxListeners } from 'node:events';
import {
  Client,
  Connection,
  isGrpcServiceError,
  NamespaceNotFoundError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import type { JanitorInput } from '../../workflows/janitor.ts';
import type { PlanInput } from '../../workflows/plan.ts';
import type { RunInput } from '../../workflows/run.ts';
import type { SenseInput, SenseResult } from '../../workflows/sense.ts';
import { messageOf, TidemarkError } from '../errors.ts';
import type { JanitorReport } from '../janitor/report.ts';
import type { Decision } from '../state/jobs.ts';
import { taskQueueOf, workflowIdOf } from './names.ts';
import { Schedules } from './schedules.ts';
import { unreachable, type TemporalServer } from './server.ts';

interface Start {
  readonly workflow: string;
  readonly input: object;
  readonly summary: string;
  readonly details?: string;
}

export type JobStart = Start &
  (
    | { readonly workflow: 'tidemarkPlan'; readonly input: PlanInput }
    | { readonly workflow: 'tidemarkRun'; readonly input: RunInput }
  );

const CONNECT_MILLIS = 4000;
const CALL_MILLIS = 10_000;
/** A poll lasts a minute, so a worker that has been silent for longer is gone. */
const POLLER_SILENCE_SECONDS = 75;

const GRPC = { deadlineExceeded: 4, notFound: 5, permissionDenied: 7, unavailable: 14, unauthenticated: 16 };

/** The workflows of one warehouse. */
export class Workflows {
  private constructor(
    readonly server: TemporalServer,
    private readonly connection: Connection,
    private readonly client: Client,
    private readonly warehouseId: string,
  ) {}

  static async connect(server: TemporalServer, warehouseId: string): Promise<Workflows> {
    try {
      const connection = await Connection.connect({ ...server.connectionOptions, connectTimeout: CONNECT_MILLIS });
      return new Workflows(server, connection, new Client({ connection, namespace: server.namespace }), warehouseId);
    } catch (error) {
      throw explain(error, server);
    }
  }

  get taskQueue(): string {
    return taskQueueOf(this.warehouseId);
  }

  async start(jobId: string, { workflow, input, summary, details }: Start): Promise<void> {
    await this.call(() =>
      this.client.workflow.start(workflow, {
        workflowId: workflowIdOf(this.warehouseId, jobId),
        taskQueue: this.taskQueue,
        args: [input],
        staticSummary: summary,
        staticDetails: details,
      }),
    );
  }

  get schedules(): Schedules {
    return new Schedules(this.client, this.warehouseId, (request) => this.call(request));
  }

  /** Waits for its end, however long that takes. */
  runJanitor(id: string, input: JanitorInput, summary: string): Promise<JanitorReport> {
    return this.execute(id, { workflow: 'tidemarkJanitor', input, summary }, 'The janitor');
  }

  /** Waits until they have been evaluated. */
  tickSensors(id: string, input: SenseInput): Promise<SenseResult[]> {
    const summary = `Tick the sensors of ${input.environment}`;
    return this.execute(id, { workflow: 'tidemarkSense', input, summary }, 'The tick');
  }

  private async execute<Result>(id: string, start: Start, what: string): Promise<Result> {
    await this.start(id, start);
    return (this.handle(id).result() as Promise<Result>).catch((error: unknown) => {
      if (!(error instanceof WorkflowFailedError)) throw explain(error, this.server);
      throw new TidemarkError(`${what} stopped: ${messageOf(error.cause?.cause ?? error.cause ?? error)}`);
    });
  }

  signal(jobId: string, name: 'approve' | 'reject' | 'pause' | 'resume', decision?: Decision): Promise<void> {
    return this.call(() => this.handle(jobId).signal(name, ...(decision ? [decision] : [])));
  }

  async cancel(jobId: string): Promise<void> {
    await this.call(() => this.handle(jobId).cancel());
  }

  /** Temporal's word for it, such as RUNNING or TERMINATED, or null if it knows no such workflow. */
  stateOf(jobId: string): Promise<string | null> {
    return this.call(() =>
      this.handle(jobId)
        .describe()
        .then(
          ({ status }) => status.name,
          (error: unknown) => {
            if (error instanceof WorkflowNotFoundError) return null;
            throw error;
          },
        ),
    );
  }

  /** Returns when the workflow ends, however it does. Throws if Temporal cannot tell. */
  async untilEnded(jobId: string, signal: AbortSignal): Promise<void> {
    // The SDK adds a listener for each long poll, and at the eleventh Node would print a warning.
    setMaxListeners(0, signal);
    await this.connection
      .withAbortSignal(signal, () => this.handle(jobId).result())
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowFailedError)) throw error;
      });
  }

  /** Whether a worker has polled lately. One that died within the last minute still counts. */
  async hasPoller(): Promise<boolean> {
    const request = {
      namespace: this.server.namespace,
      taskQueue: { name: this.taskQueue },
    };
    const { pollers } = await this.call(() => this.connection.workflowService.describeTaskQueue(request));
    return pollers.some(
      ({ lastAccessTime }) => Date.now() / 1000 - Number(lastAccessTime?.seconds) < POLLER_SILENCE_SECONDS,
    );
  }

  /** Only a live worker can answer a query. */
  isAnswering(jobId: string, millis: number): Promise<boolean> {
    return this.connection
      .withDeadline(Date.now() + millis, () => this.handle(jobId).query('status'))
      .then(
        () => true,
        () => false,
      );
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private handle(jobId: string) {
    return this.client.workflow.getHandle(workflowIdOf(this.warehouseId, jobId));
  }

  private async call<T>(request: () => Promise<T>): Promise<T> {
    try {
      return await this.connection.withDeadline(Date.now() + CALL_MILLIS, request);
    } catch (error) {
      throw explain(error, this.server);
    }
  }
}

/** Connecting says nothing about the namespace, or the right to use it. */
export async function checkAccess(server: TemporalServer): Promise<void> {
  const workflows = await Workflows.connect(server, 'none');
  await workflows.hasPoller().finally(() => workflows.close());
}

function explain(error: unknown, server: TemporalServer): TidemarkError {
  const { address, namespace } = server;
  if (error instanceof WorkflowNotFoundError) return new TidemarkError('It has already ended.');
  // The SDK's form for a Schedule that the server finds invalid.
  if (error instanceof TypeError)
    return new TidemarkError(`Temporal at ${address} refused the request: ${error.message}.`);
  const cause = [error, (error as Error).cause].find(isGrpcServiceError);
  const code: number | undefined = cause?.code;
  if (error instanceof NamespaceNotFoundError || code === GRPC.notFound) {
    return new TidemarkError(
      `Temporal at ${address} has no namespace ${namespace}; create it, or correct TEMPORAL_NAMESPACE.`,
    );
  }
  if (code === GRPC.unauthenticated || code === GRPC.permissionDenied) {
    return new TidemarkError(
      `Temporal at ${address} refused the credentials for namespace ${namespace}; check TEMPORAL_API_KEY or the TLS certificate.`,
    );
  }
  const isOutage = code === undefined || code === GRPC.deadlineExceeded || code === GRPC.unavailable;
  return isOutage
    ? unreachable(server)
    : new TidemarkError(`Temporal at ${address} refused the request: ${cause?.details ?? ''}.`);
}
