import { hashOf } from '../model/hash.ts';
import type { Transaction } from './transaction.ts';

/** One try at one piece of a job. Its transactions carry this in `application_name`, so they can be found and ended. */
export interface Attempt {
  readonly jobId: string;
  /** A model's name, or the name of a step. */
  readonly task: string;
  readonly number: number;
}

export function taskCode(task: string): string {
  return hashOf(task).slice(0, 12);
}

export function tagOf({ jobId, task, number }: Attempt): string {
  return `tidemark ${jobId} ${taskCode(task)} ${number}`;
}

const OF_JOB = `FROM pg_stat_activity, string_to_array(application_name, ' ') AS tag
  WHERE datname = current_database() AND pid <> pg_backend_pid() AND tag[1] = 'tidemark' AND tag[2] = $1`;

/** Ends the SQL of a job, or of one task's attempts up to a number. No timeout frees a stalled COPY. */
export async function terminateBackends(tx: Transaction, jobId: string, upTo?: Omit<Attempt, 'jobId'>): Promise<void> {
  // A configured role may lack the right to signal sessions that the login itself has.
  await tx.rows('SET LOCAL ROLE NONE');
  await tx.rows(
    `WITH found AS MATERIALIZED (SELECT pid, tag ${OF_JOB} AND pg_has_role(usesysid, 'USAGE'))
     SELECT pg_terminate_backend(pid, 5000) FROM found WHERE $2::text IS NULL OR (tag[3] = $2 AND tag[4]::int <= $3)`,
    [jobId, upTo ? taskCode(upTo.task) : null, upTo?.number ?? 0],
  );
}

/** The codes of the tasks that have SQL running. */
export async function readActiveTasks(tx: Transaction, jobId: string): Promise<Set<string>> {
  return new Set((await tx.rows<{ code: string }>(`SELECT tag[3] AS code ${OF_JOB}`, [jobId])).map(({ code }) => code));
}
