#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { messageOf, ProjectError, TidemarkError } from '../errors.ts';
import type { GlobalFlags } from './context.ts';
import { buildProgram } from './program.ts';
import { printable } from './text.ts';

// Node has this from version 21 on. Without it, pg loads all of fetch to find out where it runs.
if (!('navigator' in globalThis)) Object.assign(globalThis, { navigator: { userAgent: 'Node.js/20' } });

// Optimising the SQL parser's WebAssembly takes a quarter of a short command's processor time, and gains a long one nothing.
setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');

const program = buildProgram();

let hungUp: unknown;

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as head has seen enough. The command still does its work, and exits as that went.
  if (error.code === 'EPIPE') return void (hungUp = error);
  console.error(`The output could not be written: ${messageOf(error)}`);
  process.exit(1);
});

await program.parseAsync().catch((error: unknown) => {
  if (error === hungUp) return;
  const { json, debug } = program.opts<GlobalFlags>();
  const isExplained = error instanceof TidemarkError || (error instanceof Error && 'syscall' in error);
  if (json)
    console.log(
      JSON.stringify(
        { error: messageOf(error), problems: error instanceof ProjectError ? error.problems : undefined },
        null,
        2,
      ),
    );
  console.error(isExplained && !debug ? printable(messageOf(error)) : error);
  process.exitCode = 1;
  // A worker that failed to start leaves Temporal's runtime holding the process open.
  setTimeout(() => process.exit(), 2000).unref();
});
