import type { Transaction } from '../warehouse/transaction.ts';
import { notify } from './outbox.ts';

/** Work that a Schedule starts, and that has no job to report its failure. */
export interface Chore {
  /** As a sentence would begin: "The janitor". */
  readonly name: string;
  /** Null if it serves them all. */
  readonly environment: string | null;
}

/** It is likely to fail at each tick, so that is told once a day. `details` says where its error is. */
export function notifyChoreFailure(tx: Transaction, { name, environment }: Chore, details: string): Promise<void> {
  const title = `${name}${environment === null ? '' : ` for ${environment}`} failed`;
  const key = `${title} ${new Date().toISOString().slice(0, 10)}`;
  return notify(tx, { event: 'failure', environment, title, lines: [`For details: ${details}`], key });
}
