import type { JobStatus } from '../index.ts';
import { plural } from '../words.ts';
import { bar, describeCounts, describeDifference, describePhase } from './status-view.ts';
import { align, colors, printable } from './text.ts';

export interface ProgressView {
  readonly show: (status: JobStatus) => void;
  /** Makes room for other output. */
  readonly clear: () => void;
}

const MAX_BARS = 10;
const REPORT_EVERY_MILLIS = 10_000;

/** Bars on a terminal, plain lines elsewhere. Either way, each finished model leaves a line. */
export async function progressView(): Promise<ProgressView> {
  // Hiding the cursor would bring a handler that ends the process on Ctrl-C.
  const live = process.stderr.isTTY
    ? (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true })
    : undefined;
  const finished = new Set<string>();
  let [lastState, lastReport, hasShownDifferences] = ['', Date.now(), false];

  function lines(status: JobStatus): string[] {
    const done = status.models.filter(
      ({ model, state, done: count }) => state === 'done' && !finished.has(`${model} ${count}`),
    );
    for (const { model, done: count } of done) finished.add(`${model} ${count}`);
    const printed = done.map((model) => `${colors.green('done')} ${printable(model.model)}: ${describeCounts(model)}`);
    // A reviewer needs these before approving, and the outcome repeats them.
    if (status.phase === 'awaiting_approval' && !hasShownDifferences) {
      printed.push(...status.differences.map((difference) => printable(`Differs: ${describeDifference(difference)}`)));
      hasShownDifferences = true;
    }
    if (live || status.finishedAt) return printed;

    const state = printable([describePhase(status), status.notice].filter(Boolean).join(' '));
    if (state !== lastState) printed.splice(lastState ? printed.length : 0, 0, state);
    lastState = state;
    if (Date.now() - lastReport < REPORT_EVERY_MILLIS) return printed;
    lastReport = Date.now();
    const building = status.models.filter((model) => model.state === 'building');
    return [...printed, ...building.map((model) => `     ${printable(model.model)}: ${describeCounts(model)}`)];
  }

  return {
    clear: () => live?.clear(),
    show(status) {
      const printed = lines(status);
      if (printed.length > 0) {
        live?.clear();
        console.error(printed.join('\n'));
      }
      live?.(frame(status));
    },
  };
}

function frame(status: JobStatus): string {
  const { models, notice } = status;
  const rows = [
    ...models.filter(({ state }) => state === 'building'),
    ...models.filter(({ state }) => state === 'waiting'),
  ]
    .slice(0, MAX_BARS)
    .map((model) => [
      (model.state === 'building' ? String : colors.dim)(printable(model.model)),
      bar(model.done, model.total),
      model.state === 'building' ? describeCounts(model) : '',
    ]);
  const done = models.filter(({ state }) => state === 'done').length;
  const overall =
    models.length > 1 && done < models.length
      ? [[colors.bold('all'), bar(done, models.length), `${done}/${plural(models.length, 'model')}`]]
      : [];
  return [align([...rows, ...overall]), describePhase(status), notice && colors.yellow(printable(notice))]
    .filter(Boolean)
    .join('\n');
}
