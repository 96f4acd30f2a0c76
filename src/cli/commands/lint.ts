import type { Command } from 'commander';
import type { LintResult } from '../../index.ts';
import { plural } from '../../words.ts';
import { withClient } from '../context.ts';
import { describeFinding } from '../plan-view.ts';

interface LintFlags {
  readonly selectModel?: readonly string[];
  readonly model?: readonly string[];
}

export function addLintCommand(program: Command): void {
  program
    .command('lint')
    .description('look for mistakes in the models')
    .option('--select-model <selector...>', 'check only these models')
    .option('--models, --model <selector...>', 'the same as --select-model')
    .action(({ selectModel = [], model = [] }: LintFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const result = await tidemark.lint({ selectModels: [...selectModel, ...model] });
        output.result(result, () => [...result.findings.map(describeFinding), summarise(result)].join('\n'));
        if (result.errors > 0) process.exitCode = 1;
      }),
    );
}

function summarise({ enabled, models, errors, warnings }: LintResult): string {
  if (!enabled) return 'Nothing was checked, because the config sets linter.enabled to false.';
  return `${plural(errors, 'error')} and ${plural(warnings, 'warning')} in ${plural(models, 'model')}.`;
}
