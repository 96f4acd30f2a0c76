import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const CLI = resolve('dist/src/cli/main.js');

// Jest sets it for its workers, and the commands under test would inherit it.
delete process.env.FORCE_COLOR;

const cleanups = [];

/** Runs after the current test, the latest first. */
export function defer(cleanup) {
  cleanups.push(cleanup);
}

afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** Retries until the function gives something truthy without throwing. */
export async function eventually(check, timeout = 40_000) {
  for (const deadline = Date.now() + timeout; ; await sleep(50)) {
    try {
      const result = await check();
      if (result) return result;
      if (Date.now() > deadline) throw new Error(`Timed out waiting for ${check}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** A project's files in a temporary folder. */
export class Folder {
  root = mkdtempSync(join(process.env.TEST_ROOT, 'project-'));

  constructor(files = {}) {
    this.write(files);
  }

  /** By path. Null removes a file. */
  write(files) {
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.root, path);
      mkdirSync(dirname(file), { recursive: true });
      if (content === null) rmSync(file);
      else writeFileSync(file, content);
    }
  }

  /** Writes models/NAME.sql, with the header on line 1 and the query from line 2. */
  model(name, header, query = '') {
    this.write({ [`models/${name}.sql`]: `MODEL (name ${name}${header ? `, ${header}` : ''});\n${query}\n` });
  }

  removeModel(name) {
    this.write({ [`models/${name}.sql`]: null });
  }

  /** Runs the built command. A last argument that is an object adds environment variables. */
  cli(...args) {
    const env = { ...process.env, ...(typeof args.at(-1) === 'object' ? args.pop() : {}) };
    return new Promise((done) => {
      execFile(
        process.execPath,
        [CLI, ...args],
        { cwd: this.root, env, maxBuffer: Infinity },
        (error, stdout, stderr) => {
          done({ code: error?.code ?? 0, stdout, stderr, output: stdout + stderr });
        },
      );
    });
  }

  /** Runs the command with --json, and expects it to succeed. */
  async json(...args) {
    const { code, stdout, stderr } = await this.cli('--json', ...args);
    if (code !== 0) throw new Error(`tidemark ${args.join(' ')} exited ${code}:\n${stderr}`);
    return JSON.parse(stdout);
  }
}
