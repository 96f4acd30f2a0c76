// A PostgreSQL, a Temporal and workers of the benchmark's own, for the measurements that have no peer.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import pg from 'pg';
import { connect } from '../dist/src/index.js';
import { ensurePostgres } from '../dist/src/local/postgres.js';
import { down, Services } from '../dist/src/local/service.js';
import { ensureTemporal } from '../dist/src/local/temporal.js';

export async function timed(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return [await client.query(text).finally(() => client.end())].flat().at(-1).rows;
}

/** Calls `work` with a function that runs a measurement in a new project, with its own database and worker. */
export async function withServers(work) {
  for (const name of Object.keys(process.env))
    if (/^(TEMPORAL_|PG|TIDEMARK_DATABASE_URL)/.test(name)) delete process.env[name];
  const root = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
  process.env.TEMPORAL_CONFIG_FILE = join(root, 'none.toml');
  try {
    const services = new Services(root, console.error);
    const server = await ensurePostgres(services, process.env);
    const { address } = await ensureTemporal(services, process.env);
    await work((measure) => inProject(root, server, address, measure));
  } finally {
    await down(root);
    rmSync(root, { recursive: true, force: true });
  }
}

async function inProject(root, server, address, measure) {
  const project = mkdtempSync(join(root, 'project-'));
  const url = server.replace('/postgres?', '/bench?');
  await query(server, 'DROP DATABASE IF EXISTS bench WITH (FORCE)');
  await query(server, 'CREATE DATABASE bench');
  mkdirSync(join(project, 'models'));
  writeFileSync(join(project, 'config.yaml'), 'model_defaults: { dialect: postgres }\n');
  writeFileSync(join(project, '.env'), `TIDEMARK_DATABASE_URL=${url}\nTEMPORAL_ADDRESS=${address}\n`);
  const worker = spawn(process.execPath, [resolve('dist/src/cli/main.js'), 'worker'], {
    cwd: project,
    stdio: 'ignore',
  });
  const tidemark = await connect({ project });
  try {
    return await measure({
      project,
      address,
      tidemark,
      sql: (text) => query(url, text),
      model: (name, header, text = '') =>
        writeFileSync(join(project, 'models', `${name}.sql`), `MODEL (name ${name}, ${header});\n${text}`),
      deploy: async (options) =>
        (await tidemark.apply(await tidemark.plan('prod', options), { allowNoWorker: true })).result(),
      workerMegabytes: () => Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(worker.pid)])) / 1024),
    });
  } finally {
    await tidemark.close();
    worker.kill('SIGKILL');
    await once(worker, 'exit');
  }
}
