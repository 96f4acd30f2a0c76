import type { Command } from 'commander';
import type { RunOptions } from '../../index.ts';
import { addTimeOptions, collect, withClient } from '../context.ts';
import { attend } from '../follow.ts';

interface RunFlags extends RunOptions {
  readonly selectModel?: string[];
  readonly detach?: boolean;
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
    .action((environment: string | undefined, flags: RunFlags) =>
      withClient(command, async (tidemark, output) => {
        const options = { ...flags, selectModels: flags.selectModel, allowNoWorker: flags.detach };
        await attend(await tidemark.run(environment, options), flags, output);
      }),
    );
}
