import type { Command } from 'commander';
import { TidemarkError } from '../../errors.ts';
import type { InvalidateOptions, JanitorOptions, Tidemark } from '../../index.ts';
import { collect, isInteractive, withClient } from '../context.ts';
import { describeReport } from '../janitor-view.ts';
import { confirm } from '../questions.ts';
import { printable } from '../text.ts';

interface JanitorFlags extends JanitorOptions {
  readonly yes?: boolean;
}

export function addJanitorCommands(program: Command): void {
  program
    .command('janitor')
    .description('remove expired environments, and the tables that nothing uses')
    .option('--dry-run', 'only list what would go, and the space that it takes')
    .option('--ignore-ttl', 'drop unused tables without waiting for snapshot_ttl')
    .option('--drop <table>', 'give up the history in a table that is kept as its only copy', collect)
    .option('-y, --yes', 'do not ask before --ignore-ttl')
    .action(({ yes, ...options }: JanitorFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const dryRun = options.dryRun ?? false;
        if (options.ignoreTtl && !dryRun && !yes) await askFirst(tidemark, options);
        const report = await tidemark.janitor(options);
        output.result({ dryRun, ...report }, () => describeReport(report, dryRun));
      }),
    );

  program
    .command('invalidate')
    .description("make an environment expire, so that the janitor's next pass deletes it")
    .argument('<env>', 'the environment')
    .option('-s, --sync', 'delete it now')
    .action((environment: string, { sync = false }: InvalidateOptions, command: Command) =>
      withClient(command, async (tidemark, output) => {
        await tidemark.invalidate(environment, { sync });
        output.result({ environment, deleted: sync }, () =>
          printable(
            sync ? `Deleted ${environment}.` : `Invalidated ${environment}; the janitor's next pass deletes it.`,
          ),
        );
      }),
    );
}

async function askFirst(tidemark: Tidemark, options: JanitorOptions): Promise<void> {
  if (!isInteractive()) {
    throw new TidemarkError(
      '--ignore-ttl drops tables that a revert or a new plan could still use. Add --yes to go on, or --dry-run to list them.',
    );
  }
  console.error(describeReport(await tidemark.janitor({ ...options, dryRun: true }), true));
  if (!(await confirm('Go on, ignoring snapshot_ttl?'))) throw new TidemarkError('Stopped; nothing was removed.');
}
