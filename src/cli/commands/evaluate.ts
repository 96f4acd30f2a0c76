import type { Command } from 'commander';
import type { EvaluateOptions } from '../../index.ts';
import { addTimeOptions, positiveInteger, withClient } from '../context.ts';
import { describeChange } from '../plan-view.ts';
import { table } from '../text.ts';

/** The commands that try the files against an environment, and write nothing. */
export function addEvaluateCommands(program: Command): void {
  addTimeOptions(
    program.command('evaluate').description("run a model's query, and only print its rows").argument('<model>'),
  )
    .option('--env, --environment <env>', 'whose tables it reads (default: prod)')
    .option('--limit <rows>', 'the most rows to print (default: 1000)', positiveInteger)
    .action((model: string, flags: EvaluateOptions, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const result = await tidemark.evaluate(model, flags);
        output.result(result, () => table(result.columns, result.rows));
      }),
    );

  program
    .command('diff')
    .description('show how the files differ from an environment, and exit 1 if they do')
    .argument('[env]', 'the environment (default: prod)')
    .action((environment: string | undefined, _: unknown, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const changes = await tidemark.diff(environment);
        output.result({ changes }, () => changes.map((one) => describeChange(one, true)).join('\n') || 'No changes.');
        if (changes.length > 0) process.exitCode = 1;
      }),
    );
}
