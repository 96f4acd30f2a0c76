import type { JobHandle } from '../index.ts';
import { isInteractive, type Output } from './context.ts';
import { progressView } from './progress.ts';
import { describeOutcome } from './status-view.ts';

/** `planId` or `runId`, with the workflow's. */
export function idsOf({ id, workflowId }: JobHandle): Record<string, string> {
  return { [id.startsWith('plan') ? 'planId' : 'runId']: id, workflowId };
}

function detach(handle: JobHandle, output: Output): void {
  output.result(
    idsOf(handle),
    () => `${handle.id} goes on in the background; \`tidemark wait ${handle.id}\` follows it.`,
  );
}

/** Announces a job that has just started, and follows it unless told to detach. */
export async function attend(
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

/** Shows a job's progress until it ends, and sets the exit code as it ended. */
export async function follow(handle: JobHandle, output: Output, extra: object = {}): Promise<void> {
  const view = await progressView();
  for (;;) {
    const interruption = new AbortController();
    const interrupt = () => {
      interruption.abort();
    };
    process.on('SIGINT', interrupt);
    try {
      const status = await handle.wait({ onProgress: view.show, signal: interruption.signal });
      view.clear();
      output.result({ ...extra, ...idsOf(handle), ...status }, () => (status.succeeded ? describeOutcome(status) : ''));
      if (status.succeeded) return;
      console.error(describeOutcome(status));
      process.exitCode = 1;
      return;
    } catch (error) {
      if (!interruption.signal.aborted) throw error;
    } finally {
      process.off('SIGINT', interrupt);
    }

    view.clear();
    const choice = await askAfterInterrupt();
    if (choice === 'cancel') await handle.cancel();
    if (choice === 'detach') {
      detach(handle, output);
      process.exitCode = 130;
      return;
    }
  }
}

async function askAfterInterrupt(): Promise<'detach' | 'cancel' | 'watch'> {
  if (!isInteractive()) return 'detach';
  const { select, isCancel } = await import('@clack/prompts');
  const choice = await select<'detach' | 'cancel' | 'watch'>({
    message: 'The work goes on without this terminal. What now?',
    output: process.stderr,
    options: [
      { value: 'detach', label: 'Detach', hint: 'leave it running' },
      { value: 'cancel', label: 'Cancel', hint: 'stop its SQL; committed batches are kept' },
      { value: 'watch', label: 'Keep watching' },
    ],
  });
  return isCancel(choice) ? 'detach' : choice;
}
