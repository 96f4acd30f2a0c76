import type { Command } from 'commander';
import type { Decision, JobRecord } from '../../index.ts';
import { withClient } from '../context.ts';
import { follow, idsOf } from '../follow.ts';
import { describeStatus } from '../status-view.ts';
import { table } from '../text.ts';

const DECISIONS = {
  approve: ['let a plan be promoted once its checks pass', 'Approved'],
  reject: ['end a plan without promoting it', 'Rejected'],
} as const;

const CONTROLS = {
  pause: ['stop a plan or run after its running batches', 'Pausing'],
  resume: ['go on after a pause', 'Resuming'],
  cancel: ['stop the SQL of a plan or run, and end it', 'Cancelling'],
} as const;

export function addJobCommands(program: Command): void {
  for (const name of ['approve', 'reject'] as const) {
    const [description, done] = DECISIONS[name];
    program
      .command(name)
      .description(description)
      .argument('<plan>', "the plan's id")
      .option('--comment <text>', 'kept in the history')
      .option('--by <name>', 'who decides (default: TIDEMARK_USER, else your login)')
      .action((id: string, decision: Decision, command: Command) =>
        withClient(command, async (tidemark, output) => {
          const handle = await tidemark.job(id);
          await handle[name](decision);
          output.result(
            { ...idsOf(handle), sent: name },
            () => `${done} ${handle.id}; \`tidemark wait ${handle.id}\` follows it.`,
          );
        }),
      );
  }

  program
    .command('status')
    .description('show a plan or run, or list the latest')
    .argument('[id]', 'the id of a plan or run')
    .action((id: string | undefined, _: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => {
        if (id === undefined) {
          const jobs = await tidemark.jobs();
          output.result({ jobs }, () => describeJobs(jobs));
          return;
        }
        const handle = await tidemark.job(id);
        const [status, url] = [await handle.status(), await handle.url()];
        output.result({ ...idsOf(handle), ...status, url }, () => describeStatus(status, url));
      }),
    );

  program
    .command('wait')
    .description('follow a plan or run, and exit as it did')
    .argument('<id>', 'the id of a plan or run')
    .action((id: string, _: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => follow(await tidemark.job(id), output)),
    );

  for (const name of ['pause', 'resume', 'cancel'] as const) {
    const [description, doing] = CONTROLS[name];
    program
      .command(name)
      .description(description)
      .argument('<id>', 'the id of a plan or run')
      .action((id: string, _: unknown, command: Command) =>
        withClient(command, async (tidemark, output) => {
          const handle = await tidemark.job(id);
          await handle[name]();
          output.result({ ...idsOf(handle), sent: name }, () => `${doing} ${handle.id}.`);
        }),
      );
  }
}

function describeJobs(jobs: readonly JobRecord[]): string {
  if (jobs.length === 0) return 'Nothing has been applied or run yet.';
  const rows = jobs.map((job) => [
    job.id,
    job.environment,
    job.paused ? `${job.phase} (paused)` : job.phase,
    job.createdAt,
    job.requestedBy,
  ]);
  return table(['id', 'environment', 'phase', 'started', 'by'], rows);
}
