import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../local/processes.ts';
import { finishJob } from '../deploy/finish.ts';
import { TidemarkError } from '../errors.ts';
import type { PlanSummary } from '../plan/plan.ts';
import { readJob, readSummary, type Decision, type JobRecord } from '../state/jobs.ts';
import { readCheckTallies, type CheckTally } from '../state/quality-days.ts';
import { workflowIdOf } from '../temporal/names.ts';
import { findServer, workflowUrl } from '../temporal/server.ts';
import { isTransient } from '../warehouse/errors.ts';
import { readPlannedGraph, type AssetNode } from './assets.ts';
import { jobIdIn } from './ids.ts';
import { findTrouble, readRecord, untilEnded, WATCH_MILLIS, watchJob } from './job-watch.ts';
import type { Session } from './session.ts';
import { statusOf, type JobStatus } from './status.ts';

export interface WaitOptions {
  /** Called a few times a second, and once at the end. */
  readonly onProgress?: (status: JobStatus) => void;
  /** Stops the waiting, not the work. */
  readonly signal?: AbortSignal;
  /** Also return when the plan is built and waits for approval. */
  readonly untilApproval?: boolean;
}

/** A plan or run ended without doing all that it was asked to. */
export class JobFailed extends TidemarkError {
  override name = 'JobFailed';

  constructor(readonly status: JobStatus) {
    const failures = status.models.flatMap(({ model, failure }) => (failure ? [`${model}: ${failure.message}`] : []));
    super(
      [
        status.phase === 'promoted'
          ? `${status.id} was promoted, but gaps could not be filled afterwards.`
          : `${status.id} ended as ${status.phase}.`,
        ...(failures.length > 0 ? failures : [status.error ?? []].flat()),
      ].join('\n'),
    );
  }
}

const PROGRESS_MILLIS = 250;

export function findJob(session: Session, written: string): Promise<JobHandle> {
  const id = jobIdIn(written);
  return session.read(async (tx, { id: warehouseId }) => {
    if (warehouseId === undefined || !(await readJob(tx, id)))
      throw new TidemarkError(`There is no plan or run ${written}; \`tidemark status\` lists them.`);
    return new JobHandle(session, id, warehouseId);
  });
}

/** A plan or a run. The work goes on whether or not anyone holds this. */
export class JobHandle {
  readonly workflowId: string;
  readonly #session: Session;

  /** @internal */
  constructor(
    session: Session,
    readonly id: string,
    warehouseId: string,
  ) {
    this.#session = session;
    this.workflowId = workflowIdOf(warehouseId, id);
  }

  /** Its page in the Temporal UI, where that is known. */
  async url(): Promise<string | undefined> {
    const server = await findServer(this.#session.config.env, this.#session.services);
    return server && workflowUrl(server, this.workflowId);
  }

  /** From the warehouse, so it answers even when Temporal does not. */
  async status(): Promise<JobStatus> {
    const status = await this.readStatus();
    if (status.finishedAt !== null) return status;
    const trouble = await findTrouble(this.#session, status);
    const latest = await this.readStatus();
    return { ...latest, notice: latest.notice ?? trouble ?? null };
  }

  /** As `status()`, without asking Temporal whether anything is working on it. */
  progress(): Promise<JobStatus> {
    return this.readStatus();
  }

  /** The models and sources that a plan deploys. Null for a run, and once the janitor has removed them. */
  graph(): Promise<AssetNode[] | null> {
    return readPlannedGraph(this.#session, this.id);
  }

  /** How each of its checks came out. A plan's include those that another job ran on the changed tables. */
  checks(): Promise<CheckTally[]> {
    return this.#session.read(async (tx) => {
      const changed = (await readSummary(tx, this.id))?.changes.filter(({ change }) => change !== 'metadata') ?? [];
      return readCheckTallies(
        tx,
        this.id,
        changed.map(({ model }) => model),
      );
    });
  }

  /** The plan as it was shown when it was applied. A run has none. */
  summary(): Promise<PlanSummary | null> {
    return this.#session.read((tx) => readSummary(tx, this.id));
  }

  /** Waits for the end, through any outage, and gives the last status whatever the outcome. */
  async wait({ onProgress, signal, untilApproval }: WaitOptions = {}): Promise<JobStatus> {
    const began = Date.now();
    const watch = new AbortController();
    let trouble: string | undefined;
    watchJob(this.#session, this.id, watch.signal, (found) => (trouble = found)).catch(() => undefined);
    let wake: (() => void) | undefined;
    untilEnded(this.#session, this.id, watch.signal).then(
      () => wake?.(),
      () => undefined,
    );
    const stopped = AbortSignal.any([watch.signal, ...(signal ? [signal] : [])]);
    const pause = () =>
      Promise.race([
        sleep(Math.min(PROGRESS_MILLIS, 20 + (Date.now() - began) / 4), undefined, { signal: stopped }),
        new Promise<void>((resolve) => (wake = resolve)),
      ]);
    let last: JobStatus | undefined;
    try {
      for (let shownAt = 0, movedAt = 0; ; await pause()) {
        try {
          const record = await readRecord(this.#session, this.id);
          const isOver = record.finishedAt !== null || (untilApproval === true && record.phase === 'awaiting_approval');
          if (!isOver && (!onProgress || Date.now() - shownAt < PROGRESS_MILLIS)) continue;
          const before = last;
          [last, shownAt] = [await this.readStatus(record), Date.now()];
          if (JSON.stringify(before?.models) !== JSON.stringify(last.models)) movedAt = shownAt;
          // A busy worker may be slow to answer, so work that moves is taken as proof of one.
          if (shownAt - movedAt < WATCH_MILLIS) trouble = undefined;
          onProgress?.(isOver ? last : { ...last, notice: last.notice ?? trouble ?? null });
          if (isOver) return last;
        } catch (error) {
          if (!isTransient(error)) throw error;
          if (last) onProgress?.({ ...last, notice: 'Waiting for PostgreSQL to come back.' });
        }
      }
    } finally {
      watch.abort();
    }
  }

  /** Waits for the end, and throws JobFailed unless the plan was promoted or the run completed. */
  async result(options: Omit<WaitOptions, 'untilApproval'> = {}): Promise<JobStatus> {
    const status = await this.wait(options);
    if (!status.succeeded) throw new JobFailed(status);
    return status;
  }

  /** An approval that comes before the build has ended is kept, and counts only if every check passes. */
  approve(decision: Decision = {}): Promise<void> {
    return this.decide('approve', decision);
  }

  /** Ends a plan without promoting it. */
  reject(decision: Decision = {}): Promise<void> {
    return this.decide('reject', decision);
  }

  /** The running batches commit, and no more begin. */
  async pause(): Promise<void> {
    await (await this.whileOpen()).signal(this.id, 'pause');
  }

  /** Goes on after a pause. */
  async resume(): Promise<void> {
    await (await this.whileOpen()).signal(this.id, 'resume');
  }

  /** Stops the running SQL. The batches that have committed are kept. */
  async cancel(): Promise<void> {
    const workflows = await this.whileOpen();
    if ((await workflows.stateOf(this.id)) === 'RUNNING') await workflows.cancel(this.id);
    else await finishJob(await this.#session.database(), { jobId: this.id, phase: 'cancelled' });
  }

  private async decide(verdict: 'approve' | 'reject', { by = this.#session.user, comment }: Decision): Promise<void> {
    const { type, phase } = await readRecord(this.#session, this.id);
    if (type === 'run') throw new TidemarkError(`${this.id} is a run; only plans are approved or rejected.`);
    if (phase === 'promoting' && verdict === 'reject')
      throw new TidemarkError(
        `${this.id} is already being promoted; \`tidemark cancel ${this.id}\` may still stop it.`,
      );
    await (await this.whileOpen()).signal(this.id, verdict, { by, comment });
  }

  private async whileOpen() {
    const { finishedAt, phase } = await readRecord(this.#session, this.id);
    if (finishedAt !== null) throw new TidemarkError(`${this.id} has already ended as ${phase}.`);
    const workflows = await this.#session.workflows();
    // A workflow that stores a job starts it a moment later.
    await waitUntil(async () => (await workflows.stateOf(this.id)) !== null, WATCH_MILLIS);
    return workflows;
  }

  private async readStatus(known?: JobRecord): Promise<JobStatus> {
    const record = known ?? (await readRecord(this.#session, this.id));
    return (await this.#session.database()).read((tx) => statusOf(tx, record, this.workflowId));
  }
}
