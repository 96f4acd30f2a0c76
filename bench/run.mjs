// Times whole commands, beside SQLMesh's when given its executable, and checks that both tools made the same data.
// Usage: npm run bench -- [SHAPE…] [--sqlmesh PATH] [--runs 3] [--scale 1] [--seed 1]
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import pg from 'pg';
import { ensurePostgres } from '../dist/src/local/postgres.js';
import { down, Services } from '../dist/src/local/service.js';
import { SHAPES, sourceStatements, writeProject } from './projects.mjs';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    sqlmesh: { type: 'string' },
    runs: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
    seed: { type: 'string', default: '1' },
  },
});

const plan = (...args) => ['plan', ...args, '--auto-apply', '--no-prompts', '--execution-time', '2026-01-01'];

/** `target` is how many times faster than SQLMesh we mean to be. A step without a name is not reported. Both tools' output must match `prints`. */
const STEPS = {
  wide: [
    { name: 'first plan', args: plan(), target: 3 },
    { name: 'plan, nothing changed', args: plan(), target: 8 },
    { name: 'plan full --include-unmodified', args: plan('full', '--include-unmodified'), target: 5 },
    { name: 'edit, plan dev', args: plan('dev'), isEdited: true, target: 4 },
    { name: 'plan, promoting that', args: plan(), isEdited: true, target: 4 },
    { name: 'run, one more day', args: ['run', '--end', '2026-01-01', '--ignore-cron'], isEdited: true, target: 2.5 },
  ],
  history: [{ name: 'first plan', args: plan(), target: 1.5 }],
  batches: [{ name: 'first plan', args: plan(), target: 6 }],
  hub: [{ args: plan() }, { name: 'edit, plan', args: plan(), isEdited: true, target: 3 }],
  diff: [
    { args: plan() },
    { args: plan('dev'), isEdited: true },
    {
      name: 'table_diff prod:dev',
      args: ['table_diff', 'prod:dev', 'core.orders'],
      isEdited: true,
      target: 2.5,
      prints: /\b99\.9%/,
    },
  ],
};

const TIDEMARK = [process.execPath, resolve('dist/src/cli/main.js')];
const TOOLS = { tidemark: TIDEMARK, ...(options.sqlmesh && { sqlmesh: [resolve(options.sqlmesh)] }) };

const root = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
const ownSettings = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
const env = {
  ...Object.fromEntries(ownSettings),
  TEMPORAL_CONFIG_FILE: join(root, 'none.toml'),
  SQLMESH__DISABLE_ANONYMIZED_ANALYTICS: 'true',
};
const execute = ([program, ...first], args, cwd) =>
  promisify(execFile)(program, [...first, ...args], { cwd, env, maxBuffer: Infinity });

async function query(url, statements) {
  const client = new pg.Client(url);
  await client.connect();
  const results = [];
  for (const statement of statements) results.push((await client.query(statement)).rows);
  await client.end();
  return results;
}

/** One tool through all of a shape's steps, on a new database. Gives the seconds of each, and a digest of the data. */
async function measure(serverUrl, tool, shape) {
  const folder = mkdtempSync(join(root, `${tool}-`));
  const url = serverUrl.replace('/postgres?', '/bench?');
  const generate = (isEdited) =>
    SHAPES[shape]({
      isEdited,
      seed: Number(options.seed),
      scaled: (count) => Math.round(count * Number(options.scale)),
    });
  const { rows, models } = generate(false);
  await query(serverUrl, ['DROP DATABASE IF EXISTS bench WITH (FORCE)', 'CREATE DATABASE bench']);
  await query(url, sourceStatements(rows));
  writeProject(folder, models, url);
  try {
    if (tool === 'tidemark') await execute(TIDEMARK, ['up'], folder);
    const seconds = [];
    for (const [i, { args, isEdited, prints }] of STEPS[shape].entries()) {
      if (isEdited && !STEPS[shape][i - 1].isEdited) {
        const edited = generate(true).models.filter(([, , text], position) => text !== models[position][2]);
        writeProject(folder, edited, url);
      }
      const began = performance.now();
      const { stdout } = await execute(TOOLS[tool], args, folder);
      seconds.push((performance.now() - began) / 1000);
      if (prints?.test(stdout) === false) throw new Error(`${tool} did not print ${prints}:\n${stdout}`);
    }
    const digests = await query(
      url,
      models.map(([name]) => `SELECT count(*), sum(hashtextextended(to_jsonb(t)::text, 0)) FROM ${name} AS t`),
    );
    return { seconds, data: JSON.stringify(digests) };
  } finally {
    await down(folder);
  }
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

try {
  const serverUrl = await ensurePostgres(new Services(root, console.error), env);
  const [[{ server_version: version }]] = await query(serverUrl, ['SHOW server_version']);
  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, PostgreSQL ${version}`);
  console.log(`Scale ${options.scale}, seed ${options.seed}, median of ${options.runs}\n`);
  console.log('| Shape | Step | tidemark | SQLMesh | Ratio | Target |\n|---|---|---|---|---|---|');
  for (const shape of positionals.length > 0 ? positionals : Object.keys(STEPS)) {
    const results = { tidemark: [], sqlmesh: [] };
    for (let run = 0; run < Number(options.runs); run++) {
      for (const tool of Object.keys(TOOLS)) results[tool].push(await measure(serverUrl, tool, shape));
    }
    for (const [i, { name, target }] of STEPS[shape].entries()) {
      const [ours, theirs] = [results.tidemark, results.sqlmesh].map((runs) =>
        median(runs.map(({ seconds }) => seconds[i])),
      );
      const peer = theirs ? `${theirs.toFixed(2)} s | ${(theirs / ours).toFixed(1)}x` : ' | ';
      if (name) console.log(`| ${shape} | ${name} | ${ours.toFixed(2)} s | ${peer} | ${target}x |`);
    }
    if (new Set([...results.tidemark, ...results.sqlmesh].map(({ data }) => data)).size > 1) {
      console.error(`The runs of ${shape} did not all make the same data.`);
      process.exitCode = 1;
    }
  }
} finally {
  await down(root);
  rmSync(root, { recursive: true, force: true });
}
