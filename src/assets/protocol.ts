// What a worker and the process that runs a project's code say to each other.
import type { Place } from '../errors.ts';
import type { Bundle, Code } from '../model/code.ts';
import type { Column } from '../model/definition.ts';
import type { Sample } from '../quality/result.ts';
import type { SensorResult } from '../sensors/define-sensor.ts';
import type { LogLine, TimeSpan } from './context.ts';

export interface CheckFindings {
  readonly count: number;
  readonly sample?: Sample;
  /** The `ctid` of each bad row, if the rows came with theirs. */
  readonly places: readonly string[];
  readonly outcome?: { readonly passed: boolean; readonly expected: string | null; readonly actual: string | null };
}

/** By kind of code, what it is told and what it gives. */
export interface Errands {
  asset: {
    input: { readonly interval: TimeSpan; readonly zone: string; readonly columns: readonly Column[] };
    output: { readonly metadata: Readonly<Record<string, unknown>> };
  };
  check: { input: { readonly interval?: TimeSpan }; output: CheckFindings };
  sensor: { input: { readonly cursor?: string }; output: SensorResult };
}

export interface Page {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly (string | null)[])[];
  readonly isLast: boolean;
}

/** What the code may ask of the worker. */
export interface Services {
  /** Takes rows in the text format of COPY. */
  rows(data: string, count: number): Promise<void>;
  /** Gives a cursor. */
  open(sql: string, values: readonly unknown[]): Promise<number>;
  /** The same, over the rows that a check looks at. */
  openBatch(): Promise<number>;
  fetch(cursor: number): Promise<Page>;
}

export interface Setting {
  readonly root: string;
  readonly environment: string;
  readonly resources?: Bundle;
}

export interface Fault extends Place {
  readonly message: string;
  /** For a bad row: its number and field. */
  readonly where?: string;
  /** Another attempt would fail the same way. */
  readonly isFinal: boolean;
}

export type Errand = {
  [Kind in keyof Errands]: { readonly kind: Kind; readonly code: Code; readonly input: Errands[Kind]['input'] };
}[keyof Errands];

export type ToGuest =
  | ({ readonly type: 'run'; readonly setting: Setting } & Errand)
  | { readonly type: 'answer'; readonly id: number; readonly value?: unknown; readonly error?: string }
  | { readonly type: 'close' };

export type FromGuest =
  | { readonly type: 'ask'; readonly id: number; readonly service: keyof Services; readonly args: unknown[] }
  | ({ readonly type: 'log' } & LogLine)
  | { readonly type: 'done'; readonly output: unknown; readonly hasReadEnvironment: boolean }
  | { readonly type: 'failed'; readonly fault: Fault };

/** The column under which a check's rows carry their `ctid`. */
export const PLACE_COLUMN = 'tidemark_place';
