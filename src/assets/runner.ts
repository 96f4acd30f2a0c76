import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { DataError, messageOf, ProjectError, TidemarkError } from '../errors.ts';
import type { Code } from '../model/code.ts';
import { builtFile } from '../package.ts';
import { readEnvironmentVariables } from '../project/config.ts';
import { isFile } from '../project/files.ts';
import { bundleFile } from '../project/typescript.ts';
import { isTransient } from '../warehouse/errors.ts';
import type { LogLine } from './context.ts';
import type { Errand, Errands, Fault, FromGuest, Services, Setting, ToGuest } from './protocol.ts';

/** Where a project's code runs: what the machine gives it, as opposed to the plan. */
export interface CodeSite {
  readonly root: string;
  readonly dotenv?: string;
  readonly log?: (line: LogLine, name: string) => void;
}

/** What the code threw may quote data, so only its place is in the summary. */
export class CodeFailed extends DataError {
  override name = 'CodeFailed';

  constructor(readonly fault: Fault) {
    const { file, line, where, message } = fault;
    super(`${file}:${line}: ${where ?? 'its code failed'}`, `: ${message}`);
  }
}

interface Call {
  readonly services?: Partial<Services>;
  readonly onLog?: (line: LogLine) => void;
}

const RESOURCES_FILE = 'resources.ts';
const GRACE_MILLIS = 1000;

/** Runs a project's code for one environment, a call at a time, in a process that starts on first need. */
export class Runner {
  /** A resource has asked which environment it is for, so what the code gives may hold for that one only. */
  hasReadEnvironment = false;
  #guest?: { readonly child: ChildProcess; readonly setting: Setting };

  constructor(
    private readonly site: CodeSite,
    private readonly environment: string,
    private readonly signal?: AbortSignal,
  ) {}

  async run<Kind extends keyof Errands>(
    kind: Kind,
    code: Code,
    input: Errands[Kind]['input'],
    call: Call = {},
  ): Promise<Errands[Kind]['output']> {
    const over = new AbortController();
    try {
      const { child, setting } = (this.#guest ??= await this.start());
      this.signal?.throwIfAborted();
      const output = this.listen(child, code, call, over.signal);
      send(child, { type: 'run', setting, ...({ kind, code, input } as Errand) });
      return (await output) as Errands[Kind]['output'];
    } catch (error) {
      // Whatever it left running or half done must not meet the next call.
      await this.close();
      throw error;
    } finally {
      over.abort();
    }
  }

  /** Gives the code a moment to clean up, and then ends it with all that it started. */
  async close(): Promise<void> {
    const child = this.#guest?.child;
    this.#guest = undefined;
    if (child?.pid === undefined) return;
    if (child.exitCode === null && child.signalCode === null) {
      send(child, { type: 'close' });
      await once(child, 'exit', { signal: AbortSignal.timeout(GRACE_MILLIS) }).catch(() => undefined);
    }
    try {
      process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group is empty, or the system has none.
      child.kill('SIGKILL');
    }
  }

  private async start() {
    const { root, dotenv } = this.site;
    const resources = isFile(root, RESOURCES_FILE) ? await bundleResources(root) : undefined;
    const child = fork(builtFile('src/assets/guest/main.js'), {
      cwd: root,
      env: readEnvironmentVariables(root, dotenv),
      execArgv: [],
      // In a group of its own, which a Ctrl-C for the worker does not reach.
      detached: true,
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    child.on('error', () => undefined);
    return { child, setting: { root, environment: this.environment, resources } };
  }

  private listen(child: ChildProcess, code: Code, { services = {}, onLog }: Call, over: AbortSignal): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const { file, line, name, timeout } = code;
      const stopped = (message: string) => reject(new CodeFailed({ file, line, message, isFinal: false }));
      const answer = async ({ id, service, args }: FromGuest & { type: 'ask' }) => {
        try {
          const serve = services[service] as ((...given: unknown[]) => Promise<unknown>) | undefined;
          if (!serve) throw new TidemarkError('query reads only what is declared; list the tables under deps');
          send(child, { type: 'answer', id, value: await serve(...args) });
        } catch (error) {
          // A lost connection or a full disk is not the code's to catch.
          if (error instanceof TidemarkError && !isTransient(error))
            send(child, { type: 'answer', id, error: error.message });
          else reject(error instanceof Error ? error : new Error(messageOf(error)));
        }
      };
      const listeners = {
        message: (message: FromGuest) => {
          if (message.type === 'ask') void answer(message);
          if (message.type === 'failed') reject(new CodeFailed(message.fault));
          if (message.type === 'log') {
            const logged = { level: message.level, message: message.message };
            this.site.log?.(logged, name);
            onLog?.(logged);
          }
          if (message.type === 'done') {
            this.hasReadEnvironment ||= message.hasReadEnvironment;
            resolve(message.output);
          }
        },
        exit: (status: number | null, signal: string | null) =>
          stopped(
            `its process ended with ${signal ?? `status ${status ?? 0}`}${signal ? ', perhaps out of memory' : ''}`,
          ),
        error: (error: Error) => stopped(`its process could not run: ${messageOf(error)}`),
      };
      if (child.exitCode !== null || child.signalCode !== null) listeners.exit(child.exitCode, child.signalCode);
      for (const [event, listener] of Object.entries(listeners)) child.on(event, listener);
      const timer = setTimeout(() => stopped(`it took longer than its timeout of ${timeout / 1000} s`), timeout);
      this.signal?.addEventListener('abort', () => reject(this.signal?.reason as Error), { signal: over });
      over.addEventListener('abort', () => {
        clearTimeout(timer);
        for (const [event, listener] of Object.entries(listeners)) child.off(event, listener);
      });
    });
  }
}

/** If the process has gone, its exit says so. */
function send(child: ChildProcess, message: ToGuest): void {
  child.send(message, () => undefined);
}

async function bundleResources(root: string) {
  try {
    return await bundleFile(root, RESOURCES_FILE, 'external');
  } catch (error) {
    const [problem] = error instanceof ProjectError ? error.problems : [];
    // Not its message, which could quote a secret.
    throw problem ? new CodeFailed({ ...problem, message: 'it does not compile', isFinal: true }) : error;
  }
}
