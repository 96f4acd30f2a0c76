import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import type { ConnectOptions, Tidemark } from '../index.ts';
import { printable } from './text.ts';

export interface GlobalFlags {
  readonly paths?: string;
  readonly gateway?: string;
  readonly dotenv?: string;
  readonly json?: boolean;
  readonly debug?: boolean;
}

/** Results go to stdout and everything else to stderr, so that with --json stdout holds one document. */
export class Output {
  constructor(readonly isJson: boolean) {}

  result(document: unknown, text: () => string): void {
    const printed = this.isJson ? JSON.stringify(document, null, 2) : text();
    if (printed) console.log(printed);
  }

  /** Part of what a person reads, which JSON leaves to stderr. */
  say(text: string): void {
    if (this.isJson) console.error(text);
    else console.log(text);
  }
}

/** Writes a result to a file that the user named. */
export function writeReport(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

export function connectOptions(command: Command): ConnectOptions {
  const { paths, gateway, dotenv } = command.optsWithGlobals<GlobalFlags>();
  return {
    project: paths,
    gateway,
    dotenv,
    onNotice: (message) => {
      console.error(printable(message));
    },
  };
}

export function outputOf(command: Command): Output {
  return new Output(command.optsWithGlobals<GlobalFlags>().json ?? false);
}

/** The library is loaded only now, so that --help stays quick. */
export async function withClient(
  command: Command,
  work: (tidemark: Tidemark, output: Output) => Promise<void>,
): Promise<void> {
  const { connect } = await import('../index.ts');
  const tidemark = await connect(connectOptions(command));
  try {
    await work(tidemark, outputOf(command));
  } finally {
    await tidemark.close();
  }
}

export const ENVIRONMENT = ['--env, --environment <env>', 'the environment (default: prod)'] as const;
export const EXECUTION_TIME = ['--execution-time <time>', 'act as if it were this time'] as const;

export function addWindowOptions(command: Command): Command {
  return command
    .option('-s, --start <time>', 'leave out the intervals before this')
    .option('-e, --end <time>', 'leave out the intervals after this; a bare date includes that day')
    .option(...EXECUTION_TIME);
}

export function addTimeOptions(command: Command): Command {
  return addWindowOptions(command).option(
    '--ignore-cron',
    'take every interval that has ended, without waiting for its cron',
  );
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Expected a whole number above 0.');
  return Number(text);
}

export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}
