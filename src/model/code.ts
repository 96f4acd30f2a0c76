// A project's TypeScript, as it is stored with a definition.
import type { Place } from '../errors.ts';
import type { Template } from '../sql/template.ts';

/** A file with all that it imports, except Node's modules, `tidemark` and `zod`. */
export interface Bundle {
  readonly file: string;
  /** CommonJS. */
  readonly code: string;
  readonly sourceMap: string;
}

/** An asset, a check or a sensor, which a worker finds among its bundle's exports. */
export interface Code extends Place {
  readonly name: string;
  readonly bundle: Bundle;
  /** The project's files in the bundle, for diffs. */
  readonly texts: readonly { readonly file: string; readonly text: string }[];
  /** Of what it does, whatever the comments, the layout, the types and its settings. */
  readonly digest: string;
  /** In milliseconds, for one call. */
  readonly timeout: number;
}

export interface AssetCode extends Code {
  /** A query with its columns that names its deps, for PostgreSQL to compile. It never runs. */
  readonly shape: Template;
  readonly retry: { readonly attempts: number; readonly delay: number; readonly maxDelay: number };
  readonly concurrency?: { readonly pool: string; readonly limit: number };
  readonly group?: string;
  readonly owners: readonly string[];
}

/** Each model that a sensor names has it in its definition. */
export interface SensorCode extends Code {
  /** In milliseconds. */
  readonly every: number;
  readonly models: readonly string[];
  readonly holds: boolean;
}
