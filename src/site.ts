import { ensurePostgres } from './local/postgres.ts';
import { Services } from './local/service.ts';
import type { Connection } from './project/config-schema.ts';
import type { Config } from './project/config.ts';
import { namesServer } from './warehouse/connection.ts';
import { Database } from './warehouse/database.ts';

/** Where a project runs: on the warehouse that it names, or else on one of its own. */
export class Site {
  readonly services: Services;

  constructor(
    readonly config: Config,
    report: (message: string) => void = () => undefined,
  ) {
    this.services = new Services(config.root, report);
  }

  get hasLocalDatabase(): boolean {
    return !namesServer(this.config.connection) && !this.config.env.TIDEMARK_DATABASE_URL;
  }

  /** Starts the local PostgreSQL, if that is the warehouse. */
  async connection(): Promise<Connection> {
    const { connection, env } = this.config;
    if (namesServer(connection)) return connection;
    return {
      ...connection,
      url: this.hasLocalDatabase ? await ensurePostgres(this.services, env) : env.TIDEMARK_DATABASE_URL,
    };
  }

  async openDatabase(poolSize?: number): Promise<Database> {
    return Database.open(await this.connection(), this.config.root, poolSize);
  }
}
