import type { Command } from 'commander';
import { TidemarkError } from '../../errors.ts';
import type { ScheduleOwner, ScheduleSummary } from '../../index.ts';
import { withClient, type Output } from '../context.ts';
import { printable, table } from '../text.ts';

interface OwnerFlags {
  readonly janitor?: boolean;
  readonly sla?: boolean;
}

const SWITCHES = {
  pause: 'start no more runs; one that has started goes on',
  resume: 'start runs again, from the next tick',
} as const;

export function addScheduleCommands(program: Command): void {
  const schedule = program
    .command('schedule')
    .description("run environments by their models' crons, as Temporal Schedules");
  const withOwner = (name: string, description: string) =>
    schedule
      .command(name)
      .description(description)
      .argument('[env]', 'the environment (default: prod)')
      .option('--janitor', "the janitor's schedule instead");

  schedule
    .command('sync')
    .description("make an environment's schedules and the janitor's; promotions then keep them current")
    .argument('[env]', 'the environment (default: prod)')
    .action((environment: string | undefined, _: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => show(await tidemark.schedules.sync(environment), output)),
    );

  schedule
    .command('list')
    .description('list the schedules, with their last and next ticks')
    .argument('[env]', 'the environment (default: all)')
    .action((environment: string | undefined, _: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => show(await tidemark.schedules.list(environment), output)),
    );

  for (const name of ['pause', 'resume'] as const) {
    withOwner(name, SWITCHES[name])
      .option('--sla', 'the schedule that watches its SLAs instead')
      .action((environment: string | undefined, flags: OwnerFlags, command: Command) =>
        withClient(command, async (tidemark, output) =>
          show(await tidemark.schedules[name](ownerOf(environment, flags), flags), output),
        ),
      );
  }

  withOwner('delete', "delete an environment's schedules; the janitor's goes with the last").action(
    (environment: string | undefined, flags: OwnerFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const deleted = await tidemark.schedules.delete(ownerOf(environment, flags));
        output.result({ deleted }, () => deleted.map((id) => `Deleted ${printable(id)}.`).join('\n'));
      }),
  );
}

function ownerOf(environment: string | undefined, { janitor }: OwnerFlags): ScheduleOwner | undefined {
  if (janitor && environment !== undefined) throw new TidemarkError('Name an environment or --janitor, not both.');
  return janitor ? { janitor } : environment;
}

function show(schedules: readonly ScheduleSummary[], output: Output): void {
  const rows = schedules.map(({ environment, purpose, crons, timeZone, state, lastTickAt, nextTickAt }) => [
    (environment ?? '(janitor)') + (purpose === 'sla' ? ' (SLAs)' : ''),
    crons.join('; '),
    timeZone,
    state,
    lastTickAt ?? '',
    nextTickAt ?? '',
  ]);
  output.result({ schedules }, () => {
    if (rows.length === 0) return 'There are no schedules; `tidemark schedule sync` makes them.';
    const listing = table(['environment', 'crons', 'time zone', 'state', 'last tick', 'next tick'], rows);
    return schedules.some(({ state }) => state === 'missing')
      ? `${listing}\nTemporal has lost those that are missing; \`tidemark schedule sync ENV\` makes them again.`
      : listing;
  });
}
