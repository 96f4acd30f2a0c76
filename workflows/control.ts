import {
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  setHandler,
  sleep,
  workflowInfo,
  type ChildWorkflowHandle,
  type Workflow,
  type WorkflowResultType,
} from '@temporalio/workflow';

const pauseSignal = defineSignal('pause');
const resumeSignal = defineSignal('resume');
const cancelSignal = defineSignal('cancel');
const statusQuery = defineQuery<Record<string, unknown>>('status');

/** Leaves room for the children in flight to finish below Temporal's warning at 10,240 events. */
const EVENTS_BEFORE_CONTINUING = 6000;

export function isHistoryLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > EVENTS_BEFORE_CONTINUING;
}

interface ControlOptions {
  readonly isPaused?: boolean;
  readonly status: () => Record<string, unknown>;
  /** Tells the running batches, which read it from the warehouse. */
  readonly recordPause?: (isPaused: boolean) => Promise<void>;
}

/** Gives a workflow `status`, `pause`, `resume` and `cancel`, and passes them on to its children. */
export class Control {
  isPaused: boolean;
  readonly #scope = new CancellationScope();
  readonly #children = new Set<ChildWorkflowHandle<Workflow>>();
  #announcements: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: ControlOptions) {
    this.isPaused = options.isPaused ?? false;
    setHandler(statusQuery, () => ({ ...options.status(), paused: this.isPaused }), {
      description: 'What it is doing now',
    });
    setHandler(
      pauseSignal,
      () => {
        this.setPaused(true);
      },
      { description: 'Stop after the batches that are running' },
    );
    setHandler(
      resumeSignal,
      () => {
        this.setPaused(false);
      },
      { description: 'Go on after a pause' },
    );
    setHandler(
      cancelSignal,
      () => {
        this.cancel();
      },
      { description: 'Stop the running SQL and end. Committed batches are kept' },
    );
  }

  get isCancelled(): boolean {
    return this.#scope.consideredCancelled;
  }

  cancel(): void {
    this.#scope.cancel();
  }

  run<T>(work: () => Promise<T>): Promise<T> {
    return this.#scope.run(work);
  }

  async untilResumed(): Promise<void> {
    await condition(() => !this.isPaused);
  }

  /** An activity saw the pause. The signal may still be on its way here, or the resume on its way there. */
  async yieldToPause(): Promise<void> {
    await sleep('500ms');
    await this.untilResumed();
  }

  /** Before continuing as new, which would lose a pause that is not recorded yet. */
  async settle(): Promise<void> {
    for (let latest; latest !== this.#announcements;) await (latest = this.#announcements);
  }

  async supervise<W extends Workflow>(child: ChildWorkflowHandle<W>): Promise<WorkflowResultType<W>> {
    this.#children.add(child);
    try {
      if (this.isPaused) this.announce();
      return await child.result();
    } finally {
      this.#children.delete(child);
    }
  }

  private setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    this.announce();
  }

  /** One at a time, so that a quick pause and resume arrive in order. A child may have ended meanwhile. */
  private announce(): void {
    this.#announcements = this.#announcements
      .then(async () => {
        await this.options.recordPause?.(this.isPaused);
        await Promise.allSettled(
          Array.from(this.#children, (child) => child.signal(this.isPaused ? pauseSignal : resumeSignal)),
        );
      })
      .catch(() => undefined);
  }
}
