import { Option, type Command } from 'commander';
import { TidemarkError } from '../errors.ts';
import type { Plan, Tidemark, TimeOptions } from '../index.ts';
import { isInteractive, type Output } from './context.ts';
import { attend } from './follow.ts';
import { planAsMarkdown } from './plan-markdown.ts';
import { describePlan } from './plan-view.ts';
import { askDates, askToApply } from './questions.ts';
import { printable } from './text.ts';

export interface ReviewFlags {
  readonly explain?: boolean;
  readonly format: 'text' | 'markdown';
  readonly autoApply?: boolean;
  readonly requireApproval?: boolean;
  readonly detach?: boolean;
  readonly diff: boolean;
}

export function addReviewOptions(command: Command): Command {
  return command
    .option('--explain', 'only show the plan: write nothing, and use no Temporal')
    .addOption(
      new Option('--format <format>', 'markdown suits a pull-request comment')
        .choices(['text', 'markdown'])
        .default('text'),
    )
    .option('--auto-apply', 'apply without asking')
    .option('--require-approval', 'wait for approval between the build and the promotion')
    .option('--detach', 'print the id and return, while the work goes on')
    .option('--no-diff', 'leave out the SQL diffs');
}

interface Review {
  readonly tidemark: Tidemark;
  readonly output: Output;
  readonly flags: ReviewFlags;
  /** Makes the plan again for other dates, where the user may choose them. */
  readonly replan?: (dates: TimeOptions) => Promise<Plan>;
}

/** Shows a plan and, if it is wanted, applies it. */
export async function reviewAndApply(review: Review, plan: Plan): Promise<void> {
  const { tidemark, output, flags, replan } = review;
  const { autoApply, showDiff } = tidemark.planDefaults;
  const text = () => (flags.format === 'markdown' ? planAsMarkdown : describePlan)(plan, flags.diff && showDiff);
  // A comment for a pull request is wanted by itself, unless applying is asked for too.
  if (flags.explain || plan.isEmpty || (flags.format === 'markdown' && !flags.autoApply))
    return output.result(plan, text);

  output.say(`${text()}\n`);
  const hasDates = replan !== undefined && plan.backfills.some(({ isWhole }) => !isWhole);
  for (;;) {
    const answer =
      (flags.autoApply ?? autoApply) ? 'apply' : isInteractive() ? await askToApply(hasDates) : refuseToAsk();
    if (answer === 'stop') return output.result({ ...plan, applied: false }, () => '');
    if (answer === 'apply') break;
    const next = await replan?.(await askDates()).catch((error: unknown) => {
      if (!(error instanceof TidemarkError)) throw error;
      console.error(printable(error.message));
    });
    if (next) return reviewAndApply(review, next);
  }
  const handle = await tidemark.apply(plan, { requireApproval: flags.requireApproval, allowNoWorker: flags.detach });
  await attend(handle, flags, output, plan);
}

function refuseToAsk(): 'stop' {
  console.error(
    'Nothing was applied, since there is no terminal to ask on. Add --auto-apply to apply, or --explain only to look.',
  );
  process.exitCode = 1;
  return 'stop';
}
