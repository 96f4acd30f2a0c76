import { Option, type Command } from 'commander';
import { splitOperands } from '../../diff/operands.ts';
import type { TableDiffOptions } from '../../index.ts';
import { collect, wholeNumber, withClient } from '../context.ts';
import { diffAsMarkdown, diffAsText } from '../diff-view.ts';

interface DiffFlags extends TableDiffOptions {
  readonly selectModel?: readonly string[];
  readonly schemaDiffIgnoreCase?: boolean;
  readonly format: 'text' | 'markdown';
  readonly exitCode?: boolean;
}

/** Several times, or with commas. */
function collectColumns(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...(text.match(/(?:"[^"]*"|[^,])+/g) ?? [text]).map((name) => name.trim())];
}

export function addTableDiffCommand(program: Command): void {
  program
    .command('table_diff')
    .description('compare the data of two environments, a waiting plan and its target, or two tables')
    .argument('<source:target>', "each an environment, a plan's id, SCHEMA.TABLE or 'CONNECTION|SCHEMA.TABLE'")
    .argument('[model]', 'default: every model that differs')
    .option('-m, --select-model <selector>', 'compare these models', collect)
    .option('-o, --on <columns>', "the columns that identify a row (default: the model's grain)", collectColumns)
    .option('-s, --skip-columns <columns>', 'leave these out', collectColumns)
    .option('--where <condition>', 'compare only the rows that meet this')
    .option('--show-sample', 'show rows that differ')
    .option('--limit <rows>', 'the most sample rows of each kind (default: 20)', wholeNumber)
    .option('-d, --decimals <places>', 'round floats and decimals first', wholeNumber)
    .option('--stats', "compare each column's NULLs, distinct values, minimum and maximum")
    .option('--all-intervals', 'also compare the intervals that only one side covers')
    .option('--schema-diff-ignore-case', 'match columns whose names differ only in case')
    .addOption(new Option('--format <format>', 'how to print it').choices(['text', 'markdown']).default('text'))
    .option('--exit-code', 'exit 1 if the sides differ')
    // SQLMesh's. Duplicate keys are always reported and never an error, and nothing is written.
    .addOption(new Option('--skip-grain-check').hideHelp())
    .addOption(new Option('--warn-grain-check').hideHelp())
    .addOption(new Option('--temp-schema <schema>').hideHelp())
    .action((sides: string, model: string | undefined, flags: DiffFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const { selectModel: selectModels, schemaDiffIgnoreCase: ignoreCase, format, exitCode, ...options } = flags;
        const report = await tidemark.tableDiff(...splitOperands(sides), {
          ...options,
          model,
          selectModels,
          ignoreCase,
        });
        output.result(report, () => (format === 'markdown' ? diffAsMarkdown(report) : diffAsText(report)));
        if (exitCode && !report.equal) process.exitCode = 1;
      }),
    );
}
