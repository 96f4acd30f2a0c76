import { randomBytes } from 'node:crypto';

/** For a job, or for anything else that evidence or a workflow is kept under. */
export function newId(kind: string): string {
  return `${kind}_${randomBytes(5).toString('hex')}`;
}

/** Takes a job's id, or that of its workflow. */
export function jobIdIn(written: string): string {
  return written.replace(/-.*/s, '');
}
