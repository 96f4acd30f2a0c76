import { Problems, TidemarkError } from '../errors.ts';
import type { JanitorReport } from '../janitor/report.ts';
import type { PlanSummary } from '../plan/plan.ts';
import { readConfig, type ProjectLocation } from '../project/config.ts';
import { loadProject } from '../project/load.ts';
import { invalidate, runJanitor, type InvalidateOptions, type JanitorOptions } from './janitor.ts';
import { findJob, type JobHandle } from './job-handle.ts';
import { draftPlan, type Draft, type PlanOptions, type RevertOptions } from './planner.ts';
import { draftReplay, type ReplayOptions } from './quarantine.ts';
import { ScheduleControl } from './schedules.ts';
import { SensorControl } from './sensors.ts';
import { startServices, type LocalServices } from './services.ts';
import { Session } from './session.ts';
import { submitPlan, submitRun, type ApplyOptions, type RunOptions } from './submit.ts';
import { WarehouseClient } from './warehouse-client.ts';

export interface ConnectOptions extends ProjectLocation {
  /** Told when a local service is being installed or started. */
  readonly onNotice?: (message: string) => void;
}

/** Plain data. Applying it runs the definitions as they were when it was made, whatever the files say since. */
export type Plan = PlanSummary;

/** Opens a project. It connects to servers, or starts local ones, only when a call needs them. */
export async function connect(options: ConnectOptions = {}): Promise<Tidemark> {
  const problems = new Problems();
  const config = readConfig(options, problems);
  // This throws the config's problems together with the rest of the project's.
  if (!problems.isEmpty) await loadProject(options);
  return new Tidemark(new Session({ ...options, project: config.root }, config, options.onNotice));
}

/** A project and its warehouse. Where an environment is optional, the default is prod. */
export class Tidemark extends WarehouseClient {
  readonly #session: Session;
  readonly #drafts = new WeakMap<Plan, Draft>();

  /** @internal */
  constructor(session: Session) {
    super(session);
    this.#session = session;
  }

  /** Compares the project's files with an environment. It writes nothing and needs no Temporal. */
  async plan(environment?: string, options: PlanOptions = {}): Promise<Plan> {
    return this.#keep(await draftPlan(this.#session, this.#session.environment(environment), options));
  }

  /** A plan back to an earlier deployment. Its tables are still there, so only what has come due since is computed. */
  async revert(environment?: string, { to, ...options }: RevertOptions = {}): Promise<Plan> {
    return this.#keep(
      await draftPlan(this.#session, this.#session.environment(environment), options, { revertTo: to }),
    );
  }

  /** A plan that computes again the intervals in which a model has rows in quarantine. */
  async replay(model: string, options: ReplayOptions = {}): Promise<Plan> {
    return this.#keep(await draftReplay(this.#session, model, options));
  }

  /** Starts carrying out a plan, and returns at once. */
  async apply(plan: Plan, options: ApplyOptions = {}): Promise<JobHandle> {
    const draft = this.#drafts.get(plan);
    if (!draft) throw new TidemarkError('apply() takes the object that plan() of the same client returned.');
    return this.job(await submitPlan(this.#session, draft, options));
  }

  /** Starts filling the gaps of an environment with its deployed definitions, and returns at once. */
  async run(environment?: string, options: RunOptions = {}): Promise<JobHandle> {
    return this.job(await submitRun(this.#session, this.#session.environment(environment), options));
  }

  /** A plan or run, by its id or its workflow's. */
  job(id: string): Promise<JobHandle> {
    return findJob(this.#session, id);
  }

  /** The Temporal Schedules that run environments by their models' crons. */
  get schedules(): ScheduleControl {
    return new ScheduleControl(this.#session);
  }

  /** Lists, ticks and resets an environment's sensors. */
  get sensors(): SensorControl {
    return new SensorControl(this.#session);
  }

  /** Removes expired environments, and the tables and records that nothing uses. It waits for the end. */
  janitor(options: JanitorOptions = {}): Promise<JanitorReport> {
    return runJanitor(this.#session, options);
  }

  /** Makes an environment expire now. The janitor's next pass deletes it, unless `sync` does so at once. */
  invalidate(environment: string, options: InvalidateOptions = {}): Promise<void> {
    return invalidate(this.#session, this.#session.environment(environment), options);
  }

  /** Starts the local services that the project needs, and waits until they are ready. */
  up(): Promise<LocalServices> {
    return startServices(this.#session);
  }

  /** Stops the local services. Their data stays, and open plans go on when they start again. */
  async down(): Promise<string[]> {
    await this.#session.close();
    return this.#session.services.stopAll();
  }

  /** Closes this client's connections. Local services and running work go on. */
  close(): Promise<void> {
    return this.#session.close();
  }

  #keep(draft: Draft): Plan {
    this.#drafts.set(draft.summary, draft);
    return draft.summary;
  }
}
