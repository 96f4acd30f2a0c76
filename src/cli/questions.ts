import { createInterface } from 'node:readline/promises';
import { TidemarkError } from '../errors.ts';
import type { Category, Change, TimeOptions } from '../index.ts';
import { describeChange } from './plan-view.ts';

/** Ctrl-C and Ctrl-D stop the command. */
async function ask(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  terminal.once('close', () => closed.abort());
  try {
    return (await terminal.question(question, { signal: closed.signal })).trim();
  } catch {
    throw new TidemarkError('Stopped; nothing was applied.');
  } finally {
    terminal.close();
  }
}

export async function askCategory(change: Change): Promise<Category> {
  console.error(
    `${describeChange(change, true)}\n  1. Breaking: rebuild everything that reads it\n  2. Non-breaking: keep the tables that read it`,
  );
  for (;;) {
    const answer = (await ask('Which is it? [1/2] ')).toLowerCase();
    if (/^(1|b)/.test(answer)) return 'breaking';
    if (/^(2|n)/.test(answer)) return 'non_breaking';
  }
}

export async function askToApply(hasDates: boolean): Promise<'apply' | 'dates' | 'stop'> {
  const answer = (
    await ask(`Apply this plan? [y/N${hasDates ? ", or d to change the backfill's dates" : ''}] `)
  ).toLowerCase();
  if (hasDates && /^d(ates)?$/.test(answer)) return 'dates';
  return /^y(es)?$/.test(answer) ? 'apply' : 'stop';
}

export async function askDates(): Promise<Pick<TimeOptions, 'start' | 'end'>> {
  const start = await ask('First day to backfill (empty for all history): ');
  const end = await ask('Last day to backfill (empty for the latest): ');
  return { start: start || undefined, end: end || undefined };
}

/** Anything but a yes is a no, as are Ctrl-C and Ctrl-D. */
export async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await ask(`${question} [y/N] `).catch(() => ''));
}
