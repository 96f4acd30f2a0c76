import { TidemarkError } from '../errors.ts';
import type { Template } from '../sql/template.ts';
import type { Definition } from './definition.ts';
import type { Graph } from './graph.ts';

export const PROD = 'prod';

/** Where an environment other than prod puts its name: after the schema's, or after the view's. */
export type SuffixTarget = 'schema' | 'table';

/** One state of an environment. It has the id of the plan that made it, and changes only while it floats. */
export interface Deployment {
  readonly id: string;
  readonly environment: string;
  readonly graph: Graph;
  /** The models that have a view in this environment. */
  readonly published: ReadonlySet<string>;
  readonly suffixTarget: SuffixTarget;
  readonly registerComments: boolean;
  /** It has forward-only boundaries that its promotion is yet to fix. */
  readonly isFloating?: boolean;
  readonly hooks?: Hooks;
}

/** The config's statements for the start and the end of every plan and run, expanded for one environment. */
export type Hooks = Readonly<Record<'before_all' | 'after_all', readonly Template[]>>;

export interface PublicName {
  readonly schema: string;
  readonly table: string;
}

export function environmentName(written: string): string {
  if (written.trim() === '') throw new TidemarkError('An environment needs a name.');
  return written.toLowerCase().replace(/[^\p{L}\p{N}_]/gu, '_');
}

export function publicName(
  { schema, table }: Definition,
  { environment, suffixTarget }: Pick<Deployment, 'environment' | 'suffixTarget'>,
): PublicName {
  if (environment === PROD) return { schema, table };
  return suffixTarget === 'schema'
    ? { schema: `${schema}__${environment}`, table }
    : { schema, table: `${table}__${environment}` };
}
