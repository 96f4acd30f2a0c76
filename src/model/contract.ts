import type { Place } from '../errors.ts';

/** As the user wrote it, and its length. */
export interface Duration {
  readonly text: string;
  readonly millis: number;
}

export interface DeclaredColumn extends Place {
  readonly name: string;
  /** In the user's spelling. */
  readonly type: string;
  readonly isRequired: boolean;
}

export interface Sla {
  /** Without a column, the model's intervals or refreshes tell its age. */
  readonly freshness?: { readonly maxAge: Duration; readonly column?: string };
  /** The share of a trailing window's intervals that must be filled. */
  readonly completeness?: { readonly percent: number; readonly window: Duration };
}

/** What a model or a source promises to its readers. */
export interface Contract extends Sla, Place {
  /** `contract true`: the columns and the grain are binding. */
  readonly isEnforced: boolean;
  readonly columns: readonly DeclaredColumn[];
  readonly grains: readonly (readonly string[])[];
  readonly units: readonly (readonly [column: string, unit: string])[];
  readonly allowedValues: readonly (readonly [column: string, values: readonly string[]])[];
}

/** Each model that reads the source carries it, which is how it is deployed. */
export interface SourceContract {
  readonly name: string;
  readonly contract: Contract;
  readonly description?: string;
  readonly owner?: string;
  readonly columnDescriptions: readonly (readonly [column: string, text: string])[];
}

export function termOf<T>(pairs: readonly (readonly [string, T])[], column: string): T | undefined {
  return pairs.find(([name]) => name === column)?.[1];
}

export function hasSla({ freshness, completeness }: Sla = {}): boolean {
  return freshness !== undefined || completeness !== undefined;
}

/** Without its places, which move when a line is added above. */
export function termsOf(contract: Contract | undefined): string | undefined {
  return contract && JSON.stringify(contract, (key, value: unknown) => (key === 'file' || key === 'line' ? 0 : value));
}
