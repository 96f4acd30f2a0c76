#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf, ProjectError, TidemarkError } from '../errors.ts';
import { packageVersion } from '../package.ts';
import { addContractCommands } from './commands/contract.ts';
import { addAssetsCommand } from './commands/assets.ts';
import { addHistoryCommand } from './commands/history.ts';
import { addJanitorCommands } from './commands/janitor.ts';
import { addJobCommands } from './commands/jobs.ts';
import { addLineageCommand } from './commands/lineage.ts';
import { addLintCommand } from './commands/lint.ts';
import { addPlanCommands } from './commands/plan.ts';
import { addProjectCommands } from './commands/project.ts';
import { addQualityCommands } from './commands/quality.ts';
import { addReconcileCommand } from './commands/reconcile.ts';
import { addRunCommand } from './commands/run.ts';
import { addScheduleCommands } from './commands/schedule.ts';
import { addSensorCommands } from './commands/sensor.ts';
import { addServiceCommands } from './commands/services.ts';
import { addTestCommands } from './commands/test.ts';
import { addTableDiffCommand } from './commands/table-diff.ts';
import { addUiCommand } from './commands/ui.ts';
import type { GlobalFlags } from './context.ts';
import { printable } from './text.ts';

const program = new Command('tidemark')
  .description('Plan, review and apply for data models on PostgreSQL, carried out durably by Temporal.')
  .version(packageVersion())
  .option('-p, --paths <dir>', "the project's folder (default: the current one)")
  .option('--gateway <name>', 'the gateway of the config to use')
  .option('--dotenv <file>', "a file of environment variables (default: the project's .env)")
  .option('--json', 'print one JSON document on stdout')
  .option('--debug', 'print stack traces')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('(add --help to see what this command takes)');

addPlanCommands(program);
addRunCommand(program);
addJobCommands(program);
addHistoryCommand(program);
addScheduleCommands(program);
addAssetsCommand(program);
addSensorCommands(program);
addJanitorCommands(program);
addProjectCommands(program);
addLineageCommand(program);
addLintCommand(program);
addTestCommands(program);
addTableDiffCommand(program);
addQualityCommands(program);
addUiCommand(program);
addContractCommands(program);
addReconcileCommand(program);
addServiceCommands(program);

// As when the output is piped into head.
process.stdout.on('error', () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  const { json, debug } = program.opts<GlobalFlags>();
  const isExplained = error instanceof TidemarkError || (error instanceof Error && 'syscall' in error);
  if (json)
    console.log(
      JSON.stringify(
        { error: messageOf(error), problems: error instanceof ProjectError ? error.problems : undefined },
        null,
        2,
      ),
    );
  console.error(isExplained && !debug ? printable(messageOf(error)) : error);
  process.exitCode = 1;
  // A worker that failed to start leaves Temporal's runtime holding the process open.
  setTimeout(() => process.exit(), 2000).unref();
}
