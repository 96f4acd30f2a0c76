import { syncEnvironment, syncJanitor } from '../deploy/scheduling.ts';
import { TidemarkError } from '../errors.ts';
import { readDeploymentId, saveRetention, setScheduled } from '../state/environments.ts';
import { distrustSchedules, lockSchedules, readSchedules, type ScheduleRecord } from '../state/schedules.ts';
import { isWatchId } from '../temporal/names.ts';
import { nextTick } from '../time/cron.ts';
import { toIso } from '../time/instant.ts';
import { nextPeriod } from '../time/period.ts';
import { readyWorkflows } from './launch.ts';
import { noSuchEnvironment, type Session } from './session.ts';

export interface ScheduleSummary {
  /** Temporal's id for it. */
  readonly id: string;
  /** Null for the janitor's. */
  readonly environment: string | null;
  /** It starts runs, looks at the SLAs, or cleans up. */
  readonly purpose: 'run' | 'sla' | 'janitor';
  readonly crons: readonly string[];
  readonly timeZone: string;
  /** `missing`: Temporal no longer has it, and `sync` makes it again. */
  readonly state: 'active' | 'paused' | 'missing';
  readonly lastTickAt: string | null;
  /** Null unless it is active. */
  readonly nextTickAt: string | null;
}

/** Whose schedules: an environment's, prod's by default, or the janitor's. */
export type ScheduleOwner = string | { readonly janitor: true };

export interface PauseOptions {
  /** The schedule that looks at the environment's SLAs, in place of those that run it. */
  readonly sla?: boolean;
}

export function purposeOf({ id, environment }: Pick<ScheduleRecord, 'id' | 'environment'>): ScheduleSummary['purpose'] {
  return environment === null ? 'janitor' : isWatchId(id) ? 'sla' : 'run';
}

/** Each call gives the schedules that it concerned. */
export class ScheduleControl {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** Makes an environment's schedules, which promotions then keep current, and the janitor's. */
  async sync(environment?: string): Promise<ScheduleSummary[]> {
    const session = this.#session;
    const name = session.environment(environment);
    const exists = await session.read(
      async (tx, { id }) => id !== undefined && (await readDeploymentId(tx, name)) !== null,
    );
    if (!exists) throw noSuchEnvironment(name);
    const { schedules } = await readyWorkflows(session, { allowNoWorker: true });
    const database = await session.database();
    await database.transaction(async (tx) => {
      await distrustSchedules(tx, name);
      await setScheduled(tx, name, true);
      await saveRetention(tx, session.retention);
    });
    await syncEnvironment(database, schedules, name);
    await syncJanitor(database, schedules, true);
    return this.summarize([...(await this.records(name)), ...(await this.records(null))]);
  }

  /** Without an environment, all of them and the janitor's. */
  async list(environment?: string): Promise<ScheduleSummary[]> {
    return this.summarize(
      await this.records(environment === undefined ? undefined : this.#session.environment(environment)),
    );
  }

  /** No more runs start. One that has started goes on, and the SLAs are still watched. */
  pause(owner?: ScheduleOwner, { sla = false }: PauseOptions = {}): Promise<ScheduleSummary[]> {
    return this.setPaused(this.nameOf(owner), true, sla);
  }

  /** The next tick fills what came due during the pause. */
  resume(owner?: ScheduleOwner, { sla = false }: PauseOptions = {}): Promise<ScheduleSummary[]> {
    return this.setPaused(this.nameOf(owner), false, sla);
  }

  /** The janitor's goes with the last environment's. Gives the ids of those that were deleted. */
  async delete(owner?: ScheduleOwner): Promise<string[]> {
    const name = this.nameOf(owner);
    await this.requireSome(name);
    const before = await this.records();
    const [database, { schedules }] = [await this.#session.database(), await this.#session.workflows()];
    if (name !== null) {
      await database.transaction((tx) => setScheduled(tx, name, false));
      await syncEnvironment(database, schedules, name);
    }
    if (name === null || (await this.records()).every(({ environment }) => environment === null))
      await syncJanitor(database, schedules, false);
    const left = new Set((await this.records()).map(({ id }) => id));
    return before.map(({ id }) => id).filter((id) => !left.has(id));
  }

  private nameOf(owner: ScheduleOwner | undefined): string | null {
    return typeof owner === 'object' ? null : this.#session.environment(owner);
  }

  private async setPaused(name: string | null, isPaused: boolean, isWatch: boolean): Promise<ScheduleSummary[]> {
    await this.requireSome(name);
    if (isWatch && !(await this.records(name)).some(({ id }) => isWatchId(id)))
      throw new TidemarkError(`No schedule watches an SLA of ${name ?? 'the janitor'}.`);
    const [database, { schedules }] = [await this.#session.database(), await this.#session.workflows()];
    const note = `${isPaused ? 'Paused' : 'Resumed'} by ${this.#session.user}`;
    await database.transaction(async (tx) => {
      // A promotion may be replacing them.
      await lockSchedules(tx, name);
      for (const { id, environment } of await readSchedules(tx))
        if (environment === name && isWatchId(id) === isWatch) await schedules.setPaused(id, isPaused, note);
    });
    return this.summarize(await this.records(name));
  }

  private async requireSome(name: string | null): Promise<void> {
    if ((await this.records(name)).length > 0) return;
    throw new TidemarkError(
      name === null
        ? 'The janitor has no schedule; `tidemark schedule sync` makes it.'
        : `${name} has no schedules; \`tidemark schedule sync ${name}\` makes them.`,
    );
  }

  private async records(name?: string | null): Promise<ScheduleRecord[]> {
    const all = await this.#session.read(async (tx, { id }) => (id === undefined ? [] : readSchedules(tx)));
    return all.filter(({ environment }) => name === undefined || environment === name);
  }

  private summarize(records: readonly ScheduleRecord[]): Promise<ScheduleSummary[]> {
    return Promise.all(
      records.map(async ({ id, environment, crons, zone }) => {
        const found = await (await this.#session.workflows()).schedules.stateOf(id);
        const state = !found ? 'missing' : found.isPaused ? 'paused' : 'active';
        const ticks =
          state === 'active'
            ? crons.map((cron) => nextPeriod(cron, Date.now()) ?? nextTick({ cron, cronZone: zone }, Date.now()))
            : [];
        return {
          ...{ id, environment, crons, timeZone: zone },
          purpose: purposeOf({ id, environment }),
          state,
          lastTickAt: found?.lastTick === undefined ? null : toIso(found.lastTick - (found.lastTick % 1000)),
          nextTickAt: ticks.length > 0 ? toIso(Math.min(...ticks)) : null,
        };
      }),
    );
  }
}
