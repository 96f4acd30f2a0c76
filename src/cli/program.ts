import { Command, InvalidArgumentError } from 'commander';
import { packageVersion } from '../package.ts';
import { addContractCommands } from './commands/contract.ts';
import { addAssetsCommand } from './commands/assets.ts';
import { addSensorCommands } from './commands/sensor.ts';
import { addDagCommand } from './commands/dag.ts';
import { addEvaluateCommands } from './commands/evaluate.ts';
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
import { addServiceCommands } from './commands/services.ts';
import { addTestCommands } from './commands/test.ts';
import { addTableDiffCommand } from './commands/table-diff.ts';
import { addUiCommand } from './commands/ui.ts';
import { addSqlmeshLeftovers } from './sqlmesh.ts';

/** Every command and flag. It parses nothing yet. */
export function buildProgram(): Command {
  const program = new Command('tidemark')
    .description('Plan, review and apply for data models on PostgreSQL, carried out durably by Temporal.')
    .version(packageVersion())
    .option('-p, --paths <dir>', "the project's folder (default: the current one)", onlyOneProject)
    .option('--gateway <name>', 'the gateway of the config to use')
    .option('--dotenv <file>', "a file of environment variables (default: the project's .env)")
    .option('--json', 'print one JSON document on stdout')
    .option('--debug', 'print stack traces')
    .configureOutput({
      outputError(text, write) {
        // The options may not have been read yet.
        if (process.argv.includes('--json')) console.log(JSON.stringify({ error: text.trim() }, null, 2));
        write(text);
      },
    })
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help to see what this command takes)');

  addPlanCommands(program);
  addRunCommand(program);
  addJobCommands(program);
  addHistoryCommand(program);
  addScheduleCommands(program);
  addJanitorCommands(program);
  addProjectCommands(program);
  addEvaluateCommands(program);
  addDagCommand(program);
  addLineageCommand(program);
  addLintCommand(program);
  addTestCommands(program);
  addTableDiffCommand(program);
  addQualityCommands(program);
  addUiCommand(program);
  addContractCommands(program);
  addReconcileCommand(program);
  addAssetsCommand(program);
  addSensorCommands(program);
  addServiceCommands(program);
  addSqlmeshLeftovers(program);
  return program;
}

/** Taking only the last of several projects would plan the removal of the others' models. */
function onlyOneProject(folder: string, earlier: string | undefined): string {
  if (earlier === undefined || earlier === folder) return folder;
  throw new InvalidArgumentError('A warehouse holds one project. Put the models of all in one folder.');
}
