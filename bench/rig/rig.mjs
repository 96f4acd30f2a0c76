// What every benchmark stands on: a folder and a PostgreSQL of its own, and a way to time and to report.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensurePostgres } from '../../dist/src/local/postgres.js';
import { down, Services } from '../../dist/src/local/service.js';
import { Project, query } from './project.mjs';

export async function timed(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

export const inSeconds = (seconds) => `${seconds.toFixed(2)} s`;

export const withCommas = (number) => number.toLocaleString('en-US');

export const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);

export function printHeading(cells) {
  console.log();
  printRow(cells);
  printRow(cells.map(() => '---'));
}

/** The named entries of a table, or all of them. */
export function chosen(table, names) {
  const unknown = names.filter((name) => !Object.hasOwn(table, name));
  if (unknown.length === 0) return names.length > 0 ? names.map((name) => [name, table[name]]) : Object.entries(table);
  console.error(`There is no ${unknown.join(' or ')}; choose from ${Object.keys(table).join(', ')}.`);
  process.exit(2);
}

/** Makes a temporary folder, and forgets the developer's own servers, which nothing here may reach. */
export function isolate(name) {
  for (const variable of Object.keys(process.env))
    if (/^(TEMPORAL_|PG|SQLMESH__|TIDEMARK_(DATABASE_URL|USER|_))/.test(variable)) delete process.env[variable];
  const root = mkdtempSync(join(tmpdir(), `tidemark-${name}-`));
  process.env.TEMPORAL_CONFIG_FILE = join(root, 'none.toml');
  return root;
}

class Rig {
  root = isolate('bench');

  async start() {
    this.server = await ensurePostgres(new Services(this.root, console.error), process.env);
    const [{ server_version: version }] = await query(this.server, 'SHOW server_version');
    console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, PostgreSQL ${version}`);
  }

  /** Also ends an interrupted run, since local services stop by themselves once their folder is gone. */
  remove() {
    void this.project?.stopCommands();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Replaces a database with a copy of another, and gives its URL. Copying files leaves no checkpoint pending. */
  async database(name, template = 'template1') {
    await query(
      this.server,
      `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`,
      `CREATE DATABASE ${name} TEMPLATE ${template} STRATEGY FILE_COPY`,
    );
    return this.server.replace('/postgres?', `/${name}?`);
  }

  /** Calls `work` with a new project on a new database. Nothing of it is running yet, or afterwards. */
  async inProject(work, template) {
    this.project = new Project(mkdtempSync(join(this.root, 'project-')), await this.database('bench', template));
    try {
      return await work(this.project);
    } finally {
      await this.project.stop();
    }
  }
}

export async function withRig(work) {
  const rig = new Rig();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  process.on('exit', () => rig.remove());
  try {
    await rig.start();
    await work(rig);
  } finally {
    await down(rig.root);
  }
}
