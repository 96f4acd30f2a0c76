import { ApplicationFailure, CancellationScope, condition, startChild, workflowInfo } from '@temporalio/workflow';
import type { Agenda } from '../src/deploy/contract.ts';
import type { Stage } from '../src/plan/forecast.ts';
import type { Step } from '../src/plan/steps.ts';
import { listSome } from '../src/words.ts';
import { tidemarkAfterAll, tidemarkCompare, tidemarkPrepare, tidemarkRepair } from './activities.ts';
import { fillInSlices, tidemarkBackfill, type FillResult } from './backfill.ts';
import { isHistoryLong, type Control } from './control.ts';

/** The worker's slots limit the SQL. This keeps a workflow task small and far from Temporal's limit on children. */
const MAX_IN_FLIGHT = 200;

/** `interrupted`: the history is long, and the caller must continue as new. */
export type StageResult = 'done' | 'superseded' | 'interrupted';

/** Works through a stage's models in graph order. A failed model stops only its descendants. */
export class StageRunner {
  readonly building = new Set<string>();
  failed: readonly string[];
  done = 0;
  total = 0;

  constructor(
    private readonly jobId: string,
    private readonly control: Control,
    failed: readonly string[] = [],
    private readonly onProgress?: () => void,
  ) {
    this.failed = failed;
  }

  get status(): Record<string, unknown> {
    return { building: [...this.building], done: this.done, total: this.total, failed: this.failed };
  }

  /** Throws once everything else is done, if any model failed. */
  async run(stage: Stage): Promise<StageResult> {
    for (;;) {
      if (isHistoryLong()) return 'interrupted';
      await this.control.untilResumed();
      const request = { jobId: this.jobId, stage, failed: this.failed };
      const agenda = await tidemarkPrepare.executeWithOptions({ summary: 'Make tables and views, and find the gaps' }, [
        request,
      ]);
      if (!agenda) return 'superseded';
      this.failed = agenda.failed;
      this.total = this.done + agenda.steps.length;
      if (!(await this.takeSteps(agenda, stage))) continue;

      if (agenda.needsRepair)
        await tidemarkRepair.executeWithOptions({ summary: 'Publish the views that vanished' }, [
          this.jobId,
          this.failed,
        ]);
      if (this.failed.length > 0)
        throw ApplicationFailure.nonRetryable(`${listSome(this.failed)} failed.`, 'ModelsFailed');
      if (agenda.needsComparison)
        await tidemarkCompare.executeWithOptions({ summary: 'Compare the rebuilt tables with the old ones' }, [
          this.jobId,
        ]);
      if (agenda.hasAfterAll)
        await tidemarkAfterAll.executeWithOptions({ summary: 'Run after_all' }, [this.jobId, agenda.deploymentId]);
      return 'done';
    }
  }

  /** Gives false if the agenda must be made again. */
  private async takeSteps(agenda: Agenda, stage: Stage): Promise<boolean> {
    const nodes = agenda.steps.map((step) => ({ step, awaited: step.after.length, followers: [] as number[] }));
    nodes.forEach(({ step }, position) => {
      for (const earlier of step.after) nodes[earlier]?.followers.push(position);
    });
    const ready = nodes.filter(({ awaited }) => awaited === 0);
    const state = { isCurrent: true };

    const launch = async ({ step, followers }: (typeof nodes)[number]) => {
      this.building.add(step.model);
      try {
        if ((await this.take(step, agenda, stage)) === 'outdated') state.isCurrent = false;
        else this.done++;
        for (const follower of followers.flatMap((position) => nodes[position] ?? []))
          if (--follower.awaited === 0) ready.push(follower);
      } catch {
        if (!this.control.isCancelled) this.failed = [...this.failed, step.model];
      }
      this.building.delete(step.model);
      this.onProgress?.();
    };
    const mayLaunch = () => ready.length > 0 && state.isCurrent && !isHistoryLong();
    const canLaunch = () => mayLaunch() && !this.control.isPaused && this.building.size < MAX_IN_FLIGHT;

    try {
      while (mayLaunch() || this.building.size > 0) {
        if (canLaunch()) for (const node of ready.splice(0, MAX_IN_FLIGHT - this.building.size)) void launch(node);
        this.onProgress?.();
        await condition(() => canLaunch() || (this.building.size === 0 && !mayLaunch()));
      }
    } finally {
      // A cancelled job ends only when its SQL has.
      await CancellationScope.nonCancellable(() => condition(() => this.building.size === 0));
    }
    return state.isCurrent && ready.length === 0;
  }

  private async take(
    { model, due, writes, label, isBackfill }: Step,
    { deploymentId }: Agenda,
    stage: Stage,
  ): Promise<FillResult> {
    const task = { jobId: this.jobId, deploymentId, stage, model, due, writes };
    if (!isBackfill) return fillInSlices(task, label, this.control);
    const child = await startChild(tidemarkBackfill, {
      workflowId: `${workflowInfo().workflowId}/${model}`,
      staticSummary: `${model} ${label}`,
      args: [{ task, label }],
    });
    return this.control.supervise(child);
  }
}
