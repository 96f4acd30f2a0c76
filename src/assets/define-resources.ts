import { branded } from './brand.ts';

/** What a resource is made with. */
export interface ResourceContext {
  /** `prod`, `dev`, …. Once a resource has read it outside prod, no other environment reuses the rows that follow. */
  readonly environment: string;
  /** A variable of the worker's environment or `.env`, which must be set. Its value is masked in errors and logs. */
  readonly secret: (name: string) => string;
  /** Runs when the resources are no longer needed. */
  readonly onClose: (close: () => unknown) => void;
}

export type ResourceFactories = Readonly<Record<string, (context: ResourceContext) => unknown>>;

/** What the factories of `defineResources` make. */
export type ResourcesOf<Factories extends ResourceFactories> = {
  readonly [Name in keyof Factories]: ReturnType<Factories[Name]>;
};

/**
 * The project's resources. Give them their types in `resources.ts`:
 *
 * @example
 * declare module 'tidemark' {
 *   interface Resources extends ResourcesOf<typeof resources> {}
 * }
 */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- projects add to it
export interface Resources {}

/**
 * Defines the clients and secrets that assets, checks and sensors get. Export the result from `resources.ts` in the
 * project's folder. Each worker reads its own copy of that file, and no plan stores it.
 *
 * @example
 * export default defineResources({ billing: ({ secret }) => new Billing(secret('BILLING_TOKEN')) });
 */
export function defineResources<Factories extends ResourceFactories>(factories: Factories): Factories {
  const [name] = Object.entries(factories).find(([, make]) => typeof make !== 'function') ?? [];
  if (name !== undefined || typeof factories !== 'object')
    throw new TypeError(`defineResources takes a function for each resource: { ${name ?? 'api'}: () => … }`);
  return branded('resources', factories);
}
