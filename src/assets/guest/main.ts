// The process that runs a project's code, so that no loop, crash or leak of it reaches the worker.
import { Worker } from 'node:worker_threads';
import { messageOf, ProjectError } from '../../errors.ts';
import type { Code } from '../../model/code.ts';
import { loadBundle, placeOfError } from '../../project/typescript.ts';
import { logTo } from '../context-parts.ts';
import * as library from '../library.ts';
import type { Errand, Fault, FromGuest, Services, Setting, ToGuest } from '../protocol.ts';
import { BadRow } from '../rows.ts';
import { runErrand } from './errands.ts';
import { ResourcePool } from './resource-pool.ts';
import { Secrets } from './secrets.ts';

const MESSAGE_CHARACTERS = 2000;

const secrets = new Secrets(process.env);
const stopping = new AbortController();
const loaded = new Map<string, Record<string, unknown>>();
const answers = new Map<number, (answer: { value?: unknown; error?: string }) => void>();
let pool: ResourcePool | undefined;
let current: { readonly code: Code; readonly done: Promise<unknown> } | undefined;
let asked = 0;

const send = (message: FromGuest) => process.send?.(message, undefined, undefined, () => undefined);
const tell = (text: string) => secrets.mask(text).slice(0, MESSAGE_CHARACTERS);
const log = logTo(({ level, message }) => send({ type: 'log', level, message: tell(message) }));
Object.assign(console, log, { log: log.info });

function ask<Name extends keyof Services>(service: Name) {
  const call = async (...args: unknown[]) => {
    const id = asked++;
    send({ type: 'ask', id, service, args });
    const { value, error } = await new Promise<{ value?: unknown; error?: string }>((answer) =>
      answers.set(id, answer),
    );
    answers.delete(id);
    // Made here, so that its stack leads to the line that asked.
    if (error !== undefined) throw Object.assign(new Error(error), { nonRetryable: true });
    return value;
  };
  return call as Services[Name];
}

async function run(errand: Errand, setting: Setting): Promise<void> {
  const { bundle } = errand.code;
  pool ??= new ResourcePool(setting, secrets);
  const exported = loaded.get(bundle.code) ?? loadBundle(bundle, setting.root, library);
  loaded.set(bundle.code, exported);
  const output = await runErrand(errand, exported, {
    context: { resources: pool.resources, signal: stopping.signal, log },
    services: { rows: ask('rows'), open: ask('open'), openBatch: ask('openBatch'), fetch: ask('fetch') },
    mask: (text) => secrets.mask(text),
  });
  send({ type: 'done', output, hasReadEnvironment: pool.hasReadEnvironment });
}

function faultOf(error: unknown, code: Code): Fault {
  const { file, line } = code;
  if (error instanceof BadRow) return { file, line, where: error.where, message: tell(error.reason), isFinal: true };
  const [problem] = error instanceof ProjectError ? error.problems : [];
  if (problem) return { ...problem, message: tell(problem.message), isFinal: true };
  const { cause, nonRetryable } = Object(error) as { cause?: unknown; nonRetryable?: unknown };
  // Without its cause, fetch says only "fetch failed".
  const message = tell(cause ? `${messageOf(error)} (${messageOf(cause)})` : messageOf(error));
  return { ...placeOfError(code.bundle, error, { file, line }), message, isFinal: nonRetryable === true };
}

function report(error: unknown): void {
  if (current) send({ type: 'failed', fault: faultOf(error, current.code) });
}

async function close(): Promise<void> {
  stopping.abort();
  await current?.done;
  await pool?.close();
  process.exit();
}

Error.stackTraceLimit = 30;
process.on('uncaughtException', report);
process.on('disconnect', () => void close());
process.on('message', (message: ToGuest) => {
  if (message.type === 'answer') answers.get(message.id)?.(message);
  else if (message.type === 'close') {
    for (const answer of answers.values()) answer({ error: 'stopped' });
    void close();
  } else current = { code: message.code, done: run(message, message.setting).catch(report) };
});

// On a thread of its own, since code that loops would never hear that its worker was killed.
new Worker(`setInterval(() => process.ppid === ${process.ppid} || process.kill(process.pid, 'SIGKILL'), 1000)`, {
  eval: true,
}).unref();
