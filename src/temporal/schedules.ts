import {
  DAYS_OF_WEEK,
  MONTHS,
  ScheduleNotFoundError,
  type CalendarSpec,
  type Client,
  type ScheduleOptions,
} from '@temporalio/client';
import type { JanitorInput } from '../../workflows/janitor.ts';
import type { SenseInput } from '../../workflows/sense.ts';
import type { TickInput } from '../../workflows/tick.ts';
import type { WatchInput } from '../../workflows/watch.ts';
import type { ScheduleRecord } from '../state/schedules.ts';
import { calendarsOf, type Calendar } from '../time/calendar.ts';
import { periodIn } from '../time/period.ts';
import { isWatchId, taskQueueOf } from './names.ts';

export interface ScheduleState {
  readonly isPaused: boolean;
  readonly lastTick?: number;
}

/**
 * One run fills every gap, so one waiting tick stands for any number, after an outage as during a long run. The
 * window is long because the only tick of a monthly cron must not lapse.
 */
const POLICIES = { overlap: 'BUFFER_ONE', catchupWindow: '365 days', pauseOnFailure: false } as const;

/** The Temporal Schedules of one warehouse. */
export class Schedules {
  constructor(
    private readonly client: Client,
    readonly warehouseId: string,
    /** Gives a request its deadline, and its errors their meaning. */
    private readonly call: <T>(request: () => Promise<T>) => Promise<T>,
  ) {}

  /** Nothing if Temporal has no such Schedule. */
  stateOf(id: string): Promise<ScheduleState | undefined> {
    return this.call(async () => {
      const found = await this.client.schedule.getHandle(id).describe().catch(unlessMissing);
      return found && { isPaused: found.state.paused, lastTick: found.info.recentActions.at(-1)?.takenAt.getTime() };
    });
  }

  async create(record: ScheduleRecord, isPaused: boolean): Promise<void> {
    const options = { scheduleId: record.id, ...this.optionsOf(record), state: { paused: isPaused } };
    await this.call(() => this.client.schedule.create(options));
  }

  /** One that is paused stays so. */
  update(record: ScheduleRecord): Promise<void> {
    const options = this.optionsOf(record);
    return this.call(() => this.client.schedule.getHandle(record.id).update(({ state }) => ({ ...options, state })));
  }

  setPaused(id: string, isPaused: boolean, note: string): Promise<void> {
    const handle = this.client.schedule.getHandle(id);
    return this.call(() => (isPaused ? handle.pause(note) : handle.unpause(note)).catch(unlessMissing));
  }

  delete(id: string): Promise<void> {
    return this.call(() => this.client.schedule.getHandle(id).delete().catch(unlessMissing));
  }

  private optionsOf({
    id,
    environment,
    zone,
    crons,
  }: ScheduleRecord): Pick<ScheduleOptions, 'spec' | 'action' | 'policies'> {
    const periods = crons.flatMap((cron) => periodIn(cron) ?? []);
    if (environment !== null && periods.length > 0) {
      return {
        spec: { intervals: periods.map((every) => ({ every })) },
        action: {
          ...{ type: 'startWorkflow', workflowId: id, taskQueue: taskQueueOf(this.warehouseId) },
          workflowType: 'tidemarkSense',
          args: [{ environment } satisfies SenseInput],
          staticSummary: `Tick the sensors of ${environment}`,
        },
        // A sensor's next tick is soon, and sees all that the missed ones would have.
        policies: { ...POLICIES, catchupWindow: '1 minute' },
      };
    }
    const calendars = crons.flatMap((cron) =>
      calendarsOf({ cron, cronZone: zone }, Date.now()).map((calendar) => specOf(calendar, cron)),
    );
    const start = workflowOf(id, environment);
    return {
      spec: { calendars, timezone: zone },
      action: { type: 'startWorkflow', workflowId: id, taskQueue: taskQueueOf(this.warehouseId), ...start },
      policies: POLICIES,
    };
  }
}

function workflowOf(id: string, environment: string | null) {
  if (environment === null)
    return { workflowType: 'tidemarkJanitor', args: [{} satisfies JanitorInput], staticSummary: 'Scheduled janitor' };
  const args = [{ environment } satisfies TickInput & WatchInput];
  return isWatchId(id)
    ? { workflowType: 'tidemarkWatch', args, staticSummary: `Look at the SLAs of ${environment}` }
    : { workflowType: 'tidemarkTick', args, staticSummary: `Look for what is due in ${environment}` };
}

/** Temporal's own cron strings differ from the models': no L or #, and a day must match the weekday too. */
function specOf({ minutes, hours, days, months, weekdays }: Calendar, cron: string): CalendarSpec {
  return {
    comment: cron.slice(0, 200),
    minute: [...minutes],
    hour: hours.length === 24 ? '*' : [...hours],
    dayOfMonth: days ? [...days] : '*',
    month: months ? MONTHS.filter((_, i) => months.includes(i + 1)) : '*',
    dayOfWeek: weekdays ? DAYS_OF_WEEK.filter((_, i) => weekdays.includes(i)) : '*',
  };
}

function unlessMissing(error: unknown): undefined {
  if (error instanceof ScheduleNotFoundError) return undefined;
  throw error;
}
