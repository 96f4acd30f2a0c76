import type { Command } from 'commander';
import type { SensorSummary } from '../../index.ts';
import { ENVIRONMENT, withClient, type Output } from '../context.ts';
import { printable, table } from '../text.ts';

interface Flags {
  readonly environment?: string;
  readonly cursor?: string;
}

export function addSensorCommands(program: Command): void {
  const sensor = program.command('sensor').description("an environment's sensors, which its schedules tick");
  const subcommand = (usage: string, description: string) =>
    sensor
      .command(usage)
      .description(description)
      .option(...ENVIRONMENT);

  subcommand('list', 'list the sensors, with their cursors and last ticks').action((flags: Flags, command: Command) =>
    withClient(command, async (tidemark, output) => show(await tidemark.sensors.list(flags), output)),
  );

  subcommand('tick [sensor]', 'evaluate one sensor now, or all').action(
    (name: string | undefined, flags: Flags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const sensors = await tidemark.sensors.tick(name, flags);
        const lines = sensors.map(({ name: ticked, runId, error }) => {
          if (error !== null) return `${ticked} failed: ${error}`;
          return runId
            ? `${ticked} started ${runId}; \`tidemark wait ${runId}\` follows it.`
            : `${ticked}: nothing to run.`;
        });
        output.result({ sensors }, () => lines.map(printable).join('\n') || NONE);
        if (sensors.some(({ error }) => error !== null)) process.exitCode = 1;
      }),
  );

  subcommand('reset <sensor>', "forget a sensor's cursor and run keys")
    .option('--cursor <text>', 'set the cursor to this')
    .action((name: string, flags: Flags, command: Command) =>
      withClient(command, async (tidemark, output) => show(await tidemark.sensors.reset(name, flags), output)),
    );
}

const NONE = 'There are no sensors.';

function show(sensors: readonly SensorSummary[], output: Output): void {
  const rows = sensors.map(({ name, everySeconds, cursor, readyUntil, lastTickAt, lastRunId, error }) => [
    ...[name, `${everySeconds} s`, cursor?.slice(0, 40) ?? '', readyUntil ?? ''],
    ...[lastTickAt ?? '', lastRunId ?? '', error ?? ''],
  ]);
  const heading = ['sensor', 'every', 'cursor', 'ready until', 'last tick', 'last run', 'error'];
  output.result({ sensors }, () => (rows.length === 0 ? NONE : table(heading, rows)));
}
