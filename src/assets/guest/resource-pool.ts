import { fail } from '../../errors.ts';
import { loadBundle } from '../../project/typescript.ts';
import { suggest } from '../../words.ts';
import { exportsOfKind } from '../brand.ts';
import type { ResourceContext, ResourceFactories, Resources } from '../define-resources.ts';
import * as library from '../library.ts';
import type { Setting } from '../protocol.ts';
import type { Secrets } from './secrets.ts';

export function finalError(message: string): Error {
  return Object.assign(new Error(message), { nonRetryable: true });
}

/** Makes each resource when it is first read, so that an asset needs only its own secrets. */
export class ResourcePool {
  hasReadEnvironment = false;
  readonly resources: Resources;
  readonly #made = new Map<string, unknown>();
  readonly #closers: (() => unknown)[] = [];
  #factories?: ResourceFactories;

  constructor(
    private readonly setting: Setting,
    private readonly secrets: Secrets,
  ) {
    // `await` and loggers probe an object for these.
    const isProbe = (name: string) => name === 'then' || name === 'toJSON';
    this.resources = new Proxy(
      {},
      { get: (_, name) => (typeof name === 'symbol' || isProbe(name) ? undefined : this.get(name)) },
    );
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#closers.toReversed().map(async (close) => await close()));
  }

  private get(name: string): unknown {
    if (!this.#made.has(name)) {
      const factories = (this.#factories ??= this.load(name));
      const make = Object.hasOwn(factories, name) ? factories[name] : undefined;
      if (!make)
        throw finalError(`resources.ts has no resource ${name}. ${suggest(name, Object.keys(factories)) ?? ''}`);
      this.#made.set(name, make(this.context()));
    }
    return this.#made.get(name);
  }

  private load(wanted: string): ResourceFactories {
    const { resources: bundle, root } = this.setting;
    if (!bundle) throw finalError(`resource ${wanted} is needed, but this worker's project has no resources.ts`);
    const [factories] = exportsOfKind<ResourceFactories>(loadBundle(bundle, root, library), 'resources');
    return factories ?? fail({ file: bundle.file, line: 1 }, 'this file exports no defineResources({ … })');
  }

  private context(): ResourceContext {
    const readEnvironment = () => {
      this.hasReadEnvironment = true;
      return this.setting.environment;
    };
    return {
      get environment() {
        return readEnvironment();
      },
      secret: (name) => {
        const value = process.env[name];
        if (!value) throw finalError(`${name} is not set; set it in the worker's environment or its project's .env`);
        this.secrets.add(value);
        return value;
      },
      onClose: (close) => void this.#closers.push(close),
    };
  }
}
