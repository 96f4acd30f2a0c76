import { Context } from '@temporalio/activity';
import type { CodeSite } from '../src/assets/runner.ts';
import { prepareAgenda } from '../src/deploy/agenda.ts';
import { compareRebuilt } from '../src/deploy/compare.ts';
import type { AgendaRequest, Ending, Task, Tick } from '../src/deploy/contract.ts';
import { reportingFailure } from '../src/deploy/failures.ts';
import { fillSlice } from '../src/deploy/fill.ts';
import { finishJob } from '../src/deploy/finish.ts';
import { runAfterAll } from '../src/deploy/hooks.ts';
import { promote } from '../src/deploy/promotion.ts';
import { repairViews } from '../src/deploy/repair.ts';
import { followPromotion } from '../src/deploy/scheduling.ts';
import { Store } from '../src/deploy/store.ts';
import { openScheduledRun } from '../src/deploy/tick.ts';
import type { OpenConnection } from '../src/foreign/connect.ts';
import { notifyApproval } from '../src/notify/jobs.ts';
import { updateJob, type JobUpdate } from '../src/state/jobs.ts';
import type { Database } from '../src/warehouse/database.ts';
import { attempt, toFailure } from './attempt.ts';
import { announcingFailure } from './chores.ts';
import { janitorActivities } from './janitor.ts';
import { countBatch, countFailure, countJob } from './metrics.ts';
import { reviewDiffActivities } from './review-diff.ts';
import { workerSchedules } from './schedules.ts';
import { sensorActivities } from './sensors.ts';
import type { Slots } from './slots.ts';
import { watchActivities } from './watch.ts';

export interface WorkerTraits {
  readonly slots: Slots;
  readonly site: CodeSite;
  readonly connections: OpenConnection;
  /** The worker has been told to stop. */
  readonly isStopping: () => boolean;
}

/** Names are prefixed, so that they can share a worker with anyone's. */
export function createActivities(database: Database, { slots, site, connections, isStopping }: WorkerTraits) {
  const resources = { database, store: new Store(database), slots, site, connections };
  const briefly = <T>(jobId: string, work: Promise<T>) =>
    work.catch((error: unknown) => {
      throw toFailure(error, jobId);
    });

  return {
    tidemarkPrepare: (request: AgendaRequest) =>
      attempt(
        resources,
        request.jobId,
        'prepare',
        reportingFailure((workplace) => prepareAgenda(workplace, request)),
      ),
    tidemarkFill: (task: Task) =>
      attempt(resources, task.jobId, task.model, (workplace) =>
        fillSlice(workplace, task, Context.current().info.attempt > 1, { isStopping, onBatch: countBatch }).catch(
          (error: unknown) => {
            countFailure(error);
            throw error;
          },
        ),
      ),
    tidemarkCompare: (planId: string) => attempt(resources, planId, 'compare', reportingFailure(compareRebuilt)),
    tidemarkSwitch: (planId: string, isOutpaced: boolean) =>
      attempt(
        resources,
        planId,
        'switch',
        reportingFailure((workplace) => promote(workplace, isOutpaced)),
      ),
    tidemarkRepair: (jobId: string, failed: readonly string[]) =>
      attempt(
        resources,
        jobId,
        'repair',
        reportingFailure((workplace) => repairViews(workplace, failed)),
      ),
    tidemarkAfterAll: (jobId: string, deploymentId: string) =>
      attempt(
        resources,
        jobId,
        'after_all',
        reportingFailure((workplace) => runAfterAll(workplace, deploymentId)),
      ),
    ...janitorActivities(database),
    ...reviewDiffActivities(resources),
    ...watchActivities(resources),
    ...sensorActivities(resources),

    // Local activities: they need no slot, so a pause or a cancellation never queues behind the SQL that it stops.
    tidemarkRecord: (jobId: string, update: JobUpdate) =>
      briefly(
        jobId,
        database.brief.transaction((tx) => updateJob(tx, jobId, update)),
      ),
    tidemarkAskApproval: (planId: string) =>
      briefly(
        planId,
        database.brief.transaction((tx) => notifyApproval(tx, planId)),
      ),
    tidemarkFinish: (ending: Ending) =>
      briefly(
        ending.jobId,
        finishJob(database.brief, ending).then((phase) => countJob(ending.jobId, phase)),
      ),
    tidemarkOpenRun: (tick: Tick) =>
      announcingFailure(
        database,
        { name: 'The schedule', environment: tick.environment },
        briefly(tick.runId, openScheduledRun(database, resources.store, tick)),
      ),
    tidemarkReschedule: (planId: string) =>
      briefly(
        planId,
        followPromotion(database, planId, () => workerSchedules(database)),
      ),
  };
}

export type Activities = ReturnType<typeof createActivities>;
