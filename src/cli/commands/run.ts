import { InvalidArgumentError, Option, type Command } from 'commander';
import type { RunOptions } from '../../index.ts';
import { addTimeOptions, collect, withClient } from '../context.ts';
import { attend } from '../follow.ts';

interface RunFlags extends RunOptions {
  readonly selectModel?: string[];
  readonly detach?: boolean;
  readonly exitOnEnvUpdate?: number;
}

function exitCode(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 255) throw new InvalidArgumentError('Expected an exit code, up to 255.');
  return Number(text);
}

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .description("fill an environment's gaps with its deployed definitions")
    .argument('[env]', 'the environment (default: prod)');
  addTimeOptions(command)
    .option('--select-model <selector>', 'fill only these models and their ancestors', collect)
    .option('--no-auto-upstream', 'leave the ancestors of the selected models out')
    .option('--skip-janitor', 'as always: a run never starts the janitor')
    .option('--detach', 'print the id and return, while the work goes on')
    .addOption(
      new Option('--exit-on-env-update <code>', 'exit with this if a plan was promoted to the environment meanwhile')
        .argParser(exitCode)
        .conflicts('detach'),
    )
    .action((environment: string | undefined, flags: RunFlags) =>
      withClient(command, async (tidemark, output) => {
        const options = { ...flags, selectModels: flags.selectModel, allowNoWorker: flags.detach };
        const latestPlan = async () =>
          flags.exitOnEnvUpdate === undefined
            ? undefined
            : (await tidemark.history(environment, { limit: 1 }))[0]?.planId;
        const before = await latestPlan();
        await attend(await tidemark.run(environment, options), flags, output);
        // A failure says more than the update does.
        if (!process.exitCode && (await latestPlan()) !== before) process.exitCode = flags.exitOnEnvUpdate;
      }),
    );
}
