import { TidemarkError } from '../errors.ts';
import { sensorsOf } from '../model/sensors.ts';
import { forgetRunKeys, readSensorStates, saveSensorState, UNTICKED } from '../state/sensors.ts';
import { toIso } from '../time/instant.ts';
import { suggest } from '../words.ts';
import { readServed } from './deployed.ts';
import { newId } from './ids.ts';
import { readyWorkflows } from './launch.ts';
import type { Session } from './session.ts';

export interface SensorSummary {
  readonly name: string;
  readonly environment: string;
  readonly models: readonly string[];
  readonly holds: boolean;
  readonly everySeconds: number;
  readonly cursor: string | null;
  /** As of its last tick. */
  readonly readyUntil: string | null;
  readonly lastTickAt: string | null;
  /** Why its last tick failed. */
  readonly error: string | null;
  /** The latest run that it started. */
  readonly lastRunId: string | null;
}

export interface SensorOptions {
  /** Default: prod. */
  readonly environment?: string;
}

/** An environment's deployed sensors. Its schedules tick them. */
export class SensorControl {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** The sensors that an environment has deployed. */
  list({ environment }: SensorOptions = {}): Promise<SensorSummary[]> {
    const name = this.#session.environment(environment);
    return this.#session.read(async (tx, state) => {
      const { graph } = await readServed(this.#session, tx, state, name);
      const states = await readSensorStates(tx, name);
      return sensorsOf(graph).map(({ name: sensor, models, holds, every }) => {
        const { cursor, readyUntil, tickedAt, error, lastRun } = states.get(sensor) ?? UNTICKED;
        const lastTickAt = tickedAt === null ? null : toIso(tickedAt - (tickedAt % 1000));
        return {
          ...{ name: sensor, environment: name, models, holds, everySeconds: every / 1000 },
          ...{ cursor, readyUntil, lastTickAt, error, lastRunId: lastRun },
        };
      });
    });
  }

  /** Evaluates one sensor now, or all, on a worker. It does not wait for the runs that they start. */
  async tick(sensor?: string, options: SensorOptions = {}): Promise<(SensorSummary & { runId: string | null })[]> {
    const environment = this.#session.environment(options.environment);
    const sensors = (await this.chosen(sensor, options)).map(({ name }) => name);
    const workflows = await readyWorkflows(this.#session, {});
    const results = await workflows.tickSensors(newId('sense'), { environment, sensors });
    return (await this.chosen(sensor, options)).map((summary) => ({
      ...summary,
      runId: results.find((result) => result.sensor === summary.name)?.runId ?? null,
    }));
  }

  /** Forgets a sensor's run keys and `readyUntil`, and clears its cursor or sets it. */
  async reset(sensor: string, options: SensorOptions & { readonly cursor?: string } = {}): Promise<SensorSummary[]> {
    const environment = this.#session.environment(options.environment);
    await this.chosen(sensor, options);
    const database = await this.#session.database();
    await database.transaction(async (tx) => {
      for (let isSaved = false; !isSaved;) {
        const { revision } = (await readSensorStates(tx, environment)).get(sensor) ?? UNTICKED;
        const state = { ...UNTICKED, revision, cursor: options.cursor ?? null };
        isSaved = await saveSensorState(tx, environment, sensor, state);
      }
      await forgetRunKeys(tx, environment, sensor);
    });
    return this.chosen(sensor, options);
  }

  private async chosen(sensor: string | undefined, options: SensorOptions): Promise<SensorSummary[]> {
    const all = await this.list(options);
    const found = all.filter(({ name }) => name === (sensor ?? name));
    if (sensor === undefined || found.length > 0) return found;
    const names = all.map(({ name }) => name);
    const hint = suggest(sensor, names) ?? 'A sensor is deployed by `tidemark plan`.';
    throw new TidemarkError(`${this.#session.environment(options.environment)} has no sensor ${sensor}. ${hint}`);
  }
}
