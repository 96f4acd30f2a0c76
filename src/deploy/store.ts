import type { CodeSite } from '../assets/runner.ts';
import type { OpenConnection } from '../foreign/connect.ts';
import type { Deployment } from '../model/environment.ts';
import { definitionsOf, readDeployment, readStamp } from '../state/deployments.ts';
import { awaitRequest, NoSuchJob } from '../state/job-arrival.ts';
import type { JobRequest } from '../state/jobs.ts';
import type { Database } from '../warehouse/database.ts';

export interface Job extends JobRequest {
  readonly id: string;
}

/** One that floats has a stamp, to tell when its boundaries have moved. */
type Stamped = Deployment & { readonly stamp?: string };

/** Keeps the latest few of values that seldom change. Callers that ask at the same time share one read. */
class Cache<T> {
  readonly #values = new Map<string, Promise<T>>();

  constructor(
    private readonly size: number,
    private readonly load: (id: string) => Promise<T>,
    private readonly isOutdated?: (value: T) => Promise<boolean>,
  ) {}

  async get(id: string): Promise<T> {
    const value = await this.remembered(id);
    if (!(await this.isOutdated?.(value))) return value;
    this.#values.delete(id);
    return this.remembered(id);
  }

  private remembered(id: string): Promise<T> {
    const value =
      this.#values.get(id) ??
      this.load(id).catch((error: unknown) => {
        this.#values.delete(id);
        throw error;
      });
    this.#values.delete(id);
    this.#values.set(id, value);
    const [oldest] = this.#values.keys();
    if (this.#values.size > this.size && oldest !== undefined) this.#values.delete(oldest);
    return value;
  }
}

/** A worker's memory of jobs and deployments, so that a step does not read the whole graph again. */
export class Store {
  readonly jobs: Cache<Job>;
  readonly deployments: Cache<Stamped>;

  constructor(database: Database) {
    // Deployments have most of their definitions in common, so they share them.
    let latest: Deployment | undefined;
    this.deployments = new Cache<Stamped>(
      6,
      (id) =>
        database.read(async (tx) => {
          const deployment = (latest = await readDeployment(tx, id, definitionsOf(latest)));
          return deployment.isFloating ? { ...deployment, stamp: await readStamp(tx, id) } : deployment;
        }),
      async ({ id, stamp }) => stamp !== undefined && stamp !== (await database.read((tx) => readStamp(tx, id))),
    );
    this.jobs = new Cache(100, async (id) => {
      const request = await awaitRequest(database, id);
      if (!request) throw new NoSuchJob(`This worker's database has no job ${id}.`);
      return { id, ...request };
    });
  }
}

/** What one activity works with. */
export interface Workplace {
  /** Its transactions are tagged with the attempt. */
  readonly database: Database;
  readonly store: Store;
  readonly job: Job;
  readonly signal: AbortSignal;
  readonly connections?: OpenConnection;
  /** Runs more SQL beside the activity's own, if the worker has a slot to spare. */
  readonly borrowSlot: <T>(work: () => Promise<T>) => Promise<T> | undefined;
  readonly site: CodeSite;
}
