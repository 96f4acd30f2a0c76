import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { connect } from '../../dist/src/index.js';
import { execute } from '../../dist/src/local/programs.js';
import { down } from '../../dist/src/local/service.js';
import { cpuSeconds, megabytes, serviceRecords } from './usage.mjs';

const CLI = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

/** Models start a year before this. */
export const NOW = '2026-01-01';

export const daysAgo = (days) => new Date(Date.parse(NOW) - days * 86_400_000).toISOString().slice(0, 10);

/** Runs statements one by one on one connection, and gives all their rows. */
export async function query(url, ...statements) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    const results = [];
    for (const statement of statements) results.push(await client.query(statement));
    return results.flat().flatMap(({ rows }) => rows);
  } finally {
    await client.end();
  }
}

/** A folder that tidemark and SQLMesh both load, with its database and the processes that were started for it. */
export class Project {
  #children = [];

  constructor(folder, url) {
    Object.assign(this, { folder, url });
  }

  write(file, text) {
    mkdirSync(dirname(join(this.folder, file)), { recursive: true });
    writeFileSync(join(this.folder, file), text);
  }

  configure(more) {
    const { hostname: host, port, username: user, password, pathname } = new URL(this.url);
    const connection = { type: 'postgres', host, port: Number(port), user, password, database: pathname.slice(1) };
    const defaults = { dialect: 'postgres', start: '2025-01-01' };
    // JSON is YAML.
    this.write(
      'config.yaml',
      JSON.stringify({ gateways: { main: { connection } }, model_defaults: defaults, ...more }),
    );
  }

  model(name, header, text = '') {
    this.write(`models/${name.replace('.', '/')}.sql`, `MODEL (name ${name}, ${header});\n\n${text}\n`);
  }

  sql(...statements) {
    return query(this.url, ...statements);
  }

  /** Gives what it prints, and throws if it fails. */
  async execute(program, ...args) {
    return (await execute(program, args, { cwd: this.folder, maxBuffer: Infinity })).stdout;
  }

  cli(...args) {
    return this.execute(process.execPath, CLI, ...args);
  }

  /** Starts the local Temporal and its worker, and gives a client. */
  async up() {
    this.tidemark = await connect({ project: this.folder });
    this.address = (await this.tidemark.up()).temporalAddress;
    return this.tidemark;
  }

  async apply(plan) {
    return (await this.tidemark.apply(await plan)).result();
  }

  deploy(options, environment = 'prod') {
    return this.apply(this.tidemark.plan(environment, { executionTime: NOW, ...options }));
  }

  async run(executionTime, ...selectModels) {
    return (await this.tidemark.run('prod', { executionTime, selectModels })).result();
  }

  /** Leaves a command running, and gives the first line of its output that matches. */
  #background(args, ready) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd: this.folder, stdio: ['ignore', 'pipe', 'pipe'] });
    const ended = once(child, 'exit');
    this.#children.push({ child, ended, command: args[0] });
    return new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr])
        createInterface(stream).on('line', (line) => ready.test(line) && resolve(line));
      void ended.then(() => reject(new Error(`tidemark ${args[0]} ended before it was ready.`)));
    });
  }

  addWorker() {
    return this.#background(['worker'], /state: 'RUNNING'/);
  }

  /** Gives the page's address, with its token. */
  async servePage() {
    return new URL(await this.#background(['ui', '--port', '0', '--no-open'], /^http/));
  }

  /** Of its largest worker. */
  workerMegabytes(field = 'VmHWM') {
    const workers = [
      ...serviceRecords(this.folder, 'worker'),
      ...this.#children.filter(({ command }) => command === 'worker'),
    ];
    return Math.max(0, ...workers.map(({ child }) => megabytes(child.pid, field)));
  }

  /** Of this process, its commands, PostgreSQL, Temporal and the workers together. */
  cpuSeconds() {
    return cpuSeconds([process.pid, ...serviceRecords(this.folder).map(({ keeper }) => keeper.pid)]);
  }

  stopCommands() {
    for (const { child } of this.#children) child.kill('SIGKILL');
    return Promise.all(this.#children.splice(0).map(({ ended }) => ended));
  }

  async stop() {
    await this.stopCommands();
    await this.tidemark?.close();
    await down(this.folder);
  }
}
