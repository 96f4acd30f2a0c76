import { InvalidArgumentError, Option, type Command } from 'commander';
import { TidemarkError } from '../../errors.ts';
import type { Category, Change, Plan, PlanOptions, Tidemark } from '../../index.ts';
import { addTimeOptions, collect, isInteractive, withClient, type Output } from '../context.ts';
import { attend } from '../follow.ts';
import { planAsMarkdown } from '../plan-markdown.ts';
import { describePlan } from '../plan-view.ts';
import { askCategory, askDates, askToApply } from '../questions.ts';
import { printable } from '../text.ts';

interface PlanFlags extends Omit<PlanOptions, 'noGaps'> {
  readonly selectModel?: string[];
  readonly backfillModel?: string[];
  readonly allowDestructiveModel?: string[];
  readonly gaps: boolean;
  readonly explain?: boolean;
  readonly format: 'text' | 'markdown';
  readonly autoApply?: boolean;
  readonly requireApproval?: boolean;
  readonly detach?: boolean;
  readonly prompts: boolean;
  readonly diff: boolean;
}

function collectCategory(value: string, earlier: Record<string, Category> = {}): Record<string, Category> {
  const [, model, category] = /^(.+)=(breaking|non[_-]breaking)$/i.exec(value) ?? [];
  if (!model || !category) throw new InvalidArgumentError('Expected MODEL=breaking or MODEL=non_breaking.');
  return { ...earlier, [model]: category.toLowerCase() === 'breaking' ? 'breaking' : 'non_breaking' };
}

export function addPlanCommand(program: Command): void {
  const command = program
    .command('plan')
    .description('show what would change in an environment, and apply it')
    .argument('[env]', 'the environment (default: prod)');
  addTimeOptions(command)
    .option('--create-from <env>', 'the environment that a new one is compared with (default: prod)')
    .option('--include-unmodified', 'outside prod, make views for unchanged models too')
    .option('--select-model <selector>', 'take only these models from the files; the rest stay as deployed', collect)
    .option('--backfill-model <selector>', 'fill only these models and their ancestors', collect)
    .option('--skip-backfill', 'fill nothing; the views still switch')
    .addOption(new Option('--dry-run', "SQLMesh's other name for --skip-backfill").implies({ skipBackfill: true }))
    .option('--empty-backfill', 'mark the gaps as done without computing them')
    .option('--no-gaps', 'outside prod too, make new tables cover all that the old ones do')
    .option('--run', 'also fill what is due in the models that the changes do not touch')
    .option('--categorize <model=category>', 'say that a change is breaking or non_breaking', collectCategory)
    .option('--no-auto-categorization', 'ask for the category of every change')
    .option('--allow-destructive-model <selector>', 'let the history of these models come out empty', collect)
    .option('--skip-linter', 'do not lint the edited models')
    .option('--explain', 'only show the plan: write nothing, and use no Temporal')
    .addOption(
      new Option('--format <format>', 'markdown suits a pull-request comment')
        .choices(['text', 'markdown'])
        .default('text'),
    )
    .option('--auto-apply', 'apply without asking')
    .option('--require-approval', 'wait for approval between the build and the promotion')
    .option('--detach', 'print the id and return, while the work goes on')
    .option('--no-prompts', 'ask nothing but whether to apply')
    .option('--no-diff', 'leave out the SQL diffs')
    .action((environment: string | undefined, flags: PlanFlags) =>
      withClient(command, async (tidemark, output) => {
        const plan = await review(tidemark, environment, flags, output);
        if (!plan) return;
        const handle = await tidemark.apply(plan, {
          requireApproval: flags.requireApproval,
          allowNoWorker: flags.detach,
        });
        await attend(handle, flags, output, plan);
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
    noGaps: !flags.gaps,
    askCategory: mayAsk ? askOnce : undefined,
  };
}

/** Shows the plan, and gives it if it is to be applied. */
async function review(
  tidemark: Tidemark,
  environment: string | undefined,
  flags: PlanFlags,
  output: Output,
): Promise<Plan | undefined> {
  const { autoApply, showDiff } = tidemark.planDefaults;
  const mayAsk = flags.prompts && isInteractive();
  const options = optionsOf(flags, mayAsk);
  const isAutomatic = flags.autoApply ?? autoApply;
  let plan = await tidemark.plan(environment, options);
  const text = () => (flags.format === 'markdown' ? planAsMarkdown : describePlan)(plan, flags.diff && showDiff);

  for (;;) {
    // A comment for a pull request is wanted by itself, unless applying is asked for too.
    if (flags.explain || plan.isEmpty || (flags.format === 'markdown' && !flags.autoApply)) {
      output.result(plan, text);
      return undefined;
    }
    output.say(`${text()}\n`);
    if (isAutomatic) return plan;
    const answer = isInteractive()
      ? await askToApply(mayAsk && plan.backfills.some(({ isWhole }) => !isWhole))
      : refuseToAsk();
    if (answer === 'apply') return plan;
    if (answer === 'stop') {
      output.result({ ...plan, applied: false }, () => '');
      return undefined;
    }
    const dates = await askDates();
    plan = await tidemark.plan(environment, { ...options, ...dates }).catch((error: unknown) => {
      if (!(error instanceof TidemarkError)) throw error;
      console.error(printable(error.message));
      return plan;
    });
  }
}

function refuseToAsk(): 'stop' {
  console.error(
    'Nothing was applied, since there is no terminal to ask on. Add --auto-apply to apply, or --explain only to look.',
  );
  process.exitCode = 1;
  return 'stop';
}
