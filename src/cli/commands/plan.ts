import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Category, Change, PlanOptions, TimeOptions } from '../../index.ts';
import { addTimeOptions, collect, EXECUTION_TIME, isInteractive, wholeNumber, withClient } from '../context.ts';
import { askCategory } from '../questions.ts';
import { addReviewOptions, reviewAndApply, type ReviewFlags } from '../review.ts';
import { showFailedTests } from '../test-view.ts';

interface PlanFlags extends Omit<PlanOptions, 'noGaps'>, ReviewFlags {
  readonly selectModel?: string[];
  readonly backfillModel?: string[];
  readonly allowDestructiveModel?: string[];
  readonly allowAdditiveModel?: string[];
  readonly allowContractBreak?: string[];
  readonly reprocessModel?: string[];
  readonly gaps: boolean;
  readonly restateModel?: string[];
  readonly prompts: boolean;
}

function collectCategory(value: string, earlier: Record<string, Category> = {}): Record<string, Category> {
  const [, model, category] = /^(.+)=(breaking|non[_-]breaking)$/i.exec(value) ?? [];
  if (!model || !category) throw new InvalidArgumentError('Expected MODEL=breaking or MODEL=non_breaking.');
  return { ...earlier, [model]: category.toLowerCase() === 'breaking' ? 'breaking' : 'non_breaking' };
}

export function addPlanCommands(program: Command): void {
  const command = program
    .command('plan')
    .description('show what would change in an environment, and apply it')
    .argument('[env]', 'the environment (default: prod)');
  addTimeOptions(command)
    .option(
      '--min-intervals <count>',
      'fill at least this many intervals of each model, whatever --start says',
      wholeNumber,
    )
    .option('--create-from <env>', 'the environment that a new one is compared with (default: prod)')
    .option('--include-unmodified', 'outside prod, make views for unchanged models too')
    .option('--select-model <selector>', 'take only these models from the files; the rest stay as deployed', collect)
    .option(
      '-r, --restate-model <selector>',
      'compute these models or sources again from --start to --end, with all below them',
      collect,
    )
    .option('--backfill-model <selector>', 'fill only these models and their ancestors', collect)
    .option('--skip-backfill', 'fill nothing; the views still switch')
    .addOption(new Option('--dry-run', "SQLMesh's other name for --skip-backfill").implies({ skipBackfill: true }))
    .option('--empty-backfill', 'mark the gaps as done without computing them')
    .option('--no-gaps', 'outside prod too, make new tables cover all that the old ones do')
    .option('--run', 'also fill what is due in the models that the changes do not touch')
    .option('--categorize <model=category>', 'say that a change is breaking or non_breaking', collectCategory)
    .option('--no-auto-categorization', 'ask for the category of every change')
    .option('--forward-only', 'keep the history as it is, and apply the changes from a boundary on')
    .option('--effective-from <time>', "that boundary (default: the end of prod's coverage at the promotion)")
    .option('--reprocess-model <selector>', "compute the history of these models again under today's logic", collect)
    .option('--allow-destructive-model <selector>', 'let these models lose columns or history', collect)
    .option('--allow-contract-break <selector>', 'let these models break the contract that they have in prod', collect)
    .option(
      '--allow-additive-model <selector>',
      'let these models gain columns forward-only, without a warning',
      collect,
    )
    .addOption(new Option('--enable-preview', 'forward-only changes always have a preview').hideHelp())
    .option('--diff-rendered', "diff each model's SQL with its macros filled in")
    .option('--skip-tests', 'do not run the unit tests')
    .option('--skip-linter', 'do not lint the edited models')
    .option('--no-prompts', 'ask nothing but whether to apply');
  addReviewOptions(command).action((environment: string | undefined, flags: PlanFlags) =>
    withClient(command, async (tidemark, output) => {
      const mayAsk = flags.prompts && isInteractive();
      const options = optionsOf(flags, mayAsk);
      const plan = await tidemark.plan(environment, options).catch(showFailedTests);
      const replan = (dates: TimeOptions) => tidemark.plan(environment, { ...options, ...dates });
      await reviewAndApply({ tidemark, output, flags, replan: mayAsk ? replan : undefined }, plan);
    }),
  );

  const revert = program
    .command('revert')
    .description('go back to an earlier deployment of an environment')
    .argument('[env]', 'the environment (default: prod)')
    .option('--to <plan>', 'the plan to go back to (default: the one before the latest change)')
    .option(...EXECUTION_TIME)
    .option('--no-prompts', 'ask nothing but whether to apply')
    .option('--allow-destructive-model <selector>', 'let these models lose history', collect);
  addReviewOptions(revert).action((environment: string | undefined, flags: PlanFlags & { to?: string }) =>
    withClient(revert, async (tidemark, output) => {
      const { to, executionTime, allowDestructiveModel: allowDestructiveModels } = flags;
      await reviewAndApply(
        { tidemark, output, flags },
        await tidemark.revert(environment, { to, executionTime, allowDestructiveModels }),
      );
    }),
  );
}

function optionsOf(flags: PlanFlags, mayAsk: boolean): PlanOptions {
  // Changing the dates makes the plan again, which should not ask the same again.
  const answers = new Map<string, Category>();
  const askOnce = async (change: Change) => {
    const answer = answers.get(change.model) ?? (await askCategory(change));
    answers.set(change.model, answer);
    return answer;
  };
  return {
    ...flags,
    selectModels: flags.selectModel,
    backfillModels: flags.backfillModel,
    allowDestructiveModels: flags.allowDestructiveModel,
    allowAdditiveModels: flags.allowAdditiveModel,
    allowContractBreaks: flags.allowContractBreak,
    reprocessModels: flags.reprocessModel,
    restateModels: flags.restateModel,
    noGaps: !flags.gaps,
    askCategory: mayAsk ? askOnce : undefined,
  };
}
