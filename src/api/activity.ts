import { basename } from 'node:path';
import { required } from '../errors.ts';
import { readJobTotals, type JobTotals } from '../state/asset-history.ts';
import { listJobs, type JobRecord } from '../state/jobs.ts';
import { readSchedules } from '../state/schedules.ts';
import { workflowIdOf } from '../temporal/names.ts';
import { findServer, scheduleUrl, workflowUrl } from '../temporal/server.ts';
import { purposeOf, type ScheduleSummary } from './schedules.ts';
import type { Session } from './session.ts';

interface Linked {
  /** Its page in the Temporal UI, where that is known. */
  readonly url: string | null;
}

export interface Activity {
  /** Every plan and run that is open, and the latest others, newest first. */
  readonly jobs: readonly (JobRecord & JobTotals & Linked)[];
  /** As they were last sent to Temporal. `schedules.list()` asks Temporal how they stand. */
  readonly schedules: readonly (Pick<ScheduleSummary, 'id' | 'environment' | 'purpose' | 'crons' | 'timeZone'> &
    Linked)[];
}

export interface ActivityOptions {
  /** How many of the latest jobs to give, besides the open ones. Default: 50. */
  readonly limit?: number;
  /** Default: both. */
  readonly type?: JobRecord['type'];
}

export async function readActivity(session: Session, { limit = 50, type }: ActivityOptions): Promise<Activity> {
  const server = await findServer(session.config.env, session.services);
  return session.read(async (tx, { id: warehouseId }) => {
    if (warehouseId === undefined) return { jobs: [], schedules: [] };
    const jobs = await listJobs(tx, limit, type);
    const ids = jobs.map(({ id }) => id);
    const totals = await readJobTotals(tx, ids);
    return {
      jobs: jobs.map((job) => ({
        ...job,
        ...required(totals.get(job.id), 'totals'),
        url: (server && workflowUrl(server, workflowIdOf(warehouseId, job.id))) ?? null,
      })),
      schedules: (await readSchedules(tx)).map(({ zone, ...schedule }) => ({
        ...schedule,
        purpose: purposeOf(schedule),
        timeZone: zone,
        url: (server && scheduleUrl(server, schedule.id)) ?? null,
      })),
    };
  });
}

export interface Identity {
  /** The name of the project's folder. */
  readonly project: string;
  /** In whose name this client plans and approves. */
  readonly user: string;
  readonly defaultEnvironment: string;
}

export function identityOf(session: Session): Identity {
  return {
    project: basename(session.config.root),
    user: session.user,
    defaultEnvironment: session.environment(undefined),
  };
}
