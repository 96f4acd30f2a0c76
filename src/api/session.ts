import { userInfo } from 'node:os';
import { TidemarkError } from '../errors.ts';
import { ensureWorker } from '../local/worker.ts';
import { environmentName } from '../model/environment.ts';
import type { Retention } from '../model/retention.ts';
import type { Config, ProjectLocation } from '../project/config.ts';
import { Site } from '../site.ts';
import { installState, readWarehouseState, type WarehouseState } from '../state/schema.ts';
import type { Workflows } from '../temporal/client.ts';
import { ensureServer } from '../temporal/server.ts';
import type { Database } from '../warehouse/database.ts';
import type { Transaction } from '../warehouse/transaction.ts';

/** Made on first use, and again after a failure. */
class Lazy<T> {
  value?: Promise<T>;

  constructor(private readonly make: () => Promise<T>) {}

  get(): Promise<T> {
    return (this.value ??= this.make().catch((error: unknown) => {
      this.value = undefined;
      throw error;
    }));
  }
}

/** The connections of one client. Nothing is started or loaded before it is needed. */
export class Session extends Site {
  readonly #database = new Lazy(() => this.openDatabase());
  readonly #workflows = new Lazy(() => this.connectTemporal());

  constructor(
    readonly location: ProjectLocation,
    config: Config,
    report?: (message: string) => void,
  ) {
    super(config, report);
  }

  database(): Promise<Database> {
    return this.#database.get();
  }

  /** Also installs our schema and, beside a local Temporal, starts a worker. */
  workflows(): Promise<Workflows> {
    return this.#workflows.get();
  }

  /** Reads our state, which a warehouse has only once something has been applied: `id` tells. */
  async read<T>(work: (tx: Transaction, state: WarehouseState) => Promise<T>): Promise<T> {
    return (await this.database()).read(async (tx) => work(tx, await readWarehouseState(tx)));
  }

  environment(written: string | undefined): string {
    return written === undefined ? this.config.default_target_environment : environmentName(written);
  }

  get retention(): Retention {
    const { environment_ttl, snapshot_ttl, pinned_environments } = this.config;
    return { environmentTtl: environment_ttl, snapshotTtl: snapshot_ttl, pinned: pinned_environments };
  }

  /** Who is acting. It is a claim: Temporal and PostgreSQL do the access control. */
  get user(): string {
    const { env } = this.config;
    try {
      return env.TIDEMARK_USER ?? userInfo().username;
    } catch {
      return env.USER ?? 'unnamed';
    }
  }

  async close(): Promise<void> {
    const opened = [this.#workflows.value, this.#database.value];
    this.#workflows.value = this.#database.value = undefined;
    await Promise.allSettled(opened.map(async (resource) => (await resource)?.close()));
  }

  private async connectTemporal(): Promise<Workflows> {
    const database = await this.database();
    const [{ Workflows }, state, server] = await Promise.all([
      import('../temporal/client.ts'),
      installState(database),
      ensureServer(this.config.env, this.services),
    ]);
    if (server.isLocal) {
      const settings = [await this.connection(), state.id, server.address];
      await ensureWorker(this.services, this.config, {
        warehouse: `${this.hasLocalDatabase ? 'local' : database.server}/${state.database}`,
        settings,
        dotenv: this.location.dotenv,
      });
    }
    return Workflows.connect(server, state.id);
  }
}

export function noSuchEnvironment(name: string): TidemarkError {
  return new TidemarkError(`There is no environment ${name}; \`tidemark plan ${name}\` makes it.`);
}
