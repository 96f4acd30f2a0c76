import type { Command } from 'commander';
import type { Finding, LintResult } from '../../index.ts';
import { plural } from '../../words.ts';
import { withClient } from '../context.ts';
import { colors, printable } from '../text.ts';

interface LintFlags {
  readonly selectModel?: readonly string[];
  readonly model?: readonly string[];
}

export function addLintCommand(program: Command): void {
  program
    .command('lint')
    .description('look for mistakes in the models')
    .option('--select-model <selector...>', 'check only these models')
    .option('--model <selector...>', 'the same as --select-model')
    .action(({ selectModel = [], model = [] }: LintFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const result = await tidemark.lint({ selectModels: [...selectModel, ...model] });
        output.result(result, () => [...result.findings.map(describeFinding), summarise(result)].join('\n'));
        if (result.errors > 0) process.exitCode = 1;
      }),
    );
}

export function describeFinding({ file, line, severity, message, remedy, rule }: Finding): string {
  const label = (severity === 'error' ? colors.red : colors.yellow)(severity);
  return `${printable(file)}:${line}: ${label}: ${printable(message)} ${colors.dim(`[${rule}]`)}\n  ${printable(remedy)}`;
}

function summarise({ enabled, models, errors, warnings }: LintResult): string {
  if (!enabled) return 'Nothing was checked, because the config sets linter.enabled to false.';
  return `${plural(errors, 'error')} and ${plural(warnings, 'warning')} in ${plural(models, 'model')}.`;
}
