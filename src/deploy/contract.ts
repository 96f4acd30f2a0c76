// What workflows and activities say to each other. All of it enters Temporal's history: ids, names and times only.
import type { Stage } from '../plan/forecast.ts';
import type { Step } from '../plan/steps.ts';
import type { Decision, Phase } from '../state/jobs.ts';

export interface AgendaRequest {
  readonly jobId: string;
  readonly stage: Stage;
  /** Models that have failed in this job. They and their descendants get no step. */
  readonly failed: readonly string[];
}

export interface Agenda {
  readonly deploymentId: string;
  readonly steps: readonly Step[];
  /** Those that were given, and those whose relation could not be made. */
  readonly failed: readonly string[];
  /** Some readers are kept although a parent is rebuilt, which the data must bear out. */
  readonly needsComparison: boolean;
  /** Some of the environment's views have vanished. */
  readonly needsRepair: boolean;
  readonly hasAfterAll: boolean;
}

export interface Task extends Pick<Step, 'model' | 'due' | 'writes'> {
  readonly jobId: string;
  readonly deploymentId: string;
  readonly stage: Stage;
}

export type SliceResult =
  | { readonly state: 'more'; readonly label: string }
  /** `outdated`: a promotion has changed who may write what, so the agenda must be made again. */
  | { readonly state: 'done' | 'paused' | 'outdated' };

export type SwitchResult =
  | { readonly state: 'switched'; readonly hasGapsLeft: boolean; readonly hasAfterAll?: boolean }
  | { readonly state: 'behind' | 'paused' | 'superseded' };

export interface Tick {
  readonly environment: string;
  /** For the run, if there is to be one. */
  readonly runId: string;
  /** By Temporal's clock. */
  readonly firedAt: number;
}

export interface Ending {
  readonly jobId: string;
  readonly phase: Phase;
  readonly error?: string;
  readonly decision?: Decision;
}
