import type { Command } from 'commander';
import type { ReconcileOptions } from '../../index.ts';
import { addWindowOptions, ENVIRONMENT, positiveInteger, withClient } from '../context.ts';
import { describeReconciliation } from '../reconcile-view.ts';

export function addReconcileCommand(program: Command): void {
  addWindowOptions(program.command('reconcile'))
    .description("compare an environment's rows with their systems of record, interval by interval")
    .argument('[model]', 'the model (default: all that have a reconcile audit)')
    .option('--explain', "find each break's keys, first layer and cause, and the command that mends it")
    .option('--limit <breaks>', 'how many breaks of each model to explain, the latest (default: 10)', positiveInteger)
    .option('--full', 'take checksums of all rows, whatever sample says')
    .option(...ENVIRONMENT)
    .action((model: string | undefined, flags: ReconcileOptions, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const report = await tidemark.reconcile(model, flags);
        output.result(report, () => describeReconciliation(report));
        if (!report.passed) process.exitCode = 1;
      }),
    );
}
