import { Option, type Command } from 'commander';
import type { AuditOptions, EvidenceOptions, QuarantineOptions, ReplayOptions } from '../../index.ts';
import { CHECK_STATUSES } from '../../quality/result.ts';
import { describeAuditReport, describeQuarantine } from '../check-view.ts';
import {
  addWindowOptions,
  collect,
  ENVIRONMENT,
  EXECUTION_TIME,
  isInteractive,
  positiveInteger,
  withClient,
} from '../context.ts';
import { addReviewOptions, reviewAndApply, type ReviewFlags } from '../review.ts';

export function addQualityCommands(program: Command): void {
  addWindowOptions(program.command('audit'))
    .description("run the project's audits on the rows that an environment has")
    .option('--model <selector>', 'audit only these models or standalone audits', collect)
    .option(...ENVIRONMENT)
    .action((flags: AuditOptions & { model?: string[]; environment?: string }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const report = await tidemark.audit(flags.environment, { ...flags, selectModels: flags.model });
        output.result(report, () => describeAuditReport(report));
        if (!report.passed) process.exitCode = 1;
      }),
    );

  addQuarantineCommands(program.command('quarantine').description('the rows that audits have held back'));

  program
    .command('evidence')
    .description('export the result of every check, oldest first')
    .addOption(new Option('--format <format>', 'how to write it').choices(['csv', 'json']).default('csv'))
    .option('--model <name>', 'only of this model, source or standalone audit')
    .option('--env, --environment <env>', 'only of this environment (default: all)')
    .option('--run <id>', 'only of this plan, run or audit')
    .addOption(new Option('--status <status>', 'only with this status').choices(CHECK_STATUSES))
    .option('-s, --start <time>', 'leave out what was checked before this')
    .option('-e, --end <time>', 'leave out what was checked after this; a bare date includes that day')
    .action((flags: EvidenceOptions & { format: 'csv' | 'json' }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const { exportEvidence } = await import('../evidence-export.ts');
        await exportEvidence(tidemark.evidence(flags), output.isJson ? 'json' : flags.format, process.stdout);
      }),
    );
}

function addQuarantineCommands(quarantine: Command): void {
  quarantine
    .command('list')
    .description('show the rows in quarantine, with their reasons')
    .argument('[model]', 'the model (default: all)')
    .option(...ENVIRONMENT)
    .option('--limit <rows>', 'how many rows to show (default: 100)', positiveInteger)
    .action((model: string | undefined, flags: QuarantineOptions, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const list = await tidemark.quarantined(model, flags);
        output.result(list, () => describeQuarantine(list));
      }),
    );

  const replay = quarantine
    .command('replay')
    .description('compute the intervals that have rows in quarantine again, with all below them')
    .argument('<model>')
    .option(...ENVIRONMENT)
    .option(...EXECUTION_TIME);
  addReviewOptions(replay).action((model: string, flags: ReplayOptions & ReviewFlags) =>
    withClient(replay, async (tidemark, output) => {
      const { counts } = await tidemark.quarantined(model, { ...flags, limit: 0 });
      if (Object.keys(counts).length === 0) return output.result({ isEmpty: true }, () => 'Nothing is in quarantine.');
      // Like a run, it changes no definition, so a script need not say twice that it wants it.
      const autoApply = flags.autoApply ?? (isInteractive() || flags.format === 'markdown' ? undefined : true);
      await reviewAndApply({ tidemark, output, flags: { ...flags, autoApply } }, await tidemark.replay(model, flags));
    }),
  );
}
