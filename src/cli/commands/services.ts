import { resolve } from 'node:path';
import { Option, type Command } from 'commander';
import type { WorkerOptions } from '../../worker/run.ts';
import { connectOptions, outputOf, positiveInteger, withClient } from '../context.ts';
import { align } from '../text.ts';

export function addServiceCommands(program: Command): void {
  program
    .command('up')
    .description('start the local PostgreSQL, Temporal and worker, where none of your own is configured')
    .option('--show-password', "print the local database's URL with its password")
    .action((flags: { showPassword?: boolean }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const started = await tidemark.up();
        const databaseUrl = flags.showPassword
          ? started.databaseUrl
          : (started.databaseUrl?.replace(/:\w+@/, '@') ?? null);
        const rows = [
          [
            'PostgreSQL',
            databaseUrl ? `${databaseUrl}${flags.showPassword ? '' : ' (add --show-password)'}` : 'your own',
          ],
          ['Temporal', started.temporalAddress],
          ...(started.temporalUiUrl ? [['Temporal UI', started.temporalUiUrl]] : []),
          ['Task queue', started.taskQueue],
        ];
        output.result({ ...started, databaseUrl }, () => align(rows));
      }),
    );

  program
    .command('down')
    .description('stop the local services; their data stays')
    .action(async (_: unknown, command: Command) => {
      // Not through connect(), so that a config that no longer loads cannot keep them running.
      const { down } = await import('../../local/service.ts');
      const stopped = await down(resolve(connectOptions(command).project ?? '.'));
      outputOf(command).result({ stopped }, () =>
        stopped.length > 0 ? `Stopped ${stopped.join(', ')}.` : 'Nothing was running.',
      );
    });

  program
    .command('worker')
    .description('run a worker in the foreground')
    .option(
      '--concurrency <count>',
      'how many models to fill at once (default: concurrent_tasks, or 4)',
      positiveInteger,
    )
    .option('--metrics <[host:]port>', 'serve Prometheus metrics at /metrics (default host: 127.0.0.1)')
    .option('--health <[host:]port>', 'serve a health check at /health (default host: 127.0.0.1)')
    .addOption(new Option('--log-format <format>', 'json writes one object a line').choices(['text', 'json']))
    .addOption(new Option('--log-level <level>', 'default: info').choices(['debug', 'info', 'warn', 'error']))
    .action(async (flags: WorkerOptions, command: Command) => {
      const { runWorker } = await import('../../worker/run.ts');
      const logFormat = outputOf(command).isJson ? 'json' : 'text';
      await runWorker({ ...connectOptions(command), logFormat, ...flags });
    });
}
