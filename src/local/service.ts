import { spawn } from 'node:child_process';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { TidemarkError } from '../errors.ts';
import { builtFile } from '../package.ts';
import { withLock } from './lock.ts';
import { isAlive, stopProcess, waitUntil, type ProcessId } from './processes.ts';

/** How to start a service. It shows in the list of processes, so it holds no secret. */
export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly stopSignal: NodeJS.Signals;
  readonly user?: { readonly uid: number; readonly gid: number };
  /** Opened for it as descriptor 3. */
  readonly openFolder?: string;
  readonly ports?: readonly number[];
  /** A service that was started with another signature is out of date. */
  readonly signature?: string;
}

export interface ServiceRecord {
  readonly launch: Launch;
  readonly keeper?: ProcessId;
  readonly child?: ProcessId;
  readonly restarts: number;
  /** Where it was written. A copy of the project must not take the original's services for its own. */
  readonly file: string;
}

export interface Recipe {
  readonly title: string;
  readonly signature?: string;
  /** Given the last launch, whose ports it should keep if it can. */
  readonly prepare: (previous: Launch | undefined) => Promise<Launch>;
  readonly isReady: (launch: Launch) => boolean | Promise<boolean>;
  readonly env?: NodeJS.ProcessEnv;
}

const START_MILLIS = 60_000;
const RECORD = '.service.json';

/** The background services of one project, with their data, logs and records in its `.tidemark/`. */
export class Services {
  readonly folder: string;

  constructor(
    root: string,
    readonly report: (message: string) => void,
  ) {
    this.folder = join(root, '.tidemark');
  }

  running(name: string): Launch | undefined {
    const record = this.record(name);
    return isAlive(record?.keeper) ? record.launch : undefined;
  }

  /** Starts the service unless it is running, and waits until it is ready. */
  async ensure(name: string, recipe: Recipe): Promise<Launch> {
    const current = () => {
      const launch = this.running(name);
      return launch?.signature === recipe.signature ? launch : undefined;
    };
    const running = current();
    if (running && (await recipe.isReady(running))) return running;

    return this.exclusively(async () => {
      const launch = current() ?? (await this.start(name, recipe));
      const restartsAtFirst = this.record(name)?.restarts ?? 0;
      const isFailing = () => (this.record(name)?.restarts ?? 0) > restartsAtFirst + 2;
      await waitUntil(async () => isFailing() || (await recipe.isReady(launch)), START_MILLIS);
      if (await recipe.isReady(launch)) return launch;
      await this.stop(name);
      const lastLine = readFileSync(this.logFile(name), 'utf8').trim().split('\n').at(-1) ?? '';
      throw new TidemarkError(`Could not start ${recipe.title} (${lastLine}); its log is ${this.logFile(name)}.`);
    });
  }

  /** Workers go first, since they need the servers to stop cleanly. Gives the names of those that were running. */
  async stopAll(): Promise<string[]> {
    if (!existsSync(this.folder)) return [];
    return this.exclusively(async () => {
      const names = readdirSync(this.folder).flatMap((file) =>
        file.endsWith(RECORD) ? [file.slice(0, -RECORD.length)] : [],
      );
      const stopped = names.filter((name) => this.running(name));
      for (const name of names.sort().reverse()) await this.stop(name);
      return stopped;
    });
  }

  private async start(name: string, recipe: Recipe): Promise<Launch> {
    await this.stop(name);
    const launch = { ...(await recipe.prepare(this.record(name)?.launch)), signature: recipe.signature };
    this.report(`Starting ${recipe.title}.`);
    const isLogLarge = (statSync(this.logFile(name), { throwIfNoEntry: false })?.size ?? 0) > 10_000_000;
    const log = openSync(this.logFile(name), isLogLarge ? 'w' : 'a', 0o600);
    const args = [
      builtFile('src/local/keeper.js'),
      join(realpathSync(this.folder), `${name}${RECORD}`),
      JSON.stringify(launch),
    ];
    const keeper = spawn(process.execPath, args, {
      cwd: '/',
      env: recipe.env,
      detached: true,
      stdio: ['ignore', log, log],
    });
    keeper.unref();
    closeSync(log);
    await waitUntil(() => this.record(name)?.keeper?.pid === keeper.pid, START_MILLIS);
    return launch;
  }

  private async stop(name: string): Promise<void> {
    await stopProcess(this.record(name)?.keeper, 'SIGTERM');
    // If the keeper was killed, its child lives on.
    const record = this.record(name);
    if (record) await stopProcess(record.child, record.launch.stopSignal);
  }

  /** Two commands may be the first at the same moment. */
  private async exclusively<T>(work: () => Promise<T>): Promise<T> {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, '.gitignore'), '*\n');
    return withLock(join(this.folder, 'lock'), work);
  }

  private record(name: string): ServiceRecord | undefined {
    const file = this.recordFile(name);
    if (!existsSync(file)) return undefined;
    const record = JSON.parse(readFileSync(file, 'utf8')) as ServiceRecord;
    const isCopy = record.file !== realpathSync(file) && existsSync(record.file);
    return isCopy ? undefined : record;
  }

  private recordFile(name: string): string {
    return join(this.folder, `${name}${RECORD}`);
  }

  private logFile(name: string): string {
    return join(this.folder, `${name}.log`);
  }
}

/** Stops a project's local services, and gives the names of those that were running. */
export function down(project: string): Promise<string[]> {
  return new Services(project, () => undefined).stopAll();
}
