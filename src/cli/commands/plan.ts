import type { Command } from 'commander';
import type { JobHandle, PlanOptions, TimeOptions } from '../../index.ts';
import { addTimeOptions, isInteractive, withClient, type Output } from '../context.ts';
import { detach, follow } from '../follow.ts';
import { describePlan } from '../plan-view.ts';

interface PlanFlags extends PlanOptions {
  readonly explain?: boolean;
  readonly autoApply?: boolean;
  readonly requireApproval?: boolean;
  readonly detach?: boolean;
  readonly prompts: boolean;
  readonly diff: boolean;
}

const DETACH = 'print the id and return, while the work goes on';

export function addPlanCommands(program: Command): void {
  addTimeOptions(
    program
      .command('plan')
      .description('show what would change in an environment, and apply it')
      .argument('[env]', 'the environment (default: prod)'),
  )
    .option('--create-from <env>', 'the environment that a new one is compared with (default: prod)')
    .option('--include-unmodified', 'outside prod, make views for unchanged models too')
    .option('--explain', 'only show the plan: write nothing, and use no Temporal')
    .option('--auto-apply', 'apply without asking')
    .option('--require-approval', 'wait for approval between the build and the promotion')
    .option('--detach', DETACH)
    .option('--no-prompts', 'ask nothing but whether to apply')
    .option('--no-diff', 'leave out the SQL diffs')
    .action((environment: string | undefined, flags: PlanFlags, command: Command) =>
      withClient(command, async (tidemark, output) => {
        const { autoApply, showDiff } = tidemark.planDefaults;
        const plan = await tidemark.plan(environment, flags);
        const text = () => describePlan(plan, flags.diff && showDiff);
        if (flags.explain || plan.isEmpty) {
          output.result(plan, text);
          return;
        }
        output.say(`${text()}\n`);
        if (!flags.autoApply && !autoApply && !(await confirmApply())) {
          output.result({ ...plan, applied: false }, () => '');
          return;
        }
        const handle = await tidemark.apply(plan, {
          requireApproval: flags.requireApproval,
          allowNoWorker: flags.detach,
        });
        await attend(handle, flags, output, plan);
      }),
    );

  addTimeOptions(
    program
      .command('run')
      .description("fill an environment's gaps with its deployed definitions")
      .argument('[env]', 'the environment (default: prod)'),
  )
    .option('--detach', DETACH)
    .action((environment: string | undefined, flags: TimeOptions & { detach?: boolean }, command: Command) =>
      withClient(command, async (tidemark, output) => {
        await attend(await tidemark.run(environment, { ...flags, allowNoWorker: flags.detach }), flags, output);
      }),
    );
}

async function attend(
  handle: JobHandle,
  flags: { readonly detach?: boolean },
  output: Output,
  extra?: object,
): Promise<void> {
  const url = await handle.url();
  console.error(`Started ${handle.id}${url ? `: ${url}` : '.'}`);
  if (flags.detach) detach(handle, output);
  else await follow(handle, output, extra);
}

async function confirmApply(): Promise<boolean> {
  if (!isInteractive()) {
    console.error(
      'Nothing was applied, since there is no terminal to ask on. Add --auto-apply to apply, or --explain only to look.',
    );
    process.exitCode = 1;
    return false;
  }
  const { confirm } = await import('@clack/prompts');
  return (await confirm({ message: 'Apply this plan?', initialValue: false, output: process.stderr })) === true;
}
